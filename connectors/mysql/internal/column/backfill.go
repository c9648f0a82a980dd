package column

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// ZeroDateIsNull reports whether a column can hold a zero date that its field has no value for.
func ZeroDateIsNull(d *tabledef.Column, schema *connect.Schema) bool {
	isDate := d.Type == tabledef.Date || d.Type == tabledef.DateTime || d.Type == tabledef.Timestamp
	return isDate && schema.Type != connect.TypeStruct
}

// backfillOf returns the value that the server gives existing rows when it adds a column, if its definition tells.
// A value that is not known is null, or the likely one.
func backfillOf(d *tabledef.Column, schema *connect.Schema, masked bool) (backfill connect.Value, known bool) {
	var null connect.Value
	kind := d.Default.Kind
	switch {
	case masked:
		return null, d.Optional && kind <= tabledef.DefaultNull && !d.Generated && !d.AutoIncrement
	case kind == tabledef.DefaultLiteral && d.Type.HasCharset() && schema.Type == connect.TypeString:
		return textDefault(d) // The schema's default keeps its SQL escapes, as in Debezium.
	case d.Generated, d.AutoIncrement, kind == tabledef.DefaultCurrentTimestamp, kind == tabledef.DefaultExpression:
		return null, false
	case ZeroDateIsNull(d, schema) && (kind != tabledef.DefaultLiteral || strings.Trim(d.Default.Text, "0-:. ") == ""):
		return null, true // Older rows get NULL or a zero date, whatever the schema's default says.
	case kind > tabledef.DefaultNull:
		return schema.Default, !schema.Default.IsNull() && isStoredAsWritten(d)
	case d.Optional:
		return null, true
	}
	backfill = implicitDefault(d, schema)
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

// textDefault returns a literal default of a text, ENUM or SET column, unless the server spells it differently.
func textDefault(d *tabledef.Column) (backfill connect.Value, known bool) {
	text := d.Default.Text
	switch d.Type {
	case tabledef.Char:
		text = strings.TrimRight(text, " ")
	case tabledef.Enum:
		if !slices.Contains(d.Labels, text) {
			return backfill, false
		}
	case tabledef.Set:
		members := strings.Split(text, ",")
		inOrder := slices.DeleteFunc(slices.Clone(d.Labels), func(label string) bool { return !slices.Contains(members, label) })
		if text != strings.Join(inOrder, ",") {
			return backfill, false
		}
	default:
	}
	return connect.String(text), isStoredAsWritten(d)
}
