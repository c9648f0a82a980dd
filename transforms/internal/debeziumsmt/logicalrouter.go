package debeziumsmt

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/avroname"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

// logicalRouter is Debezium's ByLogicalTableRouter and ToLogicalTopicRouter.
type logicalRouter struct {
	smt.Stateless
	defaultKeyField string
	topic, shard    smt.Renamer
	uniqueKeys      bool
	keyField        string
	adjustment      avroname.Mode
	routes          connect.PlanCache[string, *route]
}

// route is the plan for the records of one original topic. It is nil for a topic that the regex does not match.
type route struct {
	router     *logicalRouter
	topic      string
	shard      connect.Value
	keySchemas connect.PlanCache[*connect.Schema, *connect.Schema]
	envelopes  connect.PlanCache[*connect.Schema, *routedEnvelope]
}

type routedEnvelope struct {
	schema *connect.Schema
	// rows are the positions of before and after.
	rows []int
}

func (t *logicalRouter) Define(d *connect.ConfigDef) {
	regex, replacement := t.topic.Define(d,
		"topic.regex", "A regular expression that must match the whole topic name.",
		"topic.replacement", "The new topic name, in which $1 or ${name} stands for a group.")
	regex.Required()
	replacement.Required()
	d.Bool(&t.uniqueKeys, "key.enforce.uniqueness", "Add a field to each key that tells the shards apart.").Default("true")
	connect.Parsed(d, &t.keyField, "key.field.name", "The name of the added key field.",
		func(name string) (string, error) { return name, nil }).Default(t.defaultKeyField)
	t.shard.Define(d,
		"key.field.regex", "If it matches the whole old topic name, key.field.replacement gives the added field's value.",
		"key.field.replacement", "The added key field's value, which is otherwise the old topic name.")
	t.adjustment.Define(d, "schema.name.adjustment.mode", "How new schema names are made valid for Avro.")
}

func (t *logicalRouter) Apply(arena *connect.Arena, r *connect.Record) (bool, error) {
	route, err := t.routes.Get(r.Topic, t.planRoute)
	if route == nil {
		return err == nil, err
	}
	if err := route.rewriteKey(arena, r); err != nil {
		return false, err
	}
	if err := route.rewriteValue(arena, r); err != nil {
		return false, err
	}
	r.Topic = route.topic
	return true, nil
}

func (t *logicalRouter) planRoute(oldTopic string) (*route, error) {
	topic, matched, err := t.topic.Rename(oldTopic)
	if !matched || topic == "" {
		return nil, err
	}
	shard, _, err := t.shard.Rename(oldTopic)
	if err != nil {
		return nil, err
	}
	return &route{router: t, topic: topic, shard: connect.String(shard)}, nil
}

func (rt *route) rewriteKey(arena *connect.Arena, r *connect.Record) error {
	if r.Key.IsNull() {
		r.KeySchema = nil
		return nil
	}
	if r.Key.Type() != connect.TypeStruct {
		return smt.NotAStruct("key", r.Key)
	}
	schema, err := rt.keySchemas.Get(r.Key.Struct().Schema, rt.planKey)
	if err != nil {
		return err
	}
	key := smt.CopyStruct(arena, r.Key.Struct(), schema)
	if rt.router.uniqueKeys {
		key.Values[len(key.Values)-1] = rt.shard
	}
	r.KeySchema, r.Key = schema, key.Value()
	return nil
}

func (rt *route) planKey(old *connect.Schema) (*connect.Schema, error) {
	schema := rt.renamed(old, debezium.KeySuffix)
	if !rt.router.uniqueKeys {
		return schema, nil
	}
	field := connect.Field{Name: rt.router.keyField, Schema: &connect.Schema{Type: connect.TypeString}}
	return schema, smt.AddField(schema, field, "choose another key.field.name")
}

func (rt *route) rewriteValue(arena *connect.Arena, r *connect.Record) error {
	if r.Value.Type() != connect.TypeStruct || !debezium.IsEnvelope(r.ValueSchema) {
		return nil
	}
	plan, err := rt.envelopes.Get(r.ValueSchema, rt.planEnvelope)
	if err != nil {
		return err
	}
	envelope := smt.CopyStruct(arena, r.Value.Struct(), plan.schema)
	for _, i := range plan.rows {
		if row := envelope.Values[i]; !row.IsNull() {
			envelope.Values[i] = smt.WithSchema(arena, row.Struct(), plan.schema.Fields[i].Schema)
		}
	}
	r.ValueSchema, r.Value = plan.schema, envelope.Value()
	return nil
}

func (rt *route) planEnvelope(old *connect.Schema) (*routedEnvelope, error) {
	plan := &routedEnvelope{schema: rt.renamed(old, debezium.EnvelopeSuffix)}
	var oldRow, newRow *connect.Schema
	for i, field := range old.Fields {
		if !debezium.IsRowField(field.Name) || field.Schema.Type != connect.TypeStruct {
			continue
		}
		if field.Schema != oldRow {
			oldRow, newRow = field.Schema, rt.renamed(field.Schema, debezium.RowSuffix)
		}
		plan.schema.Fields[i].Schema = newRow
		plan.rows = append(plan.rows, i)
	}
	return plan, nil
}

func (rt *route) renamed(old *connect.Schema, suffix string) *connect.Schema {
	schema := old.Copy()
	schema.Name, schema.Default = rt.router.adjustment.Schema(rt.topic+suffix), connect.Value{}
	return schema
}
