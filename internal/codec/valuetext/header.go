package valuetext

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
)

var (
	headerDate      = javatime.MustDateFormat("yyyy-MM-dd")
	headerTime      = javatime.MustDateFormat("HH:mm:ss.SSS'Z'")
	headerTimestamp = javatime.MustDateFormat("yyyy-MM-dd'T'HH:mm:ss.SSS'Z'")
)

// AppendHeader appends what Values.convertToString returns in Java.
func AppendHeader(dst []byte, schema *connect.Schema, v connect.Value) []byte {
	if v.Type() == connect.TypeString || v.Type() == connect.TypeBytes {
		return AppendScalar(dst, schema, v)
	}
	return appendHeaderElement(dst, schema, v)
}

// appendHeaderElement writes text that only looks like JSON: strings escape
// nothing but quotes and backslashes, and dates are bare.
func appendHeaderElement(dst []byte, schema *connect.Schema, v connect.Value) []byte {
	if instant, ok := Instant(schema, v); ok {
		return headerFormat(schema, instant).Append(dst, instant)
	}
	switch v.Type() {
	case connect.TypeString:
		return appendHeaderString(dst, v.Text())
	case connect.TypeBytes:
		if !isLogical(schema, connect.LogicalDecimal) {
			return append(AppendScalar(append(dst, '"'), schema, v), '"')
		}
	case connect.TypeArray, connect.TypeMap:
		return appendCollection(dst, schema, v, ",", ":", appendHeaderElement)
	case connect.TypeStruct:
		return appendHeaderStruct(dst, v.Struct())
	}
	return AppendScalar(dst, schema, v)
}

// headerFormat chooses by the value, as Java does. Unlike Java, it does not write 1 January 1970 as a time of day.
func headerFormat(schema *connect.Schema, millis int64) *javatime.DateFormat {
	switch {
	case 0 <= millis && millis < millisPerDay && (schema == nil || schema.Name == connect.LogicalTime):
		return headerTime
	case millis%millisPerDay == 0:
		return headerDate
	default:
		return headerTimestamp
	}
}

func appendHeaderStruct(dst []byte, s *connect.Struct) []byte {
	dst = append(dst, '{')
	for i, field := range s.Schema.Fields {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendHeaderElement(append(appendHeaderString(dst, field.Name), ':'), field.Schema, s.Values[i])
	}
	return append(dst, '}')
}

func appendHeaderString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for i := range len(text) {
		if text[i] == '"' || text[i] == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, text[i])
	}
	return append(dst, '"')
}
