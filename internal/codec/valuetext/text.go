// Package valuetext gives Connect values the text forms that they have in Java,
// and guesses values from text as Java does for headers.
package valuetext

import (
	"encoding/base64"
	"strconv"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
)

const millisPerDay = 24 * 60 * 60 * 1000

type appendFunc func(dst []byte, schema *connect.Schema, v connect.Value) []byte

func isLogical(schema *connect.Schema, name string) bool { return schema != nil && schema.Name == name }

var dateHolder = &connect.Schema{Type: connect.TypeStruct, Name: "java.util.Date", Fields: []connect.Field{
	{Name: "time", Schema: &connect.Schema{Type: connect.TypeInt64}},
}}

// SchemalessDate stands for a java.util.Date in data without a schema, where a
// bare number would be mistaken for a Unix time. As in Java, JSON cannot hold it.
func SchemalessDate(arena *connect.Arena, instant int64) connect.Value {
	holder := arena.Struct(dateHolder)
	holder.Values[0] = connect.Int64(instant)
	return holder.Value()
}

// Instant returns a value of Connect's date, time or timestamp type in milliseconds since the epoch.
func Instant(schema *connect.Schema, v connect.Value) (instant int64, ok bool) {
	switch {
	case v.Type() == connect.TypeStruct && v.Struct().Schema == dateHolder:
		return v.Struct().Values[0].Int(), true
	case !v.Type().IsInteger():
	case isLogical(schema, connect.LogicalDate):
		return v.Int() * millisPerDay, true
	case isLogical(schema, connect.LogicalTime), isLogical(schema, connect.LogicalTimestamp):
		return v.Int(), true
	}
	return 0, false
}

// AppendScalar appends anything but a struct, an array or a map, unquoted.
func AppendScalar(dst []byte, schema *connect.Schema, v connect.Value) []byte {
	switch v.Type() {
	case connect.TypeNull:
		return append(dst, "null"...)
	case connect.TypeString:
		return append(dst, v.Text()...)
	case connect.TypeRawJSON:
		return append(dst, v.Bytes()...)
	case connect.TypeUint64:
		return strconv.AppendUint(dst, v.Uint(), 10)
	case connect.TypeBoolean:
		return strconv.AppendBool(dst, v.Bool())
	case connect.TypeBytes:
		if isLogical(schema, connect.LogicalDecimal) {
			scaleText, _ := schema.Parameter("scale")
			if scale, err := strconv.Atoi(scaleText); err == nil {
				return javafmt.AppendDecimal(dst, v.Bytes(), scale)
			}
		}
		return base64.StdEncoding.AppendEncode(dst, v.Bytes())
	}
	switch {
	case v.Literal() != "":
		return append(dst, v.Literal()...)
	case v.Type() == connect.TypeFloat32:
		return javafmt.AppendFloat(dst, float32(v.Float()))
	case v.Type() == connect.TypeFloat64:
		return javafmt.AppendDouble(dst, v.Float())
	default:
		return strconv.AppendInt(dst, v.Int(), 10)
	}
}

// appendCollection appends an array in brackets or a map in braces.
func appendCollection(dst []byte, schema *connect.Schema, v connect.Value, comma, colon string, element appendFunc) []byte {
	var keys, values *connect.Schema
	if schema != nil {
		keys, values = schema.Keys, schema.Values
	}
	brackets, stride := "[]", 1
	if v.Type() == connect.TypeMap {
		brackets, stride = "{}", 2
	}
	dst = append(dst, brackets[0])
	for i, elements := 0, v.Elements(); i < len(elements); i += stride {
		if i > 0 {
			dst = append(dst, comma...)
		}
		if v.Type() == connect.TypeMap {
			dst = append(element(dst, keys, elements[i]), colon...)
		}
		dst = element(dst, values, elements[i+stride-1])
	}
	return append(dst, brackets[1])
}

// Date.toString writes the year in full and without padding, which is what a single y does.
var (
	dateToString = javatime.MustDateFormat("EEE MMM dd HH:mm:ss zzz y")
	withMillis   = javatime.MustDateFormat("EEE MMM dd HH:mm:ss.SSS zzz y")
)

// AppendJava appends what toString returns for the value in Java, and the milliseconds that it leaves out.
func AppendJava(dst []byte, schema *connect.Schema, v connect.Value) []byte {
	if instant, ok := Instant(schema, v); ok {
		if instant%1000 == 0 {
			return dateToString.Append(dst, instant)
		}
		return withMillis.Append(dst, instant)
	}
	switch v.Type() {
	case connect.TypeStruct:
		s := v.Struct()
		separator := ""
		dst = append(dst, "Struct{"...)
		for i, field := range s.Schema.Fields {
			if !s.Values[i].IsNull() {
				dst = append(append(append(dst, separator...), field.Name...), '=')
				dst = AppendJava(dst, field.Schema, s.Values[i])
				separator = ","
			}
		}
		return append(dst, '}')
	case connect.TypeArray, connect.TypeMap:
		return appendCollection(dst, schema, v, ", ", "=", AppendJava)
	}
	return AppendScalar(dst, schema, v)
}
