package debeziumsmt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

var deletedSchema = connect.Schema{Type: connect.TypeString, Optional: true}

// eventPlan is how to unwrap the events of one envelope schema.
type eventPlan struct {
	before, after rowPlan
	headers       []copiedField
}

// rowPlan is how to turn before or after into the record's value.
type rowPlan struct {
	index  int
	schema *connect.Schema
	// defaulted are the columns whose NULLs take the default.
	defaulted []int
	// added are the fields that follow the columns.
	added []copiedField
	// topicColumn is the position of route.by.field.
	topicColumn int
}

// copiedField is a field to add to a row or to the headers. Its value comes from the envelope, or is constant if index is absent.
type copiedField struct {
	connect.Field
	constant connect.Value
	// parent is the position of a struct in the envelope, or absent for the envelope itself. index is the field's position in it.
	parent, index int
}

func (f *copiedField) read(envelope *connect.Struct) connect.Value {
	switch {
	case f.index == smt.Absent:
		return f.constant
	case f.parent == smt.Absent:
		return envelope.Values[f.index]
	case envelope.Values[f.parent].IsNull():
		return connect.Value{}
	default:
		return envelope.Values[f.parent].Struct().Values[f.index]
	}
}

// planEvent returns nil for a schema that is not that of a change event.
func (t *unwrap) planEvent(envelope *connect.Schema) (plan *eventPlan, err error) {
	if !debezium.IsEnvelope(envelope) {
		return nil, nil
	}
	plan = &eventPlan{}
	plan.before, err = t.planRow(envelope, debezium.FieldBefore, "true")
	if err != nil {
		return nil, err
	}
	plan.after, err = t.planRow(envelope, debezium.FieldAfter, "false")
	if err != nil {
		return nil, err
	}
	if plan.before.schema.Equal(plan.after.schema) {
		plan.before.schema = plan.after.schema // so that later steps plan once
	}
	plan.before.schema.Fields = t.sharedFields(plan.before.schema.Fields)
	plan.after.schema.Fields = t.sharedFields(plan.after.schema.Fields)
	plan.headers, err = t.resolve(envelope, t.headers)
	if err != nil {
		return nil, err
	}
	plan.before.added = reuse(t.lastPlan.before.added, plan.before.added)
	plan.after.added = reuse(t.lastPlan.after.added, plan.after.added)
	plan.headers = reuse(t.lastPlan.headers, plan.headers)
	t.lastPlan = *plan
	return plan, nil
}

// sharedFields returns fields, or the equal list of an earlier shard.
func (t *unwrap) sharedFields(fields []connect.Field) []connect.Field {
	t.names.Reset()
	for _, field := range fields {
		t.names.WriteString(field.Name)
	}
	known, _ := t.fieldLists.Get(t.names.Sum64(), func(uint64) ([]connect.Field, error) { return fields, nil })
	if slices.Equal(known, fields) {
		return known
	}
	return fields
}

// reuse returns known if fields equals it, so that thousands of tables share one list.
func reuse(known, fields []copiedField) []copiedField {
	if slices.EqualFunc(known, fields, func(a, b copiedField) bool {
		return a.Field == b.Field && a.parent == b.parent && a.index == b.index && a.constant.Equal(b.constant)
	}) {
		return known
	}
	return fields
}

// planRow plans for the envelope's field name, which is before or after. deleted is the value for __deleted.
func (t *unwrap) planRow(envelope *connect.Schema, name, deleted string) (plan rowPlan, err error) {
	plan.index = envelope.FieldIndex(name)
	if plan.index == smt.Absent || envelope.Fields[plan.index].Schema.Type != connect.TypeStruct {
		return plan, fmt.Errorf("%s has no struct named %s; put this transform before any that changes the event", envelope.Name, name)
	}
	row := envelope.Fields[plan.index].Schema
	plan.schema = smt.RequiredCopy(row)
	plan.topicColumn = smt.Absent
	if t.routeByField != "" {
		plan.topicColumn = row.FieldIndex(t.routeByField)
		if plan.topicColumn == smt.Absent || row.Fields[plan.topicColumn].Schema.Type != connect.TypeString {
			return plan, fmt.Errorf("route.by.field: %s has no string column %q; name one that it has, "+
				"or limit the transform with a predicate", row.Name, t.routeByField)
		}
	}
	if t.replaceNullWithDefault && t.deletes == deleteRewritten {
		plan.defaulted = defaultedFields(row)
	}
	plan.added, err = t.addedFields(envelope, deleted)
	if err != nil {
		return plan, err
	}
	plan.schema.Fields = append(make([]connect.Field, 0, len(row.Fields)+len(plan.added)), row.Fields...)
	for _, added := range plan.added {
		if column := row.FieldIndex(added.Name); column != smt.Absent && strings.HasPrefix(added.Name, "__") {
			plan.schema.Fields[column].Name = freeName(row, added.Name)
		}
		if err := smt.AddField(plan.schema, added.Field, "give it an :alias in add.fields, or leave out the column"); err != nil {
			return plan, err
		}
	}
	return plan, nil
}

// freeName names a column that has the name of an added field, such as __table. The column gives way, since consumers rely
// on the field, and failing would stop the capture of all tables. A clash of ordinary names is a mistake in the config, and does fail.
func freeName(row *connect.Schema, name string) string {
	for i := 2; ; i++ {
		if free := fmt.Sprint(name, "_", i); row.FieldIndex(free) == smt.Absent {
			return free
		}
	}
}

func defaultedFields(schema *connect.Schema) (positions []int) {
	for i, field := range schema.Fields {
		if !field.Schema.Default.IsNull() {
			positions = append(positions, i)
		}
	}
	return positions
}

func (t *unwrap) addedFields(envelope *connect.Schema, deleted string) ([]copiedField, error) {
	added, err := t.resolve(envelope, t.sourceFields)
	if err != nil {
		return nil, err
	}
	if t.deletes == deleteRewritten {
		marker := connect.Field{Name: deletedField, Schema: &deletedSchema}
		added = append(added, copiedField{Field: marker, constant: connect.String(deleted), index: smt.Absent})
	}
	rest, err := t.resolve(envelope, t.fields)
	return append(added, rest...), err
}

// resolve finds the referenced fields in an envelope. Like Debezium, it skips a name that the event lacks.
func (t *unwrap) resolve(envelope *connect.Schema, references []reference) (fields []copiedField, err error) {
	fields = slices.Grow(fields, len(references))
	for _, ref := range references {
		holder, parent := envelope, smt.Absent
		if ref.parent != "" {
			parent = envelope.FieldIndex(ref.parent)
			if parent == smt.Absent {
				return nil, fmt.Errorf("cannot add %s.%s, since %s has no %[1]s; correct add.fields or add.headers", ref.parent, ref.field, envelope.Name)
			}
			holder = envelope.Fields[parent].Schema
		}
		index := holder.FieldIndex(ref.field)
		if index == smt.Absent && ref.exact {
			return nil, fmt.Errorf("add.source.fields: the source of %s has no field %q; remove it from the list", envelope.Name, ref.field)
		}
		if index == smt.Absent { // an earlier transform may have put it in the envelope
			holder, parent, index = envelope, smt.Absent, envelope.FieldIndex(ref.field)
		}
		if index == smt.Absent {
			continue
		}
		schema := holder.Fields[index].Schema
		if !ref.exact {
			schema = t.optionalWithoutDefault(schema)
		}
		fields = append(fields, copiedField{Field: connect.Field{Name: ref.name, Schema: schema}, parent: parent, index: index})
	}
	return fields, nil
}

func (t *unwrap) optionalWithoutDefault(schema *connect.Schema) *connect.Schema {
	optional, _ := t.optionals.Get(schema, func(schema *connect.Schema) (*connect.Schema, error) {
		schema = schema.Copy()
		schema.Optional, schema.Default = true, connect.Value{}
		return schema, nil
	})
	return optional
}
