package smt

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
)

// Absent is the position of a field that a struct lacks, as [connect.Schema.FieldIndex] returns it.
const Absent = -1

// ReplaceNullsKey is the setting that makes a transform read a null as its field's default.
const ReplaceNullsKey = "replace.null.with.default"

// RequiredCopy copies a struct's schema and makes it required, with no default, as Java does with a derived schema.
func RequiredCopy(schema *connect.Schema) *connect.Schema {
	derived := schema.Copy()
	derived.Optional, derived.Default = false, connect.Value{}
	return derived
}

// AddField appends a field to a schema. If the name is taken, it fails with an error that ends in remedy.
func AddField(schema *connect.Schema, field connect.Field, remedy string) error {
	if schema.FieldIndex(field.Name) != Absent {
		return fmt.Errorf("cannot add the field %q, since %s has one already; %s", field.Name, nameOf(schema), remedy)
	}
	schema.Fields = append(schema.Fields, field)
	return nil
}

// WithSchema returns s under another schema that has the same fields. The two structs share their values.
func WithSchema(arena *connect.Arena, s *connect.Struct, schema *connect.Schema) connect.Value {
	view := arena.Struct(&noFields)
	view.Schema, view.Values = schema, s.Values
	return view.Value()
}

// noFields makes an arena allocate a struct and no values. It is never changed.
var noFields connect.Schema

// CopyStruct copies s into a struct whose schema begins with the same fields. Any further fields are null.
func CopyStruct(arena *connect.Arena, s *connect.Struct, schema *connect.Schema) *connect.Struct {
	out := arena.Struct(schema)
	copy(out.Values, s.Values)
	return out
}

// ValueOrDefault returns the value of a field, or the field's default if the value is null.
func ValueOrDefault(s *connect.Struct, index int) connect.Value {
	if v := s.Values[index]; !v.IsNull() {
		return v
	}
	return s.Schema.Fields[index].Schema.Default
}

// NoSuchField is the error for a setting that names a field which the schema lacks.
func NoSuchField(setting string, schema *connect.Schema, name string) error {
	return fmt.Errorf("%s: %s has no field %q; name one that it has, or limit the transform with a predicate", setting, nameOf(schema), name)
}

// NotAStruct is the error for a key or value, as part says, that must be a struct and is v.
func NotAStruct(part string, v connect.Value) error {
	return fmt.Errorf("the %s is %s where a struct is needed; read it with a converter that has schemas, "+
		"and put this transform before any that changes it", part, v.Type())
}

func nameOf(schema *connect.Schema) string {
	if schema.Name == "" {
		return "the " + schema.Type.String()
	}
	return schema.Name
}
