package kafkasmt

import (
	"errors"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

type insertField struct {
	smt.Stateless
	nullPolicy
	part        part
	insertions  []insertion
	needsOffset bool
	plans       connect.PlanCache[*connect.Schema, *connect.Schema]
}

// insertion is one new field. read returns null if the record has nothing for it.
type insertion struct {
	connect.Field
	read func(*connect.Record) connect.Value
}

func (t *insertField) Define(d *connect.ConfigDef) {
	var static string
	t.defineInsertion(d, "topic.field", "the topic", connect.Schema{Type: connect.TypeString},
		func(r *connect.Record) connect.Value { return connect.String(r.Topic) })
	t.defineInsertion(d, "partition.field", "the partition", connect.Schema{Type: connect.TypeInt32},
		func(r *connect.Record) connect.Value {
			return smt.NullUnless(r.Partition != connect.NoPartition, connect.Int32(r.Partition))
		})
	t.defineInsertion(d, "offset.field", "the offset, in sinks only", connect.Schema{Type: connect.TypeInt64},
		func(r *connect.Record) connect.Value { return connect.Int64(r.Offset) })
	t.defineInsertion(d, "timestamp.field", "the record's timestamp", logicalSchema(connect.TypeInt64, connect.LogicalTimestamp),
		func(r *connect.Record) connect.Value {
			return smt.NullUnless(r.Timestamp != connect.NoTimestamp, connect.Int64(r.Timestamp))
		})
	t.defineInsertion(d, "static.field", "static.value", connect.Schema{Type: connect.TypeString},
		func(*connect.Record) connect.Value { return connect.String(static) })
	d.String(&static, "static.value", "The text for static.field.")
	t.nullPolicy.define(d)
	d.Rule(func() {
		t.needsOffset = d.Props().Get("offset.field") != ""
		if len(t.insertions) == 0 {
			d.Reject("static.field", "set this, topic.field, partition.field, offset.field or timestamp.field")
		} else if d.Props().Get("static.field") != "" && !d.IsSet("static.value") {
			d.Reject("static.value", "a value is required when static.field is set")
		}
	})
}

func (t *insertField) defineInsertion(d *connect.ConfigDef, key, what string, schema connect.Schema, read func(*connect.Record) connect.Value) {
	var text string
	d.String(&text, key, "A field for "+what+". It is optional unless its name ends in !.")
	d.Rule(func() {
		name, required := strings.CutSuffix(text, "!")
		schema.Optional = !required
		if !required {
			name = strings.TrimSuffix(name, "?")
		}
		if name != "" {
			t.insertions = append(t.insertions, insertion{connect.Field{Name: name, Schema: &schema}, read})
		} else if text != "" {
			d.Reject(key, "the name of the field is missing")
		}
	})
}

func (t *insertField) Apply(arena *connect.Arena, r *connect.Record) (bool, error) {
	schema, v, err := t.part.getFields(r)
	if err != nil || v.IsNull() {
		return err == nil, err
	}
	if t.needsOffset && r.Offset == connect.NoOffset {
		return false, errors.New("a source's records have no offset yet; remove offset.field")
	}
	if schema == nil {
		out := smt.CopyMap(arena, v, len(t.insertions))
		for _, added := range t.insertions {
			if v := added.read(r); !v.IsNull() {
				out = out.Put(added.Name, v)
			}
		}
		t.part.set(r, nil, out.Value())
		return true, nil
	}
	s := v.Struct()
	if schema, err = t.plans.Get(s.Schema, t.plan); err != nil {
		return false, err
	}
	out := t.copyInto(arena, s, schema)
	for i, added := range t.insertions {
		out.Values[len(s.Values)+i] = added.read(r)
	}
	t.part.set(r, schema, out.Value())
	return true, nil
}

func (t *insertField) plan(old *connect.Schema) (*connect.Schema, error) {
	schema := smt.RequiredCopy(old)
	for _, added := range t.insertions {
		if err := smt.AddField(schema, added.Field, "choose another name"); err != nil {
			return nil, err
		}
	}
	return schema, nil
}
