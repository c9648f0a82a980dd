package table

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// Encoding says how the values of a field are written.
type Encoding struct {
	Kind Kind
	// Precision and Scale count the digits of a [Decimal]. A [Base64Decimal] has a Scale too.
	Precision, Scale int
	Form             Form
	// Unit is what a [SinceEpoch] or [SinceMidnight] value counts.
	Unit time.Duration
}

// Kind is the SQL type that reads a landed value.
type Kind uint8

// From Boolean to Text, a column that has had two kinds gets the later one.
const (
	Boolean Kind = iota + 1
	Int
	BigInt
	Decimal
	Double
	Text
	// FlatStruct is a struct without a nested value in it, such as a POINT.
	FlatStruct
	FloatArray
	// TextArray is an array of any other plain values.
	TextArray
	// Irregular is any other nested value, or a mix of nested values with others.
	Irregular
)

// IsNested reports whether the values are JSON objects or arrays.
func (k Kind) IsNested() bool { return k > Text }

// Form is what a value stands for, where its [Kind] does not say. Its text is for messages.
type Form string

// The forms of values.
const (
	Plain         Form = ""
	SinceEpoch    Form = "a count since 1970"
	SinceMidnight Form = "a count since midnight"
	Base64Bytes   Form = "base64"
	Base64Decimal Form = "a decimal in base64"
	// Mixed is for a column whose versions have different forms.
	Mixed Form = "mixed"
)

// maxPrecision is the widest DECIMAL of Hive, Spark and DuckDB.
const maxPrecision = 38

// encodingOf needs a landed example as well as the schema, since the converter chooses how a type is written.
// schema and column may be nil.
func encodingOf(example json.RawMessage, schema *connect.Schema, column *connect.Column) Encoding {
	schema = cmp.Or(schema, &connect.Schema{})
	switch example[0] {
	case '{', '[':
		return Encoding{Kind: nestedKind(schema)}
	case 't', 'f':
		return Encoding{Kind: Boolean}
	case '"':
		return stringEncoding(schema, column)
	}
	switch {
	case schema.Name == connect.LogicalDecimal:
		return decimalOrText(column)
	case IsNull(example) && schema.Type == connect.TypeBoolean:
		return Encoding{Kind: Boolean}
	case schema.Type.IsFloat(), bytes.ContainsAny(example, ".eE"):
		return Encoding{Kind: Double}
	case IsNull(example) && !schema.Type.IsInteger():
		return Encoding{Kind: Text}
	}
	return integerEncoding(schema, column)
}

func nestedKind(schema *connect.Schema) Kind {
	isNested := func(s *connect.Schema) bool { return s.Type >= connect.TypeArray }
	switch {
	case schema.Type == connect.TypeStruct && !slices.ContainsFunc(schema.Fields, func(f connect.Field) bool { return isNested(f.Schema) }):
		return FlatStruct
	case schema.Type != connect.TypeArray || isNested(schema.Values):
		return Irregular
	case schema.Values.Type.IsFloat():
		return FloatArray
	}
	return TextArray
}

func stringEncoding(schema *connect.Schema, column *connect.Column) Encoding {
	switch {
	case schema.Name == connect.LogicalDecimal:
		text, _ := schema.Parameter("scale")
		scale, _ := strconv.Atoi(text)
		return Encoding{Kind: Text, Form: Base64Decimal, Scale: scale}
	case schema.Type == connect.TypeBytes:
		return Encoding{Kind: Text, Form: Base64Bytes}
	case schema.Type == connect.TypeString:
		return decimalOrText(column)
	}
	return Encoding{Kind: Text}
}

// decimalOrText returns Decimal for a column of exact numbers, unless it has more digits than the engines allow.
func decimalOrText(column *connect.Column) Encoding {
	if column == nil || column.SQLType.Precision == 0 || column.SQLType.Precision > maxPrecision {
		return Encoding{Kind: Text}
	}
	return Encoding{Kind: Decimal, Precision: column.SQLType.Precision, Scale: column.SQLType.Scale}
}

func integerEncoding(schema *connect.Schema, column *connect.Column) Encoding {
	if isUnsignedBigInt(column) && schema.Type == connect.TypeInt64 && schema.Name == "" {
		return UnsignedBigInt
	}
	e := Encoding{Kind: BigInt}
	if schema.Type.IsInteger() && schema.Type != connect.TypeInt64 {
		e.Kind = Int
	}
	if schema.Name == connect.LogicalDate || schema.Name == debezium.Date {
		e.Form, e.Unit = SinceEpoch, 24*time.Hour
	} else if ticks := connect.TimestampTicks(schema.Name); ticks > 0 {
		e.Form, e.Unit = SinceEpoch, time.Second/time.Duration(ticks)
	} else if ticks := connect.TimeTicks(schema.Name); ticks > 0 {
		e.Form, e.Unit = SinceMidnight, time.Second/time.Duration(ticks)
	}
	return e
}

// Widen returns an encoding that holds the values of both. The zero Encoding holds none.
func (e Encoding) Widen(other Encoding) Encoding {
	if e.Kind == 0 {
		return other
	}
	wide := Encoding{Kind: max(e.Kind, other.Kind), Form: e.Form, Unit: min(e.Unit, other.Unit), Scale: e.Scale}
	if e.Form != other.Form || e.Form == Base64Decimal && e.Scale != other.Scale {
		wide.Form, wide.Unit = Mixed, 0
	}
	switch {
	case wide.Kind.IsNested() && e.Kind != other.Kind:
		wide.Kind = Irregular
	case wide.Kind == Decimal:
		wide.Scale = max(e.Scale, other.Scale)
		wide.Precision = max(e.wholeDigits(), other.wholeDigits()) + wide.Scale
		if wide.Precision > maxPrecision {
			wide.Kind = Text
		}
	}
	return wide
}

// wholeDigits returns how many digits a number can have before its point.
func (e Encoding) wholeDigits() int {
	switch e.Kind {
	case Boolean:
		return 1
	case Int:
		return 10
	case BigInt:
		return 19
	}
	return e.Precision - e.Scale
}
