package tabletest

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// schemas are those that the MySQL source gives to some types.
var schemas = map[string]connect.Schema{
	"int":       {Type: connect.TypeInt32},
	"bigint":    {Type: connect.TypeInt64},
	"tinyint":   {Type: connect.TypeBoolean},
	"float":     {Type: connect.TypeFloat32},
	"varchar":   {Type: connect.TypeString},
	"decimal":   {Type: connect.TypeString},
	"varbinary": {Type: connect.TypeBytes},
	"json":      {Type: connect.TypeString, Name: debezium.JSON},
	"date":      {Type: connect.TypeInt32, Name: debezium.Date},
	"time":      {Type: connect.TypeInt64, Name: debezium.MicroTime},
	"datetime":  {Type: connect.TypeInt64, Name: debezium.MicroTimestamp},
	"timestamp": {Type: connect.TypeString, Name: debezium.ZonedTimestamp},
	"point":     {Type: connect.TypeStruct, Name: debezium.Point, Fields: []connect.Field{{Name: "x", Schema: &connect.Schema{Type: connect.TypeFloat64}}}},
}

// Column returns a nullable column of a type such as "int" or "bigint unsigned". A "decimal" is a DECIMAL(10,2) as text.
func Column(id int, name, sqlType string) connect.Column {
	c := connect.Column{ID: id, SQLName: name}
	c.SQLType.Name, c.SQLType.Unsigned = strings.CutSuffix(sqlType, " unsigned")
	switch sqlType {
	case "decimal":
		c.SQLType.Precision, c.SQLType.Scale = 10, 2
	case "bigint unsigned":
		c.SQLType.Precision = 20
	}
	schema := schemas[c.SQLType.Name]
	schema.Optional = true
	c.Field = connect.Field{Name: name, Schema: &schema}
	return c
}

type database struct {
	connect.ChangeLog
	connect.GapLog
	tables []*connect.Table
	// position counts the changes and the DDL so far.
	position int64
}

func (*database) Name() string { return "east" }

func (*database) Close() error { return nil }

func (d *database) Tables(context.Context) ([]*connect.Table, error) { return d.tables, nil }

// Table is a table of the source.
type Table struct {
	*connect.Table
	// Stored are the rows that MySQL has, in the newest version. Landing a change does not alter them.
	Stored [][]connect.Value

	pipeline *Pipeline
}

// Create adds a table whose key is its first column.
func (p *Pipeline) Create(name string, columns ...connect.Column) *Table {
	return p.CreateIn("shop", name, columns...)
}

// CreateIn is [Pipeline.Create] for another database than shop.
func (p *Pipeline) CreateIn(database, name string, columns ...connect.Column) *Table {
	t := &Table{Table: &connect.Table{Database: database, Name: name}, pipeline: p}
	t.Rows = t
	p.database.tables = append(p.database.tables, t.Table)
	t.Alter(columns...)
	return t
}

// Alter adds a version, and returns the time at which the connector has read it.
func (t *Table) Alter(columns ...connect.Column) time.Time {
	position := t.pipeline.database.nextPosition()
	at := timeOf(position)
	t.Versions = append(t.Versions, &connect.TableVersion{
		Start:   connect.VersionStart{File: binlogFile, Pos: position, Order: fmt.Sprintf("%08d", position), Earliest: at, Latest: at, Recorded: at},
		Columns: columns, Key: []string{columns[0].Name}, Template: t.template(columns, position),
	})
	return at
}

const binlogFile = "binlog.000001"

func (d *database) nextPosition() int64 {
	d.position++
	return d.position
}

// Floor returns a floor above all changes so far.
func (p *Pipeline) Floor() connect.Floor {
	position := p.database.nextPosition()
	return connect.Floor{Order: fmt.Sprintf("%08d", position), File: binlogFile, Pos: position}
}

func timeOf(position int64) time.Time { return time.UnixMilli(1772323200001 + 1000*position) }

func (t *Table) template(columns []connect.Column, position int64) connect.Record {
	topic := "east." + t.Database + "." + t.Name
	row := &connect.Schema{Type: connect.TypeStruct, Optional: true, Name: topic + debezium.RowSuffix}
	for _, c := range columns {
		row.Fields = append(row.Fields, c.Field)
	}
	source := t.sourceBlock(position)
	schema := &connect.Schema{Type: connect.TypeStruct, Name: topic + debezium.EnvelopeSuffix, Fields: []connect.Field{
		{Name: debezium.FieldBefore, Schema: row}, {Name: debezium.FieldAfter, Schema: row},
		{Name: debezium.FieldSource, Schema: source.Schema}, {Name: debezium.FieldOperation, Schema: &connect.Schema{Type: connect.TypeString}},
	}}
	envelope := &connect.Struct{Schema: schema, Values: []connect.Value{{}, {}, source.Value(), {}}}
	return connect.Record{
		Topic: topic, Timestamp: timeOf(position).UnixMilli(), ValueSchema: schema, Value: envelope.Value(),
		KeySchema: &connect.Schema{Type: connect.TypeStruct, Name: topic + debezium.KeySuffix, Fields: row.Fields[:1]},
	}
}

func (t *Table) sourceBlock(position int64) *connect.Struct {
	block := &connect.Struct{Schema: &connect.Schema{Type: connect.TypeStruct}}
	add := func(name string, v connect.Value) {
		block.Schema.Fields = append(block.Schema.Fields, connect.Field{Name: name, Schema: &connect.Schema{Type: v.Type()}})
		block.Values = append(block.Values, v)
	}
	add(debezium.SourceName, connect.String("east"))
	add(debezium.SourceDatabase, connect.String(t.Database))
	add(debezium.SourceTable, connect.String(t.Name))
	add(debezium.SourceOrder, connect.String(fmt.Sprintf("%08d", position)))
	add(debezium.FieldMillis, connect.Int64(timeOf(position).UnixMilli()))
	add(debezium.SourceFile, connect.String(binlogFile))
	add(debezium.SourcePos, connect.Int64(position))
	add(debezium.SourceRow, connect.Int32(1))
	return block
}

func (t *Table) event(arena *connect.Arena, operation string, values []connect.Value) connect.Record {
	template := t.template(t.Versions[len(t.Versions)-1].Columns, t.pipeline.database.nextPosition())
	event, key, row := debezium.NewChangeEvent(arena, template, operation)
	copy(key, values)
	copy(row, values)
	return event
}

// Land writes an insert or a delete, in the newest version, to a file of its own, and returns its key.
func (t *Table) Land(operation string, values ...connect.Value) string {
	var arena connect.Arena
	p := t.pipeline
	delivery, err := p.Source.Route.Deliver(&arena, t.event(&arena, operation, values), nil)
	check(p.t, err)
	key := fmt.Sprintf("%s%s/%s+0+%d.json", p.Files.Directory(delivery.Record.Topic), p.Files.Path, delivery.KafkaTopic, p.database.position)
	p.Files.Content[key] = []string{string(delivery.Line)}
	return key
}

// Estimate implements [connect.RowReader].
func (t *Table) Estimate(context.Context) (int64, error) { return int64(len(t.Stored)), nil }

// Scan implements [connect.RowReader]. It ignores the range.
func (t *Table) Scan(_ context.Context, _ connect.ColumnRange, visit func(*connect.TableRow) error) error {
	for _, values := range t.Stored {
		arena := new(connect.Arena)
		row := &connect.TableRow{Arena: arena, Record: t.event(arena, debezium.OpCreate, values), Values: values, AlteredBy: make([]string, len(values))}
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}
