package kafkasmt

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

type setSchemaMetadata struct {
	smt.Stateless
	nullPolicy
	part    part
	name    string
	version int
	plans   connect.PlanCache[*connect.Schema, *connect.Schema]
}

func (t *setSchemaMetadata) Define(d *connect.ConfigDef) {
	d.String(&t.name, "schema.name", "The schema's new name.")
	d.Int(&t.version, "schema.version", "The schema's new version.").Min(1)
	t.nullPolicy.define(d)
	d.Rule(func() {
		if t.name == "" && !d.IsSet("schema.version") {
			d.Reject("schema.name", "set this, schema.version or both")
		}
	})
}

func (t *setSchemaMetadata) Apply(arena *connect.Arena, r *connect.Record) (bool, error) {
	schema, v := t.part.get(r)
	switch {
	case schema == nil && v.IsNull():
		return true, nil
	case schema == nil:
		return false, fmt.Errorf("the %s has no schema; read it with a converter that has schemas", t.part)
	case schema.Type != connect.TypeStruct:
		return false, fmt.Errorf("the %s is %s where a struct is needed; wrap it with HoistField", t.part, schema.Type)
	}
	schema, _ = t.plans.Get(schema, t.plan)
	if !v.IsNull() {
		v = t.copyInto(arena, v.Struct(), schema).Value()
	}
	t.part.set(r, schema, v)
	return true, nil
}

func (t *setSchemaMetadata) plan(old *connect.Schema) (*connect.Schema, error) {
	schema := old.Copy()
	if t.name != "" {
		schema.Name = t.name
	}
	if t.version != 0 {
		schema.Version = int32(t.version)
	}
	return schema, nil
}
