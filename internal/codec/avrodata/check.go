package avrodata

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/linkedin/goavro/v2"
)

// check has goavro check the structure of a schema: that types and fields have names, that a record has no two fields
// of one name and a union no two members of one type, and that enums and fixed types are well formed.
//
// goavro gets an outline and not the schema's own text, because it refuses schemas that Java accepts: those with a
// Chinese column name, a hyphen in a namespace, or a default on an optional decimal.
func (n *node) check() error {
	text, err := json.Marshal(outliner{}.outline(n))
	if err == nil {
		_, err = goavro.NewCodec(string(text))
	}
	if err != nil {
		return invalidSchema(err)
	}
	return nil
}

func invalidSchema(cause error) error { return fmt.Errorf("not a valid Avro schema: %w", cause) }

// outliner maps the full name of each type that it has defined to the name that the type has in the outline.
type outliner map[string]string

// outline returns a schema for encoding/json, without namespaces, defaults and properties.
func (o outliner) outline(n *node) any {
	if name, defined := o[n.name]; defined {
		return name
	}
	out := map[string]any{"type": n.kind}
	if n.name != "" {
		// The number keeps the name apart from other types' names, and from words such as "array".
		o[n.name] = fmt.Sprint(asciiName(strings.ReplaceAll(n.name, ".", "_")), "_", len(o))
		out["name"] = o[n.name]
	}
	switch n.kind {
	case kindUnion:
		members := []any{}
		for _, member := range n.members {
			members = append(members, o.outline(member))
		}
		return members
	case kindRecord:
		fields := []any{}
		for _, f := range n.fields {
			fields = append(fields, map[string]any{"name": asciiName(f.name), "type": o.outline(f.node)})
		}
		out["fields"] = fields
	case kindEnum:
		symbols := []string{"_"} // Java allows an enum without symbols, and goavro does not.
		for _, symbol := range n.symbols {
			symbols = append(symbols, asciiName(symbol))
		}
		out["symbols"] = symbols
	case kindFixed:
		out["size"] = n.size
		if n.size == 0 { // Java allows this size, and goavro does not.
			out["size"] = 1
		}
	case kindArray:
		out["items"] = o.outline(n.items)
	case kindMap:
		out["values"] = o.outline(n.items)
	}
	return out
}

var notInASCIIName = regexp.MustCompile(`^[0-9]|[^A-Za-z0-9_]`)

// asciiName escapes the characters that goavro does not allow in a name.
func asciiName(name string) string {
	return notInASCIIName.ReplaceAllStringFunc(name, func(c string) string { return fmt.Sprintf("_x%x", c) })
}
