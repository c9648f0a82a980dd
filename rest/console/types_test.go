package console

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write the page's TypeScript types")

func TestThePageHasTheTypesOfTheAPI(t *testing.T) {
	const generated = "web/src/api/types.ts"
	sources, _ := filepath.Glob("../../internal/consoleapi/*.go")
	text := "// Generated from internal/consoleapi by `make console`. The comments are there.\n"
	for _, source := range sources {
		file, err := parser.ParseFile(token.NewFileSet(), source, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		if !strings.HasSuffix(source, "_test.go") {
			text += typeScriptOf(t, file)
		}
	}
	if *update {
		if err := os.WriteFile(generated, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if readFile(t, generated) != text {
		t.Error("the API's types have changed; run make console")
	}
}

// typeScriptOf translates a file's exported types and constants. A string type becomes the union of its constants in that file.
func typeScriptOf(t *testing.T, file *ast.File) (text string) {
	var declared []*ast.TypeSpec
	members := map[string][]string{}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			return false
		case *ast.TypeSpec:
			if node.Name.IsExported() {
				declared = append(declared, node)
			}
		case *ast.ValueSpec:
			if node.Type != nil {
				name := types.ExprString(node.Type)
				members[name] = append(members[name], types.ExprString(node.Values[0]))
			} else if node.Names[0].IsExported() {
				text += fmt.Sprintf("export const %s = %s;\n", node.Names[0], types.ExprString(node.Values[0]))
			}
		}
		return true
	})
	for _, spec := range declared {
		definition := strings.Join(members[spec.Name.Name], " | ")
		if definition == "" {
			definition = typeScriptType(t, spec.Type)
		}
		text += fmt.Sprintf("export type %s = %s;\n", spec.Name, definition)
	}
	return text
}

func typeScriptType(t *testing.T, goType ast.Expr) string {
	switch goType := goType.(type) {
	case *ast.StarExpr:
		return typeScriptType(t, goType.X) + " | null"
	case *ast.ArrayType:
		return "Array<" + typeScriptType(t, goType.Elt) + ">"
	case *ast.MapType:
		return "Record<string, " + typeScriptType(t, goType.Value) + ">"
	case *ast.StructType:
		text := "{\n"
		for _, field := range goType.Fields.List {
			if field.Tag == nil || field.Tag.Value != "`json:\"-\"`" {
				text += typeScriptField(t, field)
			}
		}
		return text + "}"
	}
	switch name := types.ExprString(goType); name {
	case "string", "time.Time":
		return "string"
	case "bool":
		return "boolean"
	case "int", "int32", "int64", "float64":
		return "number"
	default:
		return name // The TypeScript compiler refuses one that is not the package's own.
	}
}

func typeScriptField(t *testing.T, field *ast.Field) string {
	if field.Tag == nil {
		t.Fatalf("the field %v %s has no json tag", field.Names, types.ExprString(field.Type))
	}
	name, options, _ := strings.Cut(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json"), ",")
	switch {
	case name == "-":
		return ""
	case strings.HasPrefix(options, "omit"):
		return fmt.Sprintf("  %s?: %s;\n", name, strings.TrimSuffix(typeScriptType(t, field.Type), " | null"))
	}
	return fmt.Sprintf("  %s: %s;\n", name, typeScriptType(t, field.Type))
}
