package transforms

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/connectdata"
)

// part is the half of a record that a transform works on.
type part string

const (
	keyPart   part = "key"
	valuePart part = "value"
)

func (p part) get(r *connect.Record) (*connect.Schema, connect.Value) {
	if p == keyPart {
		return r.KeySchema, r.Key
	}
	return r.ValueSchema, r.Value
}

func (p part) set(r *connect.Record, schema *connect.Schema, v connect.Value) {
	if p == keyPart {
		r.KeySchema, r.Key = schema, v
	} else {
		r.ValueSchema, r.Value = schema, v
	}
}

// checkFields accepts what has fields: a struct with a schema, or a map without.
func (p part) checkFields(schema *connect.Schema, v connect.Value) error {
	switch {
	case schema != nil && v.Type() == connect.TypeStruct, schema == nil && v.Type() == connect.TypeMap:
		return nil
	case v.IsNull():
		return fmt.Errorf("the %s is null; keep such records from the transform with a predicate, such as RecordIsTombstone with negate=true", p)
	}
	return fmt.Errorf("the %s is %s where a struct or a schemaless map is needed; check its converter, or wrap it with HoistField", p, v.Type())
}

// stateless marks a transform whose result depends on the record alone.
type stateless struct{}

func (stateless) Traits() connect.Traits { return connect.Traits{Stateless: true} }

// contentBlind marks a stateless plugin that reads neither key, value nor headers.
type contentBlind struct{}

func (contentBlind) Traits() connect.Traits {
	return connect.Traits{Stateless: true, IgnoresContent: true}
}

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

// selection is a struct made of some fields of another.
type selection struct {
	schema *connect.Schema
	from   []int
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

func noSuchField(setting string, schema *connect.Schema, name string) error {
	return fmt.Errorf("%s: %s has no field %q; name one that it has, or limit the transform with a predicate", setting, nameOf(schema), name)
}

func nameOf(schema *connect.Schema) string {
	if schema.Name == "" {
		return "the " + schema.Type.String()
	}
	return schema.Name
}

func inField(name string, err error) error { return fmt.Errorf("field %q: %w", name, err) }
