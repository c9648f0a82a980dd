package kafkasmt

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

type hoistField struct {
	smt.Stateless
	part     part
	field    string
	wrappers connect.PlanCache[*connect.Schema, *connect.Schema]
}

func (t *hoistField) Define(d *connect.ConfigDef) {
	d.String(&t.field, "field", "The name of the one field.").Required()
}

func (t *hoistField) Apply(arena *connect.Arena, r *connect.Record) (bool, error) {
	schema, v := t.part.get(r)
	if schema == nil {
		t.part.set(r, nil, smt.NewMap(arena, 1).Add(t.field, v).Value())
		return true, nil
	}
	if v.IsNull() && !schema.Optional {
		return false, t.part.checkFields(schema, v)
	}
	wrapper, _ := t.wrappers.Get(schema, t.wrap)
	out := arena.Struct(wrapper)
	out.Values[0] = v
	t.part.set(r, wrapper, out.Value())
	return true, nil
}

func (t *hoistField) wrap(schema *connect.Schema) (*connect.Schema, error) {
	return &connect.Schema{Type: connect.TypeStruct, Fields: []connect.Field{{Name: t.field, Schema: schema}}}, nil
}
