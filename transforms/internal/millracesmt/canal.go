package millracesmt

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

// canalTypes maps Debezium's operations and schema changes to Canal's types. The rest are QUERY.
var canalTypes = map[string]string{
	debezium.OpCreate: "INSERT", debezium.OpRead: "INSERT", debezium.OpUpdate: "UPDATE", debezium.OpDelete: "DELETE", debezium.OpTruncate: "TRUNCATE",
	"CREATE": "CREATE", "ALTER": "ALTER", "DROP": "ERASE", "TRUNCATE": "TRUNCATE",
}

// canalJSON writes Canal's FlatMessage as schemaless data.
type canalJSON struct {
	smt.Stateless
	zone  javatime.Zone
	text  []byte
	plans connect.PlanCache[canalKey, *canalTable]
}

type canalKey struct{ row, key *connect.Schema }

// canalTable is what the messages of one table share.
type canalTable struct {
	columns                     []canalColumn
	mysqlType, sqlType, pkNames connect.Value
}

// flatMessage holds the members that differ between kinds of message.
type flatMessage struct {
	canalTable
	kind, sql string
	isDDL     bool
	data, old connect.Value
}

func (t *canalJSON) Define(d *connect.ConfigDef) {
	connect.Parsed(d, &t.zone, "time.zone", "The zone in which TIMESTAMP columns are shown. Canal uses that of its JVM.", javatime.ParseZone).Default("UTC")
}

func (t *canalJSON) Apply(arena *connect.Arena, r *connect.Record) (keep bool, err error) {
	var message flatMessage
	switch event, change := debezium.ChangeEvent(r), debezium.SchemaChange(r); {
	case r.Value.IsNull():
		return false, nil
	case r.ValueSchema == nil:
		return false, smt.NotAStruct("value", r.Value)
	case change != nil:
		message = flatMessage{isDDL: true, kind: cmp.Or(canalTypes[smt.SchemaChangeType(change)], "QUERY"), sql: smt.TextOf(change.Get("ddl"))}
	case event == nil:
		return true, nil
	case debezium.Operation(event) == debezium.OpTruncate:
		message = flatMessage{isDDL: true, kind: canalTypes[debezium.OpTruncate], sql: truncateStatement(event.Get(debezium.FieldSource))}
	default:
		message, err = t.rowMessage(arena, event, r.KeySchema)
		if err != nil {
			return false, err
		}
	}
	r.ValueSchema, r.Value = nil, message.value(arena, r.Value)
	return true, nil
}

func truncateStatement(source connect.Value) string {
	quote := func(field string) string {
		return "`" + strings.ReplaceAll(smt.TextOf(smt.FieldOf(source, field)), "`", "``") + "`"
	}
	return "TRUNCATE TABLE " + quote(debezium.SourceDatabase) + "." + quote(debezium.SourceTable)
}

// value returns the message as a map. Its keys are in alphabetical order, as Canal writes them.
func (m *flatMessage) value(arena *connect.Arena, event connect.Value) connect.Value {
	const count = 14
	source := smt.FieldOf(event, debezium.FieldSource)
	text := func(field string) connect.Value { return connect.String(smt.TextOf(smt.FieldOf(source, field))) }
	return smt.NewMap(arena, count).
		Add("data", m.data).
		Add("database", text(debezium.SourceDatabase)).
		Add("es", smt.FieldOf(source, debezium.FieldMillis)).
		Add("gtid", text(debezium.SourceGTID)).
		Add("id", connect.Int64(0)).
		Add("isDdl", connect.Bool(m.isDDL)).
		Add("mysqlType", m.mysqlType).
		Add("old", m.old).
		Add("pkNames", m.pkNames).
		Add("sql", connect.String(m.sql)).
		Add("sqlType", m.sqlType).
		Add("table", text(debezium.SourceTable)).
		Add("ts", smt.FieldOf(event, debezium.FieldMillis)).
		Add("type", connect.String(m.kind)).Value()
}

func (t *canalJSON) rowMessage(arena *connect.Arena, event *connect.Struct, key *connect.Schema) (m flatMessage, err error) {
	before, after := smt.StructOrNil(event.Get(debezium.FieldBefore)), smt.StructOrNil(event.Get(debezium.FieldAfter))
	row := cmp.Or(after, before)
	m.kind = canalTypes[debezium.Operation(event)]
	if m.kind == "" || row == nil || before != nil && len(before.Values) != len(row.Values) {
		return m, fmt.Errorf("%s is not a change of one row; put this transform before any that changes the event", event.Schema.Name)
	}
	table, _ := t.plans.Get(canalKey{row.Schema, key}, t.plan)
	m.canalTable = *table
	m.data, err = t.rowList(arena, table, row, nil)
	if err == nil && before != nil && after != nil {
		m.old, err = t.rowList(arena, table, before, after)
	}
	return m, err
}

// rowList returns a list that holds one row. It leaves out the columns that are the same in other, and returns null if all are.
func (t *canalJSON) rowList(arena *connect.Arena, table *canalTable, row, other *connect.Struct) (_ connect.Value, err error) {
	out := smt.NewMap(arena, len(row.Values))
	for i, v := range row.Values {
		if other != nil && v.Equal(other.Values[i]) {
			continue
		}
		if write := table.columns[i].write; write != nil && !v.IsNull() {
			t.text, err = write(t.text[:0], v)
			if err != nil {
				return v, connectdata.InField(row.Schema.Fields[i].Name, err)
			}
			v = arena.String(t.text)
		}
		out = out.Add(row.Schema.Fields[i].Name, v)
	}
	if len(out) == 0 {
		return connect.Value{}, nil
	}
	return connect.Array(append(arena.Values(1)[:0], out.Value())), nil
}

func (t *canalJSON) plan(key canalKey) (*canalTable, error) {
	table := &canalTable{}
	var mysqlTypes, sqlTypes smt.MapBuilder
	var keyNames []connect.Value
	for _, field := range key.row.Fields {
		column := planCanalColumn(field.Schema, t.zone)
		table.columns = append(table.columns, column)
		mysqlTypes = mysqlTypes.Add(field.Name, connect.String(column.mysqlType))
		sqlTypes = sqlTypes.Add(field.Name, connect.Int32(column.sqlType))
		if key.key != nil && key.key.FieldIndex(field.Name) != smt.Absent {
			keyNames = append(keyNames, connect.String(field.Name))
		}
	}
	table.mysqlType = mysqlTypes.Value()
	table.sqlType = sqlTypes.Value()
	table.pkNames = smt.NullUnless(keyNames != nil, connect.Array(keyNames))
	return table, nil
}
