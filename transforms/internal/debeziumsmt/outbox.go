package debeziumsmt

import (
	"errors"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

// outboxRouter is Debezium's outbox EventRouter.
type outboxRouter struct {
	smt.Stateless
	outboxConfig
	env       *connect.TaskEnv
	allocator smt.HeaderAllocator
	plans     connect.PlanCache[*connect.Schema, *outboxPlan]
	topics    connect.PlanCache[string, string]
	wrappers  connect.PlanCache[wrapperKey, *connect.Schema]
}

// outboxPlan holds the positions of one table's columns. A column that is not used is absent.
type outboxPlan struct {
	id, key, payload, route, timestamp, version int
	// extras has a position for each column of table.fields.additional.placement.
	extras []int
}

// wrapperKey is what the schema of a wrapped payload depends on.
type wrapperKey struct {
	row, payload *connect.Schema
	route        string
	version      int32
}

func (t *outboxRouter) Define(d *connect.ConfigDef) { t.outboxConfig.define(d) }

func (t *outboxRouter) UseEnv(env *connect.TaskEnv) { t.env = env }

func (t *outboxRouter) Apply(arena *connect.Arena, r *connect.Record) (keep bool, err error) {
	event := debezium.ChangeEvent(r)
	switch {
	case event == nil:
		return !r.Value.IsNull(), nil
	case debezium.Operation(event) == debezium.OpDelete:
		return false, nil
	case debezium.Operation(event) == debezium.OpUpdate:
		return false, t.handleUpdate(r.Topic)
	}
	row := smt.StructOrNil(event.Get(debezium.FieldAfter))
	if row == nil {
		return false, errors.New("the event has no row; add t to the source's skipped.operations")
	}
	plan, err := t.plans.Get(row.Schema, t.plan)
	if err != nil {
		return false, err
	}
	if err := t.setDestination(r, plan, event, row); err != nil {
		return false, err
	}
	t.addHeaders(r, plan, row)
	return true, t.setValue(arena, r, plan, row)
}

func (t *outboxRouter) handleUpdate(topic string) error {
	if t.onUpdate == "fatal" {
		return errors.New("a row of the outbox table was updated; only insert into it, or set table.op.invalid.behavior=warn")
	}
	if t.env != nil {
		log := t.env.Logger.Warn
		if t.onUpdate == "error" {
			log = t.env.Logger.Error
		}
		log("EventRouter dropped an update; an outbox table should only get inserts and deletes", "topic", topic)
	}
	return nil
}

// setDestination sets the topic, partition, key and timestamp.
func (t *outboxRouter) setDestination(r *connect.Record, plan *outboxPlan, event, row *connect.Struct) (err error) {
	if row.Values[plan.route].IsNull() {
		return fmt.Errorf("route.by.field: the column %q is NULL, so the event has no topic", t.routeColumn)
	}
	r.Topic, err = t.topics.Get(row.Values[plan.route].Text(), t.route)
	if err != nil {
		return err
	}
	r.KeySchema, r.Key = row.Schema.Fields[plan.key].Schema, row.Values[plan.key]
	r.Partition, r.Timestamp = connect.NoPartition, connect.NoTimestamp
	for i, index := range plan.extras {
		if t.extras[i].place == placeAsPartition && index != smt.Absent && !row.Values[index].IsNull() {
			r.Partition = int32(row.Values[index].Int())
			if r.Partition < 0 {
				return fmt.Errorf("the column %q holds a negative partition", t.extras[i].name)
			}
		}
	}
	return t.setTimestamp(r, plan, event, row)
}

// setTimestamp takes the time from the configured column, or else from the event's ts_ms.
func (t *outboxRouter) setTimestamp(r *connect.Record, plan *outboxPlan, event, row *connect.Struct) error {
	if plan.timestamp != smt.Absent && !row.Values[plan.timestamp].IsNull() {
		name := row.Schema.Fields[plan.timestamp].Schema.Name
		if connect.TimestampTicks(name) == 0 || name == connect.LogicalTimestamp {
			return errors.New("table.field.event.timestamp must be a DATETIME column in one of Debezium's own time types")
		}
		r.Timestamp = row.Values[plan.timestamp].Int() / (connect.TimestampTicks(name) / 1000)
		if r.Timestamp < 0 {
			return fmt.Errorf("the column %q is before 1970, which no Kafka timestamp can be", t.timestampColumn)
		}
	} else if millis := event.Get(debezium.FieldMillis); millis.Type() == connect.TypeInt64 {
		r.Timestamp = millis.Int()
	}
	return nil
}

func (t *outboxRouter) route(value string) (string, error) {
	topic, _, err := t.topic.Rename(value)
	return topic, err
}

func (t *outboxRouter) addHeaders(r *connect.Record, plan *outboxPlan, row *connect.Struct) {
	r.Headers = append(t.allocator.Copy(r.Headers, 1+len(plan.extras)), columnHeader("id", row, plan.id))
	for i, index := range plan.extras {
		if t.extras[i].place == placeInHeader && index != smt.Absent {
			r.Headers = append(r.Headers, columnHeader(t.extras[i].alias, row, index))
		}
	}
}

func columnHeader(name string, row *connect.Struct, index int) connect.Header {
	return connect.Header{Key: name, Schema: row.Schema.Fields[index].Schema, Value: row.Values[index]}
}

func (t *outboxRouter) setValue(arena *connect.Arena, r *connect.Record, plan *outboxPlan, row *connect.Struct) error {
	schema, payload := row.Schema.Fields[plan.payload].Schema, row.Values[plan.payload]
	isEmpty := payload.IsNull() || payload.Type() == connect.TypeString && javafmt.Trim(payload.Text()) == ""
	if t.expander.enabled && !payload.IsNull() {
		if expanded, err := t.expander.expand(arena, t.payloadColumn, payload); err == nil {
			schema, payload = expanded.Schema, expanded.Value()
		} else if t.env != nil {
			t.env.WarnOnce("EventRouter left a payload of " + row.Schema.Name + " as it is: " + err.Error())
		}
	}
	if t.wraps {
		wrapper, err := t.wrap(arena, plan, row, schema, payload)
		if err != nil {
			return err
		}
		schema, payload = wrapper.Schema, wrapper.Value()
	}
	r.ValueSchema, r.Value = schema, payload
	if isEmpty && t.tombstoneIfEmpty {
		r.ValueSchema, r.Value = nil, connect.Value{}
	}
	return nil
}

func (t *outboxRouter) wrap(arena *connect.Arena, plan *outboxPlan, row *connect.Struct, schema *connect.Schema, payload connect.Value) (*connect.Struct, error) {
	key := wrapperKey{row: row.Schema, payload: schema, route: row.Values[plan.route].Text()}
	if plan.version != smt.Absent && !row.Values[plan.version].IsNull() {
		key.version = int32(row.Values[plan.version].Int())
	}
	schema, err := t.wrappers.Get(key, t.planWrapper)
	if err != nil {
		return nil, err
	}
	wrapper := arena.Struct(schema)
	wrapper.Values = append(wrapper.Values[:0], payload)
	for i, index := range plan.extras {
		if t.extras[i].place == placeInEnvelope && index != smt.Absent {
			wrapper.Values = append(wrapper.Values, row.Values[index])
		}
	}
	return wrapper, nil
}

func (t *outboxRouter) planWrapper(key wrapperKey) (*connect.Schema, error) {
	dot := strings.LastIndexByte(key.row.Name, '.') + 1
	schema := &connect.Schema{
		Type: connect.TypeStruct, Name: key.route, Version: key.version, Fields: []connect.Field{{Name: "payload", Schema: key.payload}},
	}
	if key.row.Name != "" {
		schema.Name = key.row.Name[:dot] + key.route + "." + key.row.Name[dot:]
	}
	for _, extra := range t.extras {
		if index := key.row.FieldIndex(extra.name); extra.place == placeInEnvelope && index != smt.Absent {
			field := connect.Field{Name: extra.alias, Schema: key.row.Fields[index].Schema}
			if err := smt.AddField(schema, field, "give it another alias in "+placementKey); err != nil {
				return nil, err
			}
		}
	}
	return schema, nil
}

func (t *outboxRouter) plan(row *connect.Schema) (*outboxPlan, error) {
	const anyType = connect.TypeNull
	var problems []error
	find := func(setting, column string, want connect.Type) int {
		index := row.FieldIndex(column)
		switch {
		case index == smt.Absent:
			problems = append(problems, smt.NoSuchField(setting, row, column))
		case want != anyType && row.Fields[index].Schema.Type != want:
			problems = append(problems, fmt.Errorf("%s: the column %q is %s, and must be %s", setting, column, row.Fields[index].Schema.Type, want))
		}
		return index
	}
	plan := &outboxPlan{
		id: find("table.field.event.id", t.idColumn, anyType), key: find("table.field.event.key", t.keyColumn, anyType),
		payload: find("table.field.event.payload", t.payloadColumn, anyType), route: find("route.by.field", t.routeColumn, connect.TypeString),
		timestamp: smt.Absent, version: smt.Absent,
	}
	if t.timestampColumn != "" {
		plan.timestamp = find("table.field.event.timestamp", t.timestampColumn, connect.TypeInt64)
	}
	if t.versionColumn != "" && t.wraps {
		plan.version = find("table.field.event.schema.version", t.versionColumn, connect.TypeInt32)
	}
	for _, extra := range t.extras {
		switch {
		case t.ignoresMissing && row.FieldIndex(extra.name) == smt.Absent:
			plan.extras = append(plan.extras, smt.Absent)
		case extra.place == placeAsPartition:
			plan.extras = append(plan.extras, find(placementKey, extra.name, connect.TypeInt32))
		default:
			plan.extras = append(plan.extras, find(placementKey, extra.name, anyType))
		}
	}
	return plan, errors.Join(problems...)
}
