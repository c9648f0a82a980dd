package kafkasmt

import (
	"errors"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

type cast struct {
	smt.Stateless
	nullPolicy
	part part
	// whole is the type for the whole key or value. It is TypeNull if spec names fields.
	whole  connect.Type
	fields []fieldCast
	caster caster
	plans  connect.PlanCache[*connect.Schema, *castPlan]
}

type fieldCast struct {
	name string
	to   connect.Type
}

type castPlan struct {
	schema *connect.Schema
	// changed are the positions of the fields to cast.
	changed []int
}

func (t *cast) Define(d *connect.ConfigDef) {
	var entries []string
	smt.RequiredList(d, &entries, "spec", "A list of field:type, or one type for the whole key or value. "+
		"The types are int8, int16, int32, int64, float32, float64, boolean and string.")
	t.nullPolicy.define(d)
	d.Rule(func() {
		for _, entry := range entries {
			if err := t.addEntry(entry, len(entries) == 1); err != nil {
				d.Reject("spec", fmt.Sprintf("%q: %v", entry, err))
			}
		}
	})
}

func (t *cast) addEntry(entry string, isAlone bool) error {
	name, typeName, isField := strings.Cut(entry, ":")
	if !isField {
		typeName = name
	}
	to, ok := parseCastType(strings.TrimSpace(typeName))
	if !ok {
		return errors.New("the type must be int8, int16, int32, int64, float32, float64, boolean or string")
	}
	name = strings.TrimSpace(name)
	switch {
	case !isField && !isAlone:
		return errors.New("a type without a field must be the only entry")
	case !isField:
		t.whole = to
	default:
		for i := range t.fields {
			if t.fields[i].name == name {
				t.fields[i].to = to
				return nil
			}
		}
		t.fields = append(t.fields, fieldCast{name, to})
	}
	return nil
}

func parseCastType(name string) (_ connect.Type, ok bool) {
	for typ := connect.TypeInt8; typ <= connect.TypeString; typ++ {
		if strings.EqualFold(typ.String(), name) {
			return typ, true
		}
	}
	return connect.TypeNull, false
}

func (t *cast) Apply(arena *connect.Arena, r *connect.Record) (_ bool, err error) {
	schema, v := t.part.get(r)
	if v.IsNull() {
		return true, nil
	}
	castsFields := t.whole == connect.TypeNull
	if castsFields {
		if err := t.part.checkFields(schema, v); err != nil {
			return false, err
		}
	}
	switch {
	case !castsFields:
		schema, v, err = t.castWhole(arena, schema, v)
	case schema == nil:
		v, err = t.castMap(arena, v)
	default:
		schema, v, err = t.castStruct(arena, v.Struct())
	}
	if err != nil {
		return false, err
	}
	t.part.set(r, schema, v)
	return true, nil
}

func (t *cast) castWhole(arena *connect.Arena, schema *connect.Schema, v connect.Value) (*connect.Schema, connect.Value, error) {
	v, err := t.caster.cast(arena, schema, v, t.whole)
	if err != nil || schema == nil {
		return nil, v, err
	}
	plan, err := t.plans.Get(schema, t.planWhole)
	if err != nil {
		return nil, v, err
	}
	return plan.schema, v, nil
}

func (t *cast) planWhole(old *connect.Schema) (*castPlan, error) {
	schema := t.castSchema(old, t.whole)
	if !smt.IsConnectLogical(old) { // The name of a logical type is dropped, since it implies the old type.
		named := old.Copy()
		named.Type, named.Default = schema.Type, schema.Default
		schema = named
	}
	return &castPlan{schema: schema}, nil
}

// castSchema leaves out a default that cannot be cast, since no row needs it.
func (t *cast) castSchema(old *connect.Schema, to connect.Type) *connect.Schema {
	defaultValue, err := t.caster.cast(&connect.Arena{}, old, old.Default, to)
	return &connect.Schema{Type: to, Optional: old.Optional, Default: smt.NullUnless(err == nil, defaultValue.Clone())}
}

func (t *cast) castMap(arena *connect.Arena, from connect.Value) (connect.Value, error) {
	out := smt.CopyMap(arena, from, len(t.fields))
	for _, field := range t.fields {
		v, err := t.caster.cast(arena, nil, smt.Lookup(from, field.name), field.to)
		if err != nil {
			return v, connectdata.InField(field.name, err)
		}
		out = out.Put(field.name, v)
	}
	return out.Value(), nil
}

func (t *cast) castStruct(arena *connect.Arena, s *connect.Struct) (*connect.Schema, connect.Value, error) {
	plan, err := t.plans.Get(s.Schema, t.planStruct)
	if err != nil {
		return nil, connect.Value{}, err
	}
	out := t.copyInto(arena, s, plan.schema)
	for _, i := range plan.changed {
		field := s.Schema.Fields[i]
		out.Values[i], err = t.caster.cast(arena, field.Schema, out.Values[i], plan.schema.Fields[i].Schema.Type)
		if err != nil {
			return nil, connect.Value{}, connectdata.InField(field.Name, err)
		}
	}
	return plan.schema, out.Value(), nil
}

func (t *cast) planStruct(old *connect.Schema) (plan *castPlan, err error) {
	plan = &castPlan{schema: old.Copy()}
	plan.schema.Default = connect.Value{}
	for _, field := range t.fields {
		i := old.FieldIndex(field.name)
		if i == smt.Absent {
			continue
		}
		plan.schema.Fields[i].Schema = t.castSchema(old.Fields[i].Schema, field.to)
		plan.changed = append(plan.changed, i)
	}
	return plan, nil
}
