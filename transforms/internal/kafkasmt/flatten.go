package kafkasmt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

type flatten struct {
	smt.Stateless
	part      part
	delimiter string
	plans     connect.PlanCache[*connect.Schema, *connect.Schema]

	// Scratch space for one schemaless record.
	pairs  smt.MapBuilder
	name   []byte
	joined map[string]bool
}

func (t *flatten) Define(d *connect.ConfigDef) {
	d.String(&t.delimiter, "delimiter", "What goes between the names of a field and its parent.").Default(".")
	t.joined = map[string]bool{}
}

func (t *flatten) Apply(arena *connect.Arena, r *connect.Record) (bool, error) {
	schema, v, err := t.part.getFields(r)
	if err != nil || v.IsNull() {
		return err == nil, err
	}
	if schema == nil {
		t.pairs = t.pairs[:0]
		clear(t.joined)
		if err := t.addMembers(arena, "", v); err != nil {
			return false, err
		}
		t.part.set(r, nil, smt.CopyMap(arena, t.pairs.Value(), 0).Value())
		return true, nil
	}
	flat, err := t.plans.Get(schema, t.plan)
	if err != nil {
		return false, err
	}
	out := arena.Struct(flat)
	t.appendLeaves(out.Values[:0], schema, v)
	t.part.set(r, flat, out.Value())
	return true, nil
}

func (t *flatten) addMembers(arena *connect.Arena, prefix string, from connect.Value) error {
	for pair := range slices.Chunk(from.Elements(), 2) {
		if pair[0].Type() != connect.TypeString || pair[1].Type() == connect.TypeStruct {
			return fmt.Errorf("%s under a key that is %s cannot be flattened without a schema", pair[1].Type(), pair[0].Type())
		}
		name := pair[0].Text()
		if prefix != "" {
			t.name = append(append(append(t.name[:0], prefix...), t.delimiter...), name...)
			name = arena.String(t.name).Text()
		}
		if pair[1].Type() == connect.TypeMap {
			if err := t.addMembers(arena, name, pair[1]); err != nil {
				return err
			}
			continue
		}
		if strings.Contains(name, t.delimiter) {
			if t.joined[name] {
				return fmt.Errorf("two fields would be named %q; choose another delimiter", name)
			}
			t.joined[name] = true
		}
		t.pairs = t.pairs.Add(name, pair[1])
	}
	return nil
}

// appendLeaves appends the values of all fields that are not structs, at any depth. A null struct gives a null for each.
func (t *flatten) appendLeaves(dst []connect.Value, schema *connect.Schema, v connect.Value) []connect.Value {
	for i, field := range schema.Fields {
		var child connect.Value
		if !v.IsNull() {
			child = v.Struct().Values[i]
		}
		if field.Schema.Type == connect.TypeStruct {
			dst = t.appendLeaves(dst, field.Schema, child)
		} else {
			dst = append(dst, child)
		}
	}
	return dst
}

func (t *flatten) plan(nested *connect.Schema) (*connect.Schema, error) {
	flat := smt.RequiredCopy(nested)
	flat.Fields = nil
	return flat, t.addFields(flat, "", nested)
}

// addFields adds the fields of parent to flat. They inherit its default, and are optional if it is.
func (t *flatten) addFields(flat *connect.Schema, prefix string, parent *connect.Schema) (err error) {
	for i, field := range parent.Fields {
		if prefix != "" {
			field.Name = prefix + t.delimiter + field.Name
		}
		field.Schema = field.Schema.Copy()
		field.Schema.Optional = field.Schema.Optional || parent.Optional
		if field.Schema.Default.IsNull() && !parent.Default.IsNull() {
			field.Schema.Default = parent.Default.Struct().Values[i]
		}
		switch field.Schema.Type {
		case connect.TypeMap:
			err = fmt.Errorf("the field %q is a map, which cannot be flattened; remove it first with ReplaceField", field.Name)
		case connect.TypeStruct:
			err = t.addFields(flat, field.Name, field.Schema)
		default:
			err = smt.AddField(flat, field, "choose another delimiter")
		}
		if err != nil {
			return err
		}
	}
	return nil
}
