package transforms

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
)

// absent is the position of a field that a struct lacks.
const absent = -1

// selection is a struct made of some fields of another.
type selection struct {
	schema *connect.Schema
	from   []int
}

// requiredCopy is the start of a derived struct schema, which in Java is neither
// optional nor has a default.
func requiredCopy(schema *connect.Schema) *connect.Schema {
	derived := schema.Copy()
	derived.Optional, derived.Default = false, connect.Value{}
	return derived
}

// addField appends a field. remedy says how to avoid a name that is taken.
func addField(schema *connect.Schema, field connect.Field, remedy string) error {
	if schema.FieldIndex(field.Name) >= 0 {
		return fmt.Errorf("cannot add the field %q, since %s has one already; %s", field.Name, nameOf(schema), remedy)
	}
	schema.Fields = append(schema.Fields, field)
	return nil
}

// relabel returns s under another schema with the same fields, without a copy.
func relabel(arena *connect.Arena, s *connect.Struct, schema *connect.Schema) connect.Value {
	relabelled := arena.Struct(&noFields)
	relabelled.Schema, relabelled.Values = schema, s.Values
	return relabelled.Value()
}

// noFields gets a struct from an arena without any values. Nothing changes it.
var noFields connect.Schema

// widen returns a copy of s under a schema that has the same fields, and perhaps more after them.
func widen(arena *connect.Arena, s *connect.Struct, schema *connect.Schema) *connect.Struct {
	wider := arena.Struct(schema)
	copy(wider.Values, s.Values)
	return wider
}

func structOrNil(v connect.Value) *connect.Struct {
	if v.Type() != connect.TypeStruct {
		return nil
	}
	return v.Struct()
}

// fieldOf returns null unless v is a struct with the field.
func fieldOf(v connect.Value, name string) connect.Value {
	if v.Type() != connect.TypeStruct {
		return connect.Value{}
	}
	return v.Struct().Get(name)
}

// integerOf returns 0 for a field that is missing or null.
func integerOf(v connect.Value, field string) int64 {
	v = fieldOf(v, field)
	if v.Type().IsInteger() {
		return v.Int()
	}
	return 0
}
