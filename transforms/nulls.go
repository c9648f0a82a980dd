package transforms

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/connectdata"
)

const (
	replaceNullsKey = "replace.null.with.default"
	// ownReplaceNullsKey is for the transforms that in Java always replace nulls.
	ownReplaceNullsKey = "millrace." + replaceNullsKey
)

// nullPolicy says whether a field that is null is read as its default.
type nullPolicy struct {
	replace            bool
	transform, setting string
	env                *connect.TaskEnv
}

func (n *nullPolicy) define(d *connect.ConfigDef, transform, setting string) {
	n.transform, n.setting = transform, setting
	d.Bool(&n.replace, setting, "Replace a null with its field's default, even in an optional field.").Default("true")
}

func (n *nullPolicy) UseEnv(env *connect.TaskEnv) { n.env = env }

// read returns a field's value.
func (n *nullPolicy) read(s *connect.Struct, index int) connect.Value {
	if n.replace {
		return orDefault(s, index)
	}
	return s.Values[index]
}

// warn is called while planning, with the fields that will be read.
func (n *nullPolicy) warn(schema *connect.Schema) {
	if n.replace {
		connectdata.WarnOfDefaultsUnless(n.env, n.transform, n.setting+" to false", schema)
	}
}

// copyInto fills the start of a new struct with the fields of s.
func (n *nullPolicy) copyInto(arena *connect.Arena, s *connect.Struct, schema *connect.Schema) *connect.Struct {
	out := arena.Struct(schema)
	for i := range s.Values {
		out.Values[i] = n.read(s, i)
	}
	return out
}

func (n *nullPolicy) pick(arena *connect.Arena, s *connect.Struct, plan *selection) connect.Value {
	out := arena.Struct(plan.schema)
	for i, from := range plan.from {
		out.Values[i] = n.read(s, from)
	}
	return out.Value()
}

func orDefault(s *connect.Struct, index int) connect.Value {
	if v := s.Values[index]; !v.IsNull() {
		return v
	}
	return s.Schema.Fields[index].Schema.Default
}
