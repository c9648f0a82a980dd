package transforms

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
)

// maxHeaderShapes bounds the plans for one schema, since records choose their own headers.
const maxHeaderShapes = 64

// headerToValue is Debezium's HeaderToValue.
type headerToValue struct {
	stateless
	fieldsAndHeaders
	space headerSpace
	// found holds the listed headers of the record in hand.
	found []connect.Header
	plans connect.PlanCache[*connect.Schema, *[]*graftPlan]
}

// graftPlan is for the records of one schema whose headers have these names and schemas.
type graftPlan struct {
	headers []connect.Header
	root    *graft
}

// graft is a struct that takes headers, itself or further down.
type graft struct {
	schema *connect.Schema
	// isNew marks a struct that the value did not have.
	isNew   bool
	leaves  []graftLeaf
	nested  []*graft
	atIndex int
}

type graftLeaf struct{ field, header int }

// target is the rest of the way to a header's field.
type target struct {
	path   []string
	header int
}

func (t *headerToValue) Define(d *connect.ConfigDef) {
	t.fieldsAndHeaders.define(d, "The fields that take the headers' values. A dot leads into a struct.")
	d.Rule(func() {
		for _, field := range t.fields {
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
		return false, notAStruct("value", r.Value)
	}
	t.found = t.found[:0]
	for _, header := range r.Headers {
		if slices.Contains(t.headers, header.Key) {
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
	if t.operation == operationMove {
		r.Headers = t.space.without(r.Headers, t.headers)
	}
	return true, nil
}

func (t *headerToValue) build(arena *connect.Arena, g *graft, from connect.Value) (_ connect.Value, err error) {
	var out *connect.Struct
	switch {
	case g.isNew:
		out = arena.Struct(g.schema)
	case from.IsNull():
		return from, nil
	default:
		out = widen(arena, from.Struct(), g.schema)
	}
	for _, child := range g.nested {
		out.Values[child.atIndex], err = t.build(arena, child, out.Values[child.atIndex])
		if err != nil {
			return from, err
		}
	}
	for _, leaf := range g.leaves {
		header, field := t.found[leaf.header], g.schema.Fields[leaf.field]
		if !fitsField(header, field.Schema) {
			return from, fmt.Errorf("the header %q does not fit the field %q; name a new field in fields", header.Key, field.Name)
		}
		out.Values[leaf.field] = header.Value
	}
	return out.Value(), nil
}

func fitsField(header connect.Header, field *connect.Schema) bool {
	switch {
	case header.Value.IsNull():
		return field.Optional
	case connectdata.SchemaType(header.Value) != field.Type:
		return false
	case field.Type > connect.TypeBytes || isConnectLogical(field) || isConnectLogical(header.Schema):
		if header.Schema == field {
			return true
		}
		// Only what holds the value in place must agree.
		return header.Schema != nil && header.Schema.Name == field.Name && slices.Equal(header.Schema.Parameters, field.Parameters) &&
			header.Schema.Keys.Equal(field.Keys) && header.Schema.Values.Equal(field.Values) &&
			(field.Type != connect.TypeStruct || header.Schema.Equal(field))
	}
	return true
}

func (t *headerToValue) planFor(schema *connect.Schema) (*graft, error) {
	known, _ := t.plans.Get(schema, func(*connect.Schema) (*[]*graftPlan, error) { return new([]*graftPlan), nil })
	for _, plan := range *known {
		if slices.EqualFunc(plan.headers, t.found, func(a, b connect.Header) bool { return a.Key == b.Key && a.Schema.Equal(b.Schema) }) {
			return plan.root, nil
		}
	}
	plan, targets := &graftPlan{}, make([]target, len(t.found))
	for i, header := range t.found {
		plan.headers = append(plan.headers, connect.Header{Key: header.Key, Schema: header.Schema})
		targets[i] = target{strings.Split(t.fields[slices.Index(t.headers, header.Key)], "."), i}
	}
	plan.root = &graft{schema: requiredCopy(schema)}
	if err := t.attach(plan.root, targets); err != nil {
		return nil, err
	}
	*known = append((*known)[max(0, len(*known)-maxHeaderShapes+1):], plan)
	return plan.root, nil
}

// attach adds plain fields first, and new structs after them.
func (t *headerToValue) attach(g *graft, targets []target) error {
	var parents []string
	below := map[string][]target{}
	for _, to := range targets {
		name, header := to.path[0], t.found[to.header]
		if len(to.path) > 1 {
			if below[name] == nil {
				parents = append(parents, name)
			}
			below[name] = append(below[name], target{to.path[1:], to.header})
			continue
		}
		if g.schema.FieldIndex(name) == absent {
			if header.Schema == nil {
				return fmt.Errorf("the header %q has no schema for the field %q; choose a header.converter that gives one", header.Key, name)
			}
			g.schema.Fields = append(g.schema.Fields, connect.Field{Name: name, Schema: header.Schema})
		}
		g.leaves = append(g.leaves, graftLeaf{g.schema.FieldIndex(name), to.header})
	}
	for _, name := range parents {
		child, err := g.descend(name)
		if err == nil {
			err = t.attach(child, below[name])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (g *graft) descend(name string) (*graft, error) {
	child := &graft{atIndex: g.schema.FieldIndex(name)}
	switch {
	case child.atIndex == absent:
		child.schema, child.isNew, child.atIndex = &connect.Schema{Type: connect.TypeStruct, Optional: true}, true, len(g.schema.Fields)
		g.schema.Fields = append(g.schema.Fields, connect.Field{Name: name})
	case g.schema.Fields[child.atIndex].Schema.Type != connect.TypeStruct ||
		slices.ContainsFunc(g.leaves, func(l graftLeaf) bool { return l.field == child.atIndex }):
		return nil, fmt.Errorf("the field %q is not a struct that can take a header; correct fields", name)
	default:
		child.schema = requiredCopy(g.schema.Fields[child.atIndex].Schema)
	}
	g.schema.Fields[child.atIndex].Schema, g.nested = child.schema, append(g.nested, child)
	return child, nil
}
