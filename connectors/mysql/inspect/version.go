package inspect

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Version is one definition of a table.
type Version struct {
	Change
	// Columns are those that a row has, in order.
	Columns []Column
	// Key names the fields of a record's key.
	Key []string

	definition *tabledef.Table
	// ids has an entry for each of the definition's columns.
	ids     []int
	planned *record.Table
	// blank is a record with the envelope and the source block, but no row.
	blank connect.Record
}

// Column is a column that a row has.
type Column struct {
	connect.Field
	// ID stays the same through renames and changes of type, within one [Table].
	ID int
	// SQLName and SQLType are the server's, such as "Price" and "decimal".
	SQLName, SQLType string
	Unsigned         bool
	// NullIsZeroDate marks a NOT NULL column of dates, whose field is null for a zero date.
	NullIsZeroDate bool
	// Precision and Scale are those of a DECIMAL or a BIGINT UNSIGNED, and else 0.
	Precision, Scale int
	// Fill is what the server gives the existing rows when it adds this column.
	// FillUnknown means that the definition does not tell, as with DEFAULT NOW().
	Fill        connect.Value
	FillUnknown bool

	definition *tabledef.Column
}

func (s *Source) newVersion(definition *tabledef.Table, ids []int, at Change) (*Version, error) {
	planned, err := s.format.Table(definition)
	if err != nil {
		return nil, err
	}
	var batch connect.SourceBatch
	writer := s.format.NewWriter(nil)
	writer.Use(&batch)
	writer.Truncate(planned, &record.Origin{Micros: 1e6, File: "binlog.000001", Pos: 4})
	v := &Version{Change: at, definition: definition, ids: ids, planned: planned, blank: batch.Records[0]}
	v.blank.Value = v.blank.Value.Clone()
	if fields := planned.Plan.KeyFields; len(fields) > 0 {
		v.blank.KeySchema = &connect.Schema{Type: connect.TypeStruct, Name: v.blank.Topic + ".Key", Fields: fields}
		for _, field := range fields {
			v.Key = append(v.Key, field.Name)
		}
	}
	planner := column.Planner{Options: &s.config.Values}
	for i := range definition.Columns {
		// Only a plan tells whether a column has a field, and under which name.
		alone, err := planner.Plan(column.Source{
			Table: &tabledef.Table{ID: definition.ID, Columns: definition.Columns[i : i+1]}, MariaDB: s.server.MariaDB,
		})
		if err != nil {
			return nil, err
		}
		if len(alone.ValueFields) == 1 {
			v.Columns = append(v.Columns, newColumn(definition, &definition.Columns[i], planned.Plan.ValueFields[len(v.Columns)], ids[i]))
		}
	}
	return v, nil
}

func newColumn(table *tabledef.Table, d *tabledef.Column, field connect.Field, id int) Column {
	c := Column{Field: field, ID: id, SQLName: d.Name, SQLType: d.Type.String(), Unsigned: d.Unsigned, definition: d}
	// Debezium may take a column of the key for optional, which the server never does.
	inKey := slices.ContainsFunc(table.Key, func(name string) bool { return strings.EqualFold(name, d.Name) })
	hasZeroDate := isDate(d.Type) && field.Schema.Type != connect.TypeStruct
	c.NullIsZeroDate = hasZeroDate && (!d.Optional || inKey)
	switch {
	case d.Type == tabledef.Decimal:
		c.Precision, c.Scale = d.Length, max(d.Scale, 0)
	case d.Type == tabledef.BigInt && d.Unsigned:
		c.Precision = 20
	}
	_, masked := field.Schema.Parameter("masked")
	_, truncated := field.Schema.Parameter("truncateLength")
	switch kind := d.Default.Kind; {
	case masked || truncated:
		c.FillUnknown = !d.Optional || kind > tabledef.DefaultNull
	case kind == tabledef.DefaultLiteral && d.Type.HasCharset() && field.Schema.Type == connect.TypeString:
		c.Fill = connect.String(d.Default.Text) // The schema's keeps its SQL escapes, as in Debezium.
	case d.Generated, d.AutoIncrement, kind == tabledef.DefaultCurrentTimestamp, kind == tabledef.DefaultExpression:
		c.FillUnknown = true
	case hasZeroDate && (kind != tabledef.DefaultLiteral || strings.Trim(d.Default.Text, "0-:. ") == ""):
		// Older rows get NULL or a zero date, whatever the schema's default says.
	case !field.Schema.Default.IsNull():
		c.Fill = field.Schema.Default
	case !d.Optional:
		c.Fill = implicitDefault(d, field.Schema)
		c.FillUnknown = c.Fill.IsNull()
	}
	return c
}

func isDate(t tabledef.Type) bool {
	return t == tabledef.Date || t == tabledef.DateTime || t == tabledef.Timestamp
}

// Nullable reports whether the column's field can be null.
func (c *Column) Nullable() bool { return c.Schema.Optional || c.NullIsZeroDate }

// implicitDefault is that of a NOT NULL column, or null for a type that has no plain one.
func implicitDefault(d *tabledef.Column, schema *connect.Schema) connect.Value {
	switch isText := schema.Type == connect.TypeString; {
	case d.Type == tabledef.Enum && isText && len(d.Labels) > 0:
		return connect.String(d.Labels[0])
	case d.Type == tabledef.Decimal && isText:
		return connect.String("0")
	case d.Type.HasCharset() && isText:
		return connect.String("")
	case !d.Type.IsInteger() && d.Type != tabledef.Decimal && d.Type != tabledef.Float && d.Type != tabledef.Double:
		return connect.Value{}
	}
	return numberOf(schema.Type, 0)
}

// numberOf returns n in a type that can stand for a number, and else null.
func numberOf(t connect.Type, n int8) connect.Value {
	return map[connect.Type]connect.Value{
		connect.TypeInt8: connect.Int8(n), connect.TypeInt16: connect.Int16(int16(n)), connect.TypeInt32: connect.Int32(int32(n)),
		connect.TypeInt64: connect.Int64(int64(n)), connect.TypeFloat32: connect.Float32(float32(n)), connect.TypeFloat64: connect.Float64(float64(n)),
		connect.TypeBoolean: connect.Bool(n != 0), connect.TypeBytes: connect.Bytes([]byte{byte(n)}),
	}[t]
}

// Sample returns a change record whose row has a value in each column: its Fill, if it has one.
// source replaces those fields of the source block that exist.
func (v *Version) Sample(deleted bool, source map[string]connect.Value) connect.Record {
	var arena connect.Arena
	r, row := v.newRecord(&arena, deleted)
	for i, c := range v.Columns {
		row.Value[i] = c.Fill
		if c.Fill.IsNull() {
			row.Value[i] = sampleOf(&arena, c.Schema)
		}
	}
	for i, field := range v.planned.Plan.KeyFields {
		row.Key[i] = sampleOf(&arena, field.Schema)
	}
	envelope := r.Value.Struct()
	block := envelope.Get("source").Clone().Struct()
	for name, value := range source {
		if i := block.Schema.FieldIndex(name); i >= 0 {
			block.Values[i] = value
		}
	}
	envelope.Values[envelope.Schema.FieldIndex("source")] = block.Value()
	return r
}

var sampleTexts = map[string]string{
	"io.debezium.time.ZonedTimestamp": "1970-01-01T00:00:01Z", "io.debezium.time.IsoTimestamp": "1970-01-01T00:00:01Z",
	"io.debezium.time.IsoDate": "1970-01-01Z", "io.debezium.time.IsoTime": "00:00:01Z",
}

func sampleOf(arena *connect.Arena, schema *connect.Schema) connect.Value {
	switch schema.Type {
	case connect.TypeString:
		if text, special := sampleTexts[schema.Name]; special {
			return connect.String(text)
		}
		return connect.String("1")
	case connect.TypeArray:
		return connect.Array([]connect.Value{sampleOf(arena, schema.Values)})
	case connect.TypeStruct:
		s := arena.Struct(schema)
		for i, field := range schema.Fields {
			s.Values[i] = sampleOf(arena, field.Schema)
		}
		return s.Value()
	}
	return numberOf(schema.Type, 1)
}

// newRecord returns a create or a delete, and where its row and key are to be filled in.
func (v *Version) newRecord(arena *connect.Arena, deleted bool) (connect.Record, column.Row) {
	r := v.blank
	envelope := arena.Struct(r.ValueSchema)
	copy(envelope.Values, r.Value.Struct().Values)
	image, operation := r.ValueSchema.FieldIndex("after"), "c"
	if deleted {
		image, operation = r.ValueSchema.FieldIndex("before"), "d"
	}
	values := arena.Struct(r.ValueSchema.Fields[image].Schema)
	envelope.Values[image], envelope.Values[r.ValueSchema.FieldIndex("op")] = values.Value(), connect.String(operation)
	row := column.Row{Value: values.Values}
	if r.KeySchema != nil {
		key := arena.Struct(r.KeySchema)
		r.Key, row.Key = key.Value(), key.Values
	}
	r.Value, r.Headers, r.Timestamp = envelope.Value(), slices.Clip(r.Headers), 1000
	return r, row
}
