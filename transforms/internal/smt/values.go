package smt

import (
	"github.com/millrace-cdc/millrace/connect"
)

// StructOrNil returns the struct in v, or nil if v is anything else.
func StructOrNil(v connect.Value) *connect.Struct {
	if v.Type() != connect.TypeStruct {
		return nil
	}
	return v.Struct()
}

// FieldOf returns a field of v, or null if v is not a struct with that field.
func FieldOf(v connect.Value, name string) connect.Value {
	if v.Type() != connect.TypeStruct {
		return connect.Value{}
	}
	return v.Struct().Get(name)
}

// TextOf returns the text in v, or "" if v is not a string.
func TextOf(v connect.Value) string {
	if v.Type() != connect.TypeString {
		return ""
	}
	return v.Text()
}

// NullUnless returns v if known is true, and null otherwise.
func NullUnless(known bool, v connect.Value) connect.Value {
	if !known {
		return connect.Value{}
	}
	return v
}

// DatabaseChange is the type of a schema change that touches no table.
const DatabaseChange = "DATABASE"

// SchemaChangeType returns what a schema change event did to its first table, such as CREATE or ALTER.
func SchemaChangeType(change *connect.Struct) string {
	tables := change.Get("tableChanges")
	if tables.Type() != connect.TypeArray || len(tables.Elements()) == 0 {
		return DatabaseChange
	}
	return TextOf(FieldOf(tables.Elements()[0], "type"))
}
