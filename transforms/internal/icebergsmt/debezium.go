// Package icebergsmt holds the single message transform (SMT) that comes with Apache Iceberg's sink.
package icebergsmt

import (
	"errors"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

// Plugins returns the transform under its Java class name.
func Plugins() []connect.Plugin {
	return []connect.Plugin{smt.Plugin[debeziumTransform]("org.apache.iceberg.connect.transforms.DebeziumTransform",
		"Replaces a change event with its row, and adds the struct _cdc, which says what happened to the row.")}
}

const cdcField = "_cdc"

var (
	textSchema = &connect.Schema{Type: connect.TypeString}
	cdcFields  = []connect.Field{
		{Name: "op", Schema: textSchema},
		{Name: "ts", Schema: &connect.Schema{Type: connect.TypeInt64, Name: connect.LogicalTimestamp, Version: 1}},
		{Name: "offset", Schema: &connect.Schema{Type: connect.TypeInt64, Optional: true}},
		{Name: "source", Schema: textSchema},
		{Name: "target", Schema: textSchema},
	}
	errNoChange = errors.New("the value is no change event with op, ts_ms and source; put this transform before any that unwraps " +
		"the event, and keep heartbeats and schema changes from it with a predicate")
)

// debeziumTransform is Iceberg's DebeziumTransform.
type debeziumTransform struct {
	smt.Stateless
	targetPattern string
	schemas       connect.PlanCache[schemaKey, *connect.Schema]
	names         connect.PlanCache[string, *connect.PlanCache[string, tableNames]]
}

type schemaKey struct{ row, key *connect.Schema }

type tableNames struct{ source, target connect.Value }

func (t *debeziumTransform) Define(d *connect.ConfigDef) {
	d.String(&t.targetPattern, "cdc.target.pattern", "The value of _cdc.target, in which {db} and {table} stand for the row's database and table.").Default("{db}.{table}")
}

func member(v connect.Value, name string) connect.Value {
	if v.Type() == connect.TypeMap {
		return smt.Lookup(v, name)
	}
	return smt.FieldOf(v, name)
}

// rowField returns the field of a change event that holds its row, and the value of _cdc.op.
func rowField(event connect.Value) (field, op string) {
	switch smt.TextOf(member(event, debezium.FieldOperation)) {
	case debezium.OpDelete:
		return debezium.FieldBefore, "D"
	case debezium.OpUpdate:
		return debezium.FieldAfter, "U"
	}
	return debezium.FieldAfter, "I"
}

func (t *debeziumTransform) Apply(arena *connect.Arena, r *connect.Record) (bool, error) {
	if r.Value.IsNull() {
		return true, nil
	}
	if member(r.Value, debezium.FieldOperation).IsNull() {
		return false, errNoChange
	}
	field, op := rowField(r.Value)
	row, millis := member(r.Value, field), member(r.Value, debezium.FieldMillis)
	if row.Type() != connect.TypeStruct && row.Type() != connect.TypeMap { // a truncate has no row
		return false, nil
	}
	names, ok := t.namesOf(member(r.Value, debezium.FieldSource))
	if !ok || row.Type() == connect.TypeStruct && millis.Type() != connect.TypeInt64 {
		return false, errNoChange
	}
	cdc := [...]connect.Value{connect.String(op), millis, smt.NullUnless(r.Offset >= 0, connect.Int64(r.Offset)), names.source, names.target, r.Key}
	if row.Type() == connect.TypeMap {
		members := smt.NewMap(arena, len(cdc))
		for i, field := range cdcFields {
			if field.Name != "offset" || r.Offset >= 0 {
				members = members.Add(field.Name, cdc[i])
			}
		}
		if r.Key.Type() == connect.TypeMap {
			members = members.Add("key", r.Key)
		}
		r.ValueSchema, r.Value = nil, smt.CopyMap(arena, row, 1).Put(cdcField, members.Value()).Value()
		return true, nil
	}
	schema, err := t.schemas.Get(schemaKey{row.Struct().Schema, r.KeySchema}, newSchema)
	if err != nil {
		return false, err
	}
	out, last := smt.CopyStruct(arena, row.Struct(), schema), len(schema.Fields)-1
	metadata := arena.Struct(schema.Fields[last].Schema)
	copy(metadata.Values, cdc[:])
	out.Values[last] = metadata.Value()
	r.ValueSchema, r.Value = schema, out.Value()
	return true, nil
}

func newSchema(from schemaKey) (*connect.Schema, error) {
	cdc := (&connect.Schema{Type: connect.TypeStruct, Fields: cdcFields}).Copy()
	if from.key != nil {
		cdc.Fields = append(cdc.Fields, connect.Field{Name: "key", Schema: from.key})
	}
	schema := smt.RequiredCopy(from.row)
	return schema, smt.AddField(schema, connect.Field{Name: cdcField, Schema: cdc}, "exclude that column in the source")
}

func (t *debeziumTransform) namesOf(source connect.Value) (_ tableNames, ok bool) {
	database, table := member(source, "schema"), member(source, debezium.SourceTable) // PostgreSQL's tables are in schemas
	if database.IsNull() {
		database = member(source, debezium.SourceDatabase)
	}
	if database.Type() != connect.TypeString || table.Type() != connect.TypeString {
		return tableNames{}, false
	}
	tables, _ := t.names.Get(database.Text(), func(string) (*connect.PlanCache[string, tableNames], error) {
		return new(connect.PlanCache[string, tableNames]), nil
	})
	names, _ := tables.Get(table.Text(), func(table string) (tableNames, error) {
		source := database.Text() + "." + table
		if t.targetPattern == "" {
			return tableNames{connect.String(source), connect.String(source)}, nil
		}
		target := strings.NewReplacer("{db}", database.Text(), "{table}", table).Replace(t.targetPattern)
		return tableNames{connect.String(source), connect.String(target)}, nil
	})
	return names, true
}

// MoveField implements [connect.FieldMover].
func (*debeziumTransform) MoveField(r *connect.Record, from connect.FieldPath) []connect.FieldPath {
	field, _ := rowField(r.Value)
	switch {
	case from.Part != connect.InValue || r.Value.IsNull():
		return []connect.FieldPath{from}
	case len(from.Names) > 1 && from.Names[0] == field:
		return []connect.FieldPath{{Part: connect.InValue, Names: from.Names[1:]}}
	}
	return nil
}
