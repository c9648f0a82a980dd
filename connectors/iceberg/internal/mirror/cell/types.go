// Package cell turns a column's value in a record into a cell of a mirrored table, and a cell into text.
// [table.Field.Canonical] defines each result. The usual forms of a value have faster paths, which tests compare with it.
package cell

import (
	"encoding/hex"
	"strconv"
	"time"
	"unicode/utf8"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
	"github.com/millrace-cdc/millrace/internal/table"
)

var icebergTypes = map[table.TypeKind]iceberggo.Type{
	table.AsBoolean: iceberggo.PrimitiveTypes.Bool, table.AsInt: iceberggo.PrimitiveTypes.Int32, table.AsBigInt: iceberggo.PrimitiveTypes.Int64,
	table.AsFloat: iceberggo.PrimitiveTypes.Float32, table.AsDouble: iceberggo.PrimitiveTypes.Float64,
	table.AsDate: iceberggo.PrimitiveTypes.Date, table.AsDateTime: iceberggo.PrimitiveTypes.Timestamp, table.AsTimestamp: iceberggo.PrimitiveTypes.TimestampTz,
	table.AsBinary: iceberggo.PrimitiveTypes.Binary, table.AsGeometry: iceberggo.PrimitiveTypes.Binary, table.AsShape: iceberggo.PrimitiveTypes.Binary,
}

// IcebergType returns the type that holds every value of t. That is a string where Iceberg has no such type that all engines read.
func IcebergType(t table.Type) iceberggo.Type {
	if t.Kind == table.AsDecimal {
		return iceberggo.DecimalTypeOf(t.Precision, t.Scale)
	}
	if exact := icebergTypes[t.Kind]; exact != nil {
		return exact
	}
	return iceberggo.PrimitiveTypes.String
}

var kindsOfFields = map[datafile.Kind]table.TypeKind{
	datafile.Boolean: table.AsBoolean, datafile.Int: table.AsInt, datafile.Long: table.AsBigInt, datafile.Decimal: table.AsDecimal,
	datafile.Float: table.AsFloat, datafile.Double: table.AsDouble, datafile.String: table.AsText, datafile.Binary: table.AsBinary,
	datafile.Date: table.AsDate, datafile.Timestamp: table.AsDateTime, datafile.TimestampTz: table.AsTimestamp,
}

func typeOf(f *datafile.Field) table.Type {
	return table.Type{Kind: kindsOfFields[f.Kind], Precision: f.Precision, Scale: f.Scale}
}

const (
	secondsPerDay = 24 * 3600
	mysqlDateTime = "2006-01-02 15:04:05.999999"
)

// Text returns a cell as [table.Field.Canonical] gives its value for the field's own type.
func Text(f *datafile.Field, c datafile.Cell) string {
	if c == nil {
		return table.NullText
	}
	switch f.Kind {
	case datafile.Boolean, datafile.Int, datafile.Long:
		return strconv.FormatInt(c.Int(), 10)
	case datafile.Decimal:
		text, _ := typeOf(f).Convert(string(javafmt.AppendPlainDecimal(nil, c, f.Scale)), typeOf(f)) // The field holds its own values.
		return text
	case datafile.Float:
		return strconv.FormatFloat(c.Float(), 'g', -1, 32)
	case datafile.Double:
		return strconv.FormatFloat(c.Float(), 'g', -1, 64)
	case datafile.Date:
		return time.Unix(c.Int()*secondsPerDay, 0).UTC().Format(time.DateOnly)
	case datafile.Timestamp, datafile.TimestampTz:
		return time.UnixMicro(c.Int()).UTC().Format(mysqlDateTime)
	case datafile.Binary:
		return hex.EncodeToString(c)
	}
	return string(c)
}

// appendText is the reverse of Text.
func appendText(dst datafile.Row, f *datafile.Field, text string) (_ datafile.Row, ok bool) {
	switch f.Kind {
	case datafile.Boolean:
		return dst.AppendBool(text == "1"), true
	case datafile.String:
		return dst.AppendString(text), utf8.ValidString(text)
	}
	dst, err := f.AppendText(dst, text)
	return dst, err == nil
}

// AppendCast adds a cell of another field, changed as an ALTER TABLE would. It adds a null if the field cannot hold the value.
func AppendCast(dst datafile.Row, c datafile.Cell, from, to *datafile.Field) datafile.Row {
	if c == nil {
		return dst.AppendNull()
	}
	text, ok := typeOf(to).Convert(Text(from, c), typeOf(from))
	if !ok {
		return dst.AppendNull()
	}
	longer, ok := appendText(dst, to, text)
	if !ok {
		return dst.AppendNull()
	}
	return longer
}
