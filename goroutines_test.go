package millrace_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// unguardedStarts returns where a file starts goroutines whose panic would end the worker.
func unguardedStarts(t *testing.T, path string, source any) (places []token.Position) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		unguarded := false
		switch node := node.(type) {
		case *ast.GoStmt:
			unguarded = true
		case *ast.SelectorExpr: // These have a Go method.
			from, _ := node.X.(*ast.Ident)
			unguarded = from != nil && (from.Name == "errgroup" || from.Name == "sync" && node.Sel.Name == "WaitGroup")
		}
		if unguarded {
			places = append(places, files.Position(node.Pos()))
		}
	}
	return places
}

func TestPluginsStartOnlyGuardedGoroutines(t *testing.T) {
	if found := unguardedStarts(t, "sample.go", "package p; var a sync.WaitGroup; var b errgroup.Group; func f() { go f() }"); len(found) != 3 {
		t.Fatalf("the check finds %v in a sample with three faults", found)
	}
	for _, root := range []string{"connectors", "transforms", "converters", "examples/plugin"} {
		err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") && !strings.HasSuffix(filepath.Dir(path), "test") {
				for _, place := range unguardedStarts(t, path, nil) {
					t.Errorf("%s: start goroutines with connect.Group or TaskEnv.Go", place)
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
