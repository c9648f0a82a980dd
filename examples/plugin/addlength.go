package main

import (
	"fmt"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/connect"
)

type addLength struct {
	field string
	plans connect.PlanCache[*connect.Schema, lengthPlan]
}

// lengthPlan is what the transform works out once for each input schema.
type lengthPlan struct {
	output *connect.Schema
	index  int
}

func (t *addLength) Define(d *connect.ConfigDef) {
	d.String(&t.field, "field", "The text field to measure. The new field has its name and _length.").Required()
}

// Traits lets the worker run a copy on each core.
func (*addLength) Traits() connect.Traits { return connect.Traits{Stateless: true} }

func (t *addLength) Apply(arena *connect.Arena, r *connect.Record) (keep bool, err error) {
	if r.Value.IsNull() {
		return true, nil
	}
	if r.Value.Type() != connect.TypeStruct {
		return false, fmt.Errorf("the value is %s, not a struct; use a converter that has schemas", r.Value.Type())
	}
	in := r.Value.Struct()
	plan, err := t.plans.Get(in.Schema, t.plan)
	if err != nil {
		return false, err
	}
	// Other records may share the input, so the result is a new struct.
	out := arena.Struct(plan.output)
	copy(out.Values, in.Values)
	if text := in.Values[plan.index]; !text.IsNull() {
		out.Values[len(in.Values)] = connect.Int32(int32(utf8.RuneCountInString(text.Text())))
	}
	r.ValueSchema, r.Value = plan.output, out.Value()
	return true, nil
}

func (t *addLength) plan(input *connect.Schema) (lengthPlan, error) {
	index, name := input.FieldIndex(t.field), t.field+"_length"
	if index < 0 || input.Fields[index].Schema.Type != connect.TypeString || input.FieldIndex(name) >= 0 {
		return lengthPlan{}, fmt.Errorf("the value needs a text field %q and no field %q; correct the setting field", t.field, name)
	}
	output := input.Copy()
	output.Fields = append(output.Fields, connect.Field{Name: name, Schema: &connect.Schema{Type: connect.TypeInt32, Optional: true}})
	return lengthPlan{output, index}, nil
}
