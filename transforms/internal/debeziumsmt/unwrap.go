package debeziumsmt

import (
	"errors"
	"hash/maphash"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

const deletedField = "__deleted"

// ErrKeylessDelete is the error for a delete that would become a record with neither key nor value.
var ErrKeylessDelete = errors.New("the deleted row has no key, so a null value would not say which row is gone; " +
	"set delete.tombstone.handling.mode to rewrite, which keeps the row, or to drop")

// unwrap is Debezium's ExtractNewRecordState.
type unwrap struct {
	smt.Stateless
	unwrapConfig
	plans connect.PlanCache[*connect.Schema, *eventPlan]
	// optionals caches the schemas of added fields, since all tables add the same fields of the source block.
	optionals connect.PlanCache[*connect.Schema, *connect.Schema]
	// lastPlan is kept so that the next plan can share its lists of added fields.
	lastPlan eventPlan
	// fieldLists holds the rows' fields by a hash of their names, which names computes.
	fieldLists connect.PlanCache[uint64, []connect.Field]
	names      maphash.Hash
	allocator  smt.HeaderAllocator
}

// operationSchema describes the operation header of a tombstone.
var operationSchema = connect.Schema{Type: connect.TypeString}

func (t *unwrap) Apply(arena *connect.Arena, r *connect.Record) (bool, error) {
	if r.Value.IsNull() {
		return t.tombstone(r), nil
	}
	plan, err := t.plans.Get(r.ValueSchema, t.planEvent)
	if err != nil || plan == nil {
		return err == nil, err
	}
	if r.Value.Type() != connect.TypeStruct {
		return false, smt.NotAStruct("value", r.Value)
	}
	envelope, row := r.Value.Struct(), &plan.after
	isDelete := envelope.Values[plan.after.index].IsNull()
	if isDelete {
		row = &plan.before
		isTruncate := envelope.Values[row.index].IsNull()
		if isTruncate || t.deletes == deleteDropped {
			return false, nil
		}
		if r.Key.IsNull() && !t.deletesAreSet {
			return false, ErrKeylessDelete
		}
	}
	t.addHeaders(r, plan.headers, envelope)
	row.route(r, envelope)
	switch {
	case isDelete && t.deletes == deleteAsTombstone:
		r.ValueSchema, r.Value = nil, connect.Value{}
	case isDelete && t.deletes == deleteAsNull:
		r.ValueSchema, r.Value = r.ValueSchema.Fields[plan.after.index].Schema, connect.Value{}
	default:
		r.ValueSchema, r.Value = row.schema, row.build(arena, envelope)
	}
	if t.drop.header == "" {
		return true, nil
	}
	var exempt []copiedField
	if isDelete { // For a delete, Debezium drops the fields first and then adds its own, so those stay.
		exempt = row.added
	}
	return true, t.drop.apply(arena, r, exempt, t.replaceNullWithDefault)
}

func (t *unwrap) tombstone(r *connect.Record) (keep bool) {
	if t.dropTombstones {
		return false
	}
	for _, ref := range t.headers {
		if ref.field == debezium.FieldOperation {
			r.Headers = append(t.allocator.Copy(r.Headers, 1), connect.Header{Key: ref.name, Schema: &operationSchema, Value: connect.String(debezium.OpDelete)})
		}
	}
	return true
}

func (t *unwrap) addHeaders(r *connect.Record, fields []copiedField, envelope *connect.Struct) {
	if len(fields) == 0 {
		return
	}
	r.Headers = t.allocator.Copy(r.Headers, len(fields))
	for i := range fields {
		r.Headers = append(r.Headers, connect.Header{Key: fields[i].Name, Schema: fields[i].Schema, Value: fields[i].read(envelope)})
	}
}

func (p *rowPlan) route(r *connect.Record, envelope *connect.Struct) {
	if p.topicColumn == smt.Absent {
		return
	}
	topic := envelope.Values[p.index].Struct().Values[p.topicColumn]
	if !topic.IsNull() && strings.TrimSpace(topic.Text()) != "" {
		r.Topic = topic.Text()
	}
}

func (p *rowPlan) build(arena *connect.Arena, envelope *connect.Struct) connect.Value {
	columns := envelope.Values[p.index].Struct()
	if len(p.added) == 0 {
		return smt.WithSchema(arena, columns, p.schema)
	}
	row := smt.CopyStruct(arena, columns, p.schema)
	for _, i := range p.defaulted {
		if row.Values[i].IsNull() {
			row.Values[i] = p.schema.Fields[i].Schema.Default
		}
	}
	added := row.Values[len(row.Values)-len(p.added):]
	for i := range p.added {
		added[i] = p.added[i].read(envelope)
	}
	return row.Value()
}
