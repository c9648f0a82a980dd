package debeziumsmt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

// maxHeaderPlans limits the plans that are cached for one schema, since each record may have different headers.
const maxHeaderPlans = 64

// headerToValue is Debezium's HeaderToValue.
type headerToValue struct {
	smt.Stateless
	mapping   smt.HeaderMapping
	allocator smt.HeaderAllocator
	// found holds the listed headers of the current record.
	found []connect.Header
	plans connect.PlanCache[*connect.Schema, *[]*headerPlan]
}

// headerPlan is for the records of one schema whose headers have these names and schemas.
type headerPlan struct {
	headers []connect.Header
	root    *structPlan
}

// structPlan says how to build a struct that receives headers, in its own fields or in those of nested structs.
type structPlan struct {
	schema *connect.Schema
	// isNew marks a struct that the value did not have.
	isNew  bool
	fields []headerField
	nested []*structPlan
	// index is the position of this struct in its parent.
	index int
}

// headerField pairs the position of a field with that of its header among the found ones.
type headerField struct{ field, header int }

// headerPath is the part of a header's dotted field name that lies below the struct being planned.
type headerPath struct {
	path   []string
	header int
}

func (t *headerToValue) Define(d *connect.ConfigDef) {
	t.mapping.Define(d, "The fields that take the headers' values. A dot leads into a struct.")
	d.Rule(func() {
		for _, field := range t.mapping.Fields {
			if strings.Contains(field, " ") || slices.Contains(strings.Split(field, "."), "") {
				d.Reject("fields", fmt.Sprintf("%q must be names without spaces, joined by dots", field))
			}
		}
	})
}

func (t *headerToValue) Apply(arena *connect.Arena, r *connect.Record) (bool, error) {
	if r.Value.IsNull() {
		return true, nil
	}
	if r.Value.Type() != connect.TypeStruct {
		return false, smt.NotAStruct("value", r.Value)
	}
	t.found = t.found[:0]
	for _, header := range r.Headers {
		if slices.Contains(t.mapping.Headers, header.Key) {
			t.found = append(t.found, header)
		}
	}
	if len(t.found) == 0 {
		return true, nil
	}
	root, err := t.planFor(r.Value.Struct().Schema)
	if err != nil {
		return false, err
	}
	v, err := t.build(arena, root, r.Value)
	if err != nil {
		return false, err
	}
	r.ValueSchema, r.Value = root.schema, v
	if t.mapping.Move {
		r.Headers = t.allocator.Without(r.Headers, t.mapping.Headers)
	}
	return true, nil
}

func (t *headerToValue) build(arena *connect.Arena, plan *structPlan, from connect.Value) (_ connect.Value, err error) {
	var out *connect.Struct
	switch {
	case plan.isNew:
		out = arena.Struct(plan.schema)
	case from.IsNull():
		return from, nil
	default:
		out = smt.CopyStruct(arena, from.Struct(), plan.schema)
	}
	for _, child := range plan.nested {
		out.Values[child.index], err = t.build(arena, child, out.Values[child.index])
		if err != nil {
			return from, err
		}
	}
	for _, copied := range plan.fields {
		header, field := t.found[copied.header], plan.schema.Fields[copied.field]
		if !fitsField(header, field.Schema) {
			return from, fmt.Errorf("the header %q does not fit the field %q; name a new field in fields", header.Key, field.Name)
		}
		out.Values[copied.field] = header.Value
	}
	return out.Value(), nil
}

func fitsField(header connect.Header, field *connect.Schema) bool {
	switch {
	case header.Value.IsNull():
		return field.Optional
	case connectdata.SchemaType(header.Value) != field.Type:
		return false
	case field.Type > connect.TypeBytes || smt.IsConnectLogical(field) || smt.IsConnectLogical(header.Schema):
		if header.Schema == field {
			return true
		}
		// The name, the parameters and the nested schemas must agree. Optional and the default need not, except for a struct.
		return header.Schema != nil && header.Schema.Name == field.Name && slices.Equal(header.Schema.Parameters, field.Parameters) &&
			header.Schema.Keys.Equal(field.Keys) && header.Schema.Values.Equal(field.Values) &&
			(field.Type != connect.TypeStruct || header.Schema.Equal(field))
	}
	return true
}

func (t *headerToValue) planFor(schema *connect.Schema) (*structPlan, error) {
	known, _ := t.plans.Get(schema, func(*connect.Schema) (*[]*headerPlan, error) { return new([]*headerPlan), nil })
	for _, plan := range *known {
		if slices.EqualFunc(plan.headers, t.found, func(a, b connect.Header) bool { return a.Key == b.Key && a.Schema.Equal(b.Schema) }) {
			return plan.root, nil
		}
	}
	plan := &headerPlan{}
	paths := make([]headerPath, len(t.found))
	for i, header := range t.found {
		plan.headers = append(plan.headers, connect.Header{Key: header.Key, Schema: header.Schema})
		paths[i] = headerPath{strings.Split(t.mapping.Fields[slices.Index(t.mapping.Headers, header.Key)], "."), i}
	}
	plan.root = &structPlan{schema: smt.RequiredCopy(schema)}
	if err := t.planFields(plan.root, paths); err != nil {
		return nil, err
	}
	if len(*known) == maxHeaderPlans {
		*known = (*known)[1:]
	}
	*known = append(*known, plan)
	return plan.root, nil
}

// planFields adds the fields for the headers to a struct: first the plain ones, and then new nested structs.
func (t *headerToValue) planFields(plan *structPlan, paths []headerPath) error {
	var parents []string
	below := map[string][]headerPath{}
	for _, to := range paths {
		name, header := to.path[0], t.found[to.header]
		if len(to.path) > 1 {
			if below[name] == nil {
				parents = append(parents, name)
			}
			below[name] = append(below[name], headerPath{to.path[1:], to.header})
			continue
		}
		if plan.schema.FieldIndex(name) == smt.Absent {
			if header.Schema == nil {
				return fmt.Errorf("the header %q has no schema for the field %q; choose a header.converter that gives one", header.Key, name)
			}
			plan.schema.Fields = append(plan.schema.Fields, connect.Field{Name: name, Schema: header.Schema})
		}
		plan.fields = append(plan.fields, headerField{plan.schema.FieldIndex(name), to.header})
	}
	for _, name := range parents {
		child, err := plan.planNested(name)
		if err == nil {
			err = t.planFields(child, below[name])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (plan *structPlan) planNested(name string) (*structPlan, error) {
	child := &structPlan{index: plan.schema.FieldIndex(name)}
	switch {
	case child.index == smt.Absent:
		child = &structPlan{schema: &connect.Schema{Type: connect.TypeStruct, Optional: true}, isNew: true, index: len(plan.schema.Fields)}
		plan.schema.Fields = append(plan.schema.Fields, connect.Field{Name: name})
	case plan.schema.Fields[child.index].Schema.Type != connect.TypeStruct ||
		slices.ContainsFunc(plan.fields, func(l headerField) bool { return l.field == child.index }):
		return nil, fmt.Errorf("the field %q is not a struct that can take a header; correct fields", name)
	default:
		child.schema = smt.RequiredCopy(plan.schema.Fields[child.index].Schema)
	}
	plan.schema.Fields[child.index].Schema = child.schema
	plan.nested = append(plan.nested, child)
	return child, nil
}
