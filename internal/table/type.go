package table

import (
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// Type is a column's type in the views. It follows from the type in MySQL, whatever [Encoding] the values land in.
type Type struct {
	Kind TypeKind
	// Precision and Scale count the digits of [AsDecimal] and [AsLongDecimal].
	Precision, Scale int
}

// TypeKind is a [Type] without its digits.
type TypeKind uint8

// Among numbers, and among dates, a later kind holds the values of an earlier one.
const (
	AsBoolean TypeKind = iota + 1
	AsInt
	AsBigInt
	AsDecimal
	// AsLongDecimal has more digits than the engines allow, so the views show it as text.
	AsLongDecimal
	// AsFloat is shown as a double with the float's shortest digits.
	AsFloat
	AsDouble

	AsDate
	AsDateTime
	// AsTimestamp is an instant, which the views show in a chosen time zone.
	AsTimestamp

	// AsTime is shown as text, since it may be negative or longer than a day.
	AsTime
	AsText
	// AsJSON is the text of a JSON column.
	AsJSON
	AsBinary
	// AsGeometry is a POINT, and AsShape any other spatial value, which the views show as JSON.
	AsGeometry
	AsShape
	AsVector
	// AsNested is any other object or array, which the views show as JSON.
	AsNested
)

// IsNumber counts a boolean as a number, as MySQL does.
func (k TypeKind) IsNumber() bool { return AsBoolean <= k && k <= AsDouble }

// HasDate reports whether the values have a year, a month and a day.
func (k TypeKind) HasDate() bool { return AsDate <= k && k <= AsTimestamp }

// IsSpatial reports whether the values have a WKB and an SRID.
func (k TypeKind) IsSpatial() bool { return k == AsGeometry || k == AsShape }

// IsNested reports whether the values are objects or arrays.
func (k TypeKind) IsNested() bool { return k >= AsGeometry }

var kindsBySQLName = map[string]TypeKind{
	"tinyint": AsInt, "smallint": AsInt, "mediumint": AsInt, "int": AsInt, "year": AsInt, "bigint": AsBigInt,
	"float": AsFloat, "double": AsDouble, "date": AsDate, "datetime": AsDateTime, "timestamp": AsTimestamp, "time": AsTime,
}

// typeOf returns the type of a column that lands in an encoding.
func typeOf(c *connect.Column, landed Encoding) Type {
	sqlType := c.SQLType
	switch {
	case landed.Kind == Boolean:
		return Type{Kind: AsBoolean}
	case sqlType.Name == "decimal":
		return decimalType(sqlType.Precision, sqlType.Scale)
	case isUnsignedBigInt(c), sqlType.Name == "bit" && bitCount(c) == 64:
		return decimalType(UnsignedBigInt.Precision, 0)
	case sqlType.Name == "bit", sqlType.Name == "int" && sqlType.Unsigned:
		return Type{Kind: AsBigInt}
	case c.Schema.Type == connect.TypeFloat64:
		return Type{Kind: AsDouble}
	case kindsBySQLName[sqlType.Name] != 0:
		return Type{Kind: kindsBySQLName[sqlType.Name]}
	case landed.Kind == Text && holdsBytes(c):
		return Type{Kind: AsBinary}
	case landed.Kind == Text && sqlType.Name == "json":
		return Type{Kind: AsJSON}
	case landed.Kind == FlatStruct:
		return Type{Kind: AsGeometry}
	case landed.Kind == Irregular && c.Schema.Name == debezium.Geometry:
		return Type{Kind: AsShape}
	case landed.Kind == FloatArray:
		return Type{Kind: AsVector}
	}
	return landed.plainType()
}

func holdsBytes(c *connect.Column) bool {
	name := c.SQLType.Name
	return c.Schema.Type == connect.TypeBytes || strings.HasSuffix(name, "binary") || strings.HasSuffix(name, "blob")
}

func bitCount(c *connect.Column) int {
	text, _ := c.Schema.Parameter(debezium.LengthParameter)
	count, _ := strconv.Atoi(text)
	return count
}

func decimalType(precision, scale int) Type {
	if precision > maxPrecision {
		return Type{AsLongDecimal, precision, scale}
	}
	return Type{AsDecimal, precision, scale}
}

// plainType returns the type that shows the values as they land.
func (e Encoding) plainType() Type {
	switch e.Kind {
	case Boolean:
		return Type{Kind: AsBoolean}
	case Int:
		return Type{Kind: AsInt}
	case BigInt:
		return Type{Kind: AsBigInt}
	case Double:
		return Type{Kind: AsDouble}
	case Decimal, Text:
		return Type{Kind: AsText}
	}
	return Type{Kind: AsNested}
}

// Widen returns a type that holds the values of both. The zero Type holds none.
func (t Type) Widen(other Type) Type {
	kind := max(t.Kind, other.Kind)
	switch {
	case t.Kind == 0, t == other:
		return other
	case t.Kind.IsNumber() && (kind == AsDecimal || kind == AsLongDecimal):
		scale := max(t.Scale, other.Scale)
		return decimalType(max(t.wholeDigits(), other.wholeDigits())+scale, scale)
	case kind.IsNumber(), t.Kind.HasDate() && other.Kind.HasDate():
		return Type{Kind: kind}
	}
	return Type{Kind: AsText}
}

// wholeDigits returns how many digits an exact number can have before its point.
func (t Type) wholeDigits() int {
	switch t.Kind {
	case AsBoolean:
		return 1
	case AsInt:
		return 10
	case AsBigInt:
		return 19
	}
	return t.Precision - t.Scale
}
