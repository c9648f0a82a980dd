package kafkasmt

import (
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

type headerFrom struct {
	smt.Stateless
	nullPolicy
	mapping   smt.HeaderMapping
	part      part
	allocator smt.HeaderAllocator
	plans     connect.PlanCache[*connect.Schema, *headerFromPlan]
}

type headerFromPlan struct {
	// sources has the position of each header's field.
	sources []int
	rest    selection
}

func (t *headerFrom) Define(d *connect.ConfigDef) {
	t.mapping.Define(d, "The fields whose values become headers.")
	t.nullPolicy.define(d)
}

func (t *headerFrom) Apply(arena *connect.Arena, r *connect.Record) (bool, error) {
	schema, v := t.part.get(r)
	if err := t.part.checkFields(schema, v); err != nil {
		return false, err
	}
	if schema == nil {
		t.fromMap(arena, r, v)
		return true, nil
	}
	s := v.Struct()
	plan, err := t.plans.Get(s.Schema, t.plan)
	if err != nil {
		return false, err
	}
	r.Headers = t.allocator.Copy(r.Headers, len(t.mapping.Headers))
	for i, index := range plan.sources {
		r.Headers = append(r.Headers, connect.Header{Key: t.mapping.Headers[i], Schema: s.Schema.Fields[index].Schema, Value: t.read(s, index)})
	}
	if t.mapping.Move {
		t.part.set(r, plan.rest.schema, t.pick(arena, s, &plan.rest))
	}
	return true, nil
}

func (t *headerFrom) fromMap(arena *connect.Arena, r *connect.Record, from connect.Value) {
	r.Headers = t.allocator.Copy(r.Headers, len(t.mapping.Headers))
	for i, field := range t.mapping.Fields {
		r.Headers = append(r.Headers, connect.Header{Key: t.mapping.Headers[i], Value: smt.Lookup(from, field)})
	}
	if !t.mapping.Move {
		return
	}
	rest := arena.Values(len(from.Elements()))[:0]
	for pair := range slices.Chunk(from.Elements(), 2) {
		if !slices.Contains(t.mapping.Fields, smt.TextOf(pair[0])) {
			rest = append(rest, pair...)
		}
	}
	t.part.set(r, nil, connect.Map(rest))
}

func (t *headerFrom) plan(schema *connect.Schema) (*headerFromPlan, error) {
	plan := &headerFromPlan{rest: selection{schema: smt.RequiredCopy(schema)}}
	plan.rest.schema.Fields = nil
	for _, name := range t.mapping.Fields {
		index := schema.FieldIndex(name)
		if index == smt.Absent {
			return nil, smt.NoSuchField("fields", schema, name)
		}
		plan.sources = append(plan.sources, index)
	}
	for i, field := range schema.Fields {
		if !slices.Contains(plan.sources, i) {
			plan.rest.schema.Fields = append(plan.rest.schema.Fields, field)
			plan.rest.from = append(plan.rest.from, i)
		}
	}
	return plan, nil
}
