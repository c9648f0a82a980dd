package kafkasmt

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

// nullPolicy says whether a field that is null is read as its default.
type nullPolicy struct{ replace bool }

func (n *nullPolicy) define(d *connect.ConfigDef) {
	d.Bool(&n.replace, smt.ReplaceNullsKey, "Replace a null with its field's default, even in an optional field.").Default("false")
}

// read returns a field's value, or its default if the value is null and the setting asks for that.
func (n *nullPolicy) read(s *connect.Struct, index int) connect.Value {
	if n.replace {
		return smt.ValueOrDefault(s, index)
	}
	return s.Values[index]
}

// copyInto fills the start of a new struct with the fields of s.
func (n *nullPolicy) copyInto(arena *connect.Arena, s *connect.Struct, schema *connect.Schema) *connect.Struct {
	out := arena.Struct(schema)
	for i := range s.Values {
		out.Values[i] = n.read(s, i)
	}
	return out
}

// pick builds the struct that plan describes from the fields of s.
func (n *nullPolicy) pick(arena *connect.Arena, s *connect.Struct, plan *selection) connect.Value {
	out := arena.Struct(plan.schema)
	for i, from := range plan.from {
		out.Values[i] = n.read(s, from)
	}
	return out.Value()
}

// selection is the plan for a struct that is made of some fields of another. from holds each field's position in that other.
type selection struct {
	schema *connect.Schema
	from   []int
}
