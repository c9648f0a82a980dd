package kafkasmt

import (
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

type valueToKey struct {
	smt.Stateless
	nullPolicy
	fields []string
	// mapOrder is the order of a schemaless key's fields in Java. It matters because the key's bytes choose the partition.
	mapOrder []string
	plans    connect.PlanCache[*connect.Schema, *selection]
}

func (t *valueToKey) Define(d *connect.ConfigDef) {
	var listed []string
	smt.RequiredList(d, &listed, "fields", "The fields of the value that make up the key.")
	t.nullPolicy.define(d)
	d.Rule(func() {
		for _, name := range listed {
			if !slices.Contains(t.fields, name) {
				t.fields = append(t.fields, name)
			}
		}
		t.mapOrder = javafmt.SizedHashMapOrder(len(t.fields), t.fields)
	})
}

func (t *valueToKey) Apply(arena *connect.Arena, r *connect.Record) (bool, error) {
	if err := valuePart.checkFields(r.ValueSchema, r.Value); err != nil {
		return false, err
	}
	if r.ValueSchema == nil {
		key := smt.NewMap(arena, len(t.mapOrder))
		for _, name := range t.mapOrder {
			key = key.Add(name, smt.Lookup(r.Value, name))
		}
		r.KeySchema, r.Key = nil, key.Value()
		return true, nil
	}
	plan, err := t.plans.Get(r.Value.Struct().Schema, t.plan)
	if err != nil {
		return false, err
	}
	r.KeySchema, r.Key = plan.schema, t.pick(arena, r.Value.Struct(), plan)
	return true, nil
}

func (t *valueToKey) plan(value *connect.Schema) (*selection, error) {
	plan := &selection{schema: &connect.Schema{Type: connect.TypeStruct}}
	for _, name := range t.fields {
		index := value.FieldIndex(name)
		if index == smt.Absent {
			return nil, smt.NoSuchField("fields", value, name)
		}
		plan.schema.Fields = append(plan.schema.Fields, value.Fields[index])
		plan.from = append(plan.from, index)
	}
	return plan, nil
}
