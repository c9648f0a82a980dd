package inspect

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

func newColumn(table *tabledef.Table, d *tabledef.Column, field connect.Field) connect.Column {
	c := connect.Column{Field: field, SQLName: d.Name, SQLType: connect.SQLType{Name: d.Type.String(), Unsigned: d.Unsigned}}
	switch {
	case d.Type == tabledef.Decimal:
		c.SQLType.Precision, c.SQLType.Scale = d.Length, max(d.Scale, 0)
	case d.Type == tabledef.BigInt && d.Unsigned:
		c.SQLType.Precision = 20
	}
	c.Masked = isMasked(field.Schema) || isTruncated(field.Schema)
	// Debezium may take a column of the key for optional, which the server never does.
	inKey := slices.ContainsFunc(table.Key, func(name string) bool { return strings.EqualFold(name, d.Name) })
	c.NullIsZeroDate = zeroDateIsNull(d, field.Schema) && (!d.Optional || inKey)

	var known bool
	c.Backfill, known = backfillOf(d, &c)
	c.BackfillUnknown = !known
	return c
}

func isMasked(schema *connect.Schema) bool {
	_, found := schema.Parameter(debezium.MaskedParameter)
	return found
}

func isTruncated(schema *connect.Schema) bool {
	_, found := schema.Parameter(debezium.TruncatedParameter)
	return found
}

// zeroDateIsNull reports whether a column can hold a zero date that its field has no value for.
func zeroDateIsNull(d *tabledef.Column, schema *connect.Schema) bool {
	isDate := d.Type == tabledef.Date || d.Type == tabledef.DateTime || d.Type == tabledef.Timestamp
	return isDate && schema.Type != connect.TypeStruct
}

// backfillOf returns the value that the server gives existing rows when it adds a column, if its definition tells.
func backfillOf(d *tabledef.Column, c *connect.Column) (backfill connect.Value, known bool) {
	var null connect.Value
	kind := d.Default.Kind
	switch {
	case c.Masked:
		return null, d.Optional && kind <= tabledef.DefaultNull
	case kind == tabledef.DefaultLiteral && d.Type.HasCharset() && c.Schema.Type == connect.TypeString:
		return connect.String(d.Default.Text), true // The schema's default keeps its SQL escapes, as in Debezium.
	case d.Generated, d.AutoIncrement, kind == tabledef.DefaultCurrentTimestamp, kind == tabledef.DefaultExpression:
		return null, false
	case zeroDateIsNull(d, c.Schema) && (kind != tabledef.DefaultLiteral || strings.Trim(d.Default.Text, "0-:. ") == ""):
		return null, true // Older rows get NULL or a zero date, whatever the schema's default says.
	case !c.Schema.Default.IsNull(), d.Optional:
		return c.Schema.Default, true
	}
	backfill = implicitDefault(d, c.Schema)
	return backfill, !backfill.IsNull()
}

var zeros = map[connect.Type]connect.Value{
	connect.TypeInt8: connect.Int8(0), connect.TypeInt16: connect.Int16(0), connect.TypeInt32: connect.Int32(0), connect.TypeInt64: connect.Int64(0),
	connect.TypeFloat32: connect.Float32(0), connect.TypeFloat64: connect.Float64(0),
	connect.TypeBoolean: connect.Bool(false), connect.TypeBytes: connect.Bytes([]byte{0}),
}

// implicitDefault returns the value of a NOT NULL column without a default. It is null for a type that has no simple one.
func implicitDefault(d *tabledef.Column, schema *connect.Schema) connect.Value {
	isText := schema.Type == connect.TypeString
	switch {
	case d.Type == tabledef.Enum && isText && len(d.Labels) > 0:
		return connect.String(d.Labels[0])
	case d.Type == tabledef.Decimal && isText:
		return connect.String("0")
	case d.Type.HasCharset() && isText:
		return connect.String("")
	case d.Type.IsInteger(), d.Type == tabledef.Decimal, d.Type == tabledef.Float, d.Type == tabledef.Double:
		return zeros[schema.Type]
	}
	return connect.Value{}
}
