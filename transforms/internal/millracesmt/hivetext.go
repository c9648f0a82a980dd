package millracesmt

import (
	"errors"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

// hiveText turns dates, times and decimals into the text that Hive reads.
type hiveText struct {
	smt.Stateless
	zone  javatime.Zone
	text  []byte
	plans connect.PlanCache[*connect.Schema, *textPlan]
}

// textPlan is how to convert the values of one schema. It is nil if they stay as they are.
type textPlan struct {
	schema *connect.Schema
	write  appendText
	// inner has a plan for each field of a struct, for an array's elements, or for a map's keys and values.
	inner []*textPlan
}

func (t *hiveText) Define(d *connect.ConfigDef) {
	connect.Parsed(d, &t.zone, "time.zone", "The zone in which TIMESTAMP columns are shown. A DATETIME keeps its digits.", javatime.ParseZone).Default("UTC")
}

func (t *hiveText) Apply(arena *connect.Arena, r *connect.Record) (bool, error) {
	if r.ValueSchema == nil && !r.Value.IsNull() {
		return false, errors.New("the value has no schema to tell its types; put this transform in the source, or use a converter that has schemas")
	}
	plan, err := t.plans.Get(r.ValueSchema, t.plan)
	if err != nil || plan == nil {
		return err == nil, err
	}
	v, err := t.convert(arena, plan, r.Value)
	if err != nil {
		return false, err
	}
	r.ValueSchema, r.Value = plan.schema, v
	return true, nil
}

func (t *hiveText) convert(arena *connect.Arena, plan *textPlan, v connect.Value) (_ connect.Value, err error) {
	switch {
	case plan == nil || v.IsNull():
		return v, nil
	case plan.write != nil:
		t.text, err = plan.write(t.text[:0], v)
		return arena.String(t.text), err
	case v.Type() == connect.TypeStruct:
		out := smt.CopyStruct(arena, v.Struct(), plan.schema)
		for i, field := range plan.inner {
			if field == nil {
				continue
			}
			out.Values[i], err = t.convert(arena, field, out.Values[i])
			if err != nil {
				return v, connectdata.InField(plan.schema.Fields[i].Name, err)
			}
		}
		return out.Value(), nil
	}
	out := arena.Values(len(v.Elements()))
	for i, element := range v.Elements() {
		out[i], err = t.convert(arena, plan.inner[i%len(plan.inner)], element)
		if err != nil {
			return v, err
		}
	}
	if v.Type() == connect.TypeMap {
		return connect.Map(out), nil
	}
	return connect.Array(out), nil
}

func (t *hiveText) plan(old *connect.Schema) (_ *textPlan, err error) {
	if old == nil {
		return nil, nil
	}
	if write := (sqlText{t.zone, trimmedFraction}).writer(old); write != nil {
		plan := &textPlan{write: write, schema: &connect.Schema{Type: connect.TypeString, Optional: old.Optional, Doc: old.Doc}}
		plan.schema.Parameters = sourceParameters(old)
		defaultValue, err := t.convert(&connect.Arena{}, plan, old.Default)
		plan.schema.Default = smt.NullUnless(err == nil, defaultValue.Clone()) // A default that cannot be converted is left out.
		return plan, nil
	}
	plan := &textPlan{schema: old.Copy()}
	plan.schema.Default = connect.Value{}
	for _, nested := range nestedSchemas(plan.schema) {
		inner, err := t.plans.Get(*nested, t.plan) // Through the cache, before and after still share one schema.
		if err != nil {
			return nil, err
		}
		plan.inner = append(plan.inner, inner)
		if inner != nil {
			*nested = inner.schema
		}
	}
	if !slices.ContainsFunc(plan.inner, func(p *textPlan) bool { return p != nil }) {
		return nil, nil
	}
	return plan, nil
}

// nestedSchemas returns pointers to the schemas inside schema, so that the caller can replace them. Their order is that of textPlan.inner.
func nestedSchemas(schema *connect.Schema) (nested []**connect.Schema) {
	switch schema.Type {
	case connect.TypeArray:
		return append(nested, &schema.Values)
	case connect.TypeMap:
		return append(nested, &schema.Keys, &schema.Values)
	}
	for i := range schema.Fields {
		nested = append(nested, &schema.Fields[i].Schema)
	}
	return nested
}
