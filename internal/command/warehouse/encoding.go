package warehouse

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/inspect"
)

// kind is a landed value's SQL type. From boolean to text, each holds the values of those before it, nearly.
type kind int

const (
	boolean kind = iota + 1
	integer
	long
	decimal
	double
	text
	nested
)

// maxPrecision is the widest DECIMAL of Hive, Spark and DuckDB.
const maxPrecision = 38

// The forms of value that a kind alone does not explain.
const (
	sinceEpoch    = "a count since 1970"
	sinceMidnight = "a count since midnight"
	base64Bytes   = "base64"
	base64Decimal = "a decimal in base64"
	mixed         = "mixed"
)

// encoding is how a field's values are written.
type encoding struct {
	kind             kind
	precision, scale int
	form             string
	// unit is what a count counts.
	unit time.Duration
	// booleans means that some of the text is true and false.
	booleans bool
	// shape is the schema of a nested value.
	shape *connect.Schema
}

const debeziumTime = "io.debezium.time."

var counts = map[string]encoding{
	connect.LogicalDate:             {form: sinceEpoch, unit: 24 * time.Hour},
	debeziumTime + "Date":           {form: sinceEpoch, unit: 24 * time.Hour},
	connect.LogicalTimestamp:        {form: sinceEpoch, unit: time.Millisecond},
	debeziumTime + "Timestamp":      {form: sinceEpoch, unit: time.Millisecond},
	debeziumTime + "MicroTimestamp": {form: sinceEpoch, unit: time.Microsecond},
	debeziumTime + "NanoTimestamp":  {form: sinceEpoch, unit: time.Nanosecond},
	connect.LogicalTime:             {form: sinceMidnight, unit: time.Millisecond},
	debeziumTime + "MicroTime":      {form: sinceMidnight, unit: time.Microsecond},
	debeziumTime + "NanoTime":       {form: sinceMidnight, unit: time.Nanosecond},
}

// encodingOf goes by a landed sample, since converters choose how a schema's type is written.
// schema and column may be nil.
func encodingOf(sample json.RawMessage, schema *connect.Schema, column *inspect.Column) encoding {
	schema = cmp.Or(schema, &connect.Schema{})
	exact := encoding{kind: text}
	if column != nil && column.Precision > 0 && column.Precision <= maxPrecision {
		exact = encoding{kind: decimal, precision: column.Precision, scale: column.Scale}
	}
	switch first := sample[0]; {
	case first == '{', first == '[':
		return encoding{kind: nested, shape: schema}
	case first == 't', first == 'f', first == 'n' && schema.Type == connect.TypeBoolean:
		return encoding{kind: boolean}
	case first == '"' && schema.Name == connect.LogicalDecimal:
		scale, _ := schema.Parameter("scale")
		places, _ := strconv.Atoi(scale)
		return encoding{kind: text, form: base64Decimal, scale: places}
	case first == '"' && schema.Type == connect.TypeBytes:
		return encoding{kind: text, form: base64Bytes}
	case first == '"' && schema.Type == connect.TypeString, schema.Name == connect.LogicalDecimal:
		return exact
	case first == '"', first == 'n' && !schema.Type.IsInteger() && !schema.Type.IsFloat():
		return encoding{kind: text}
	case schema.Type.IsFloat(), bytes.ContainsAny(sample, ".eE"):
		return encoding{kind: double}
	}
	if isUnsignedLong(column) && schema.Type == connect.TypeInt64 && schema.Name == "" {
		return unsignedLong
	}
	e := counts[schema.Name]
	e.kind = long
	if schema.Type.IsInteger() && schema.Type != connect.TypeInt64 {
		e.kind = integer
	}
	return e
}

// widen returns an encoding for the values of both. The zero encoding holds none.
func (e encoding) widen(other encoding) encoding {
	if e.kind == 0 {
		return other
	}
	wide := encoding{kind: max(e.kind, other.kind), form: e.form, unit: min(e.unit, other.unit), shape: other.shape, scale: e.scale}
	if e.form != other.form || e.form == base64Decimal && e.scale != other.scale {
		wide.form, wide.unit = mixed, 0
	}
	switch {
	case wide.kind == nested && e.hiveType() != other.hiveType():
		wide.shape = &connect.Schema{}
	case wide.kind == decimal:
		wide.scale = max(e.scale, other.scale)
		wide.precision = max(e.wholeDigits(), other.wholeDigits()) + wide.scale
		if wide.precision > maxPrecision {
			wide.kind = text
		}
	}
	return wide
}

// store is widen for the field of a file. Hive's reader takes the number 1 for false, and true for no number.
func (e encoding) store(other encoding) encoding {
	wide := e.widen(other)
	wide.booleans = e.booleans || e.kind == boolean || other.kind == boolean
	if wide.booleans && wide.kind != boolean && wide.kind != nested {
		wide.kind = text
	}
	return wide
}

func (e encoding) wholeDigits() int {
	return map[kind]int{boolean: 1, integer: 10, long: 19, decimal: e.precision - e.scale}[e.kind]
}

// factorTo returns what a count must be multiplied by.
func (e encoding) factorTo(wide encoding) int64 {
	if e.unit == 0 || wide.unit == 0 {
		return 1
	}
	return max(int64(e.unit/wide.unit), 1)
}

// hiveType is "" for values that no one type can read.
func (e encoding) hiveType() string {
	switch e.kind {
	case decimal:
		return "DECIMAL(" + strconv.Itoa(e.precision) + "," + strconv.Itoa(e.scale) + ")"
	case nested:
		return hiveTypeOf(e.shape)
	}
	return map[kind]string{boolean: "BOOLEAN", integer: "INT", long: "BIGINT", double: "DOUBLE", text: "STRING"}[e.kind]
}

// hiveTypeOf makes a struct a MAP, which reads a POINT as well as the GEOMETRY that it may become.
func hiveTypeOf(schema *connect.Schema) string {
	isNested := func(f connect.Field) bool { return f.Schema.Type >= connect.TypeArray }
	switch {
	case schema.Type == connect.TypeStruct && !slices.ContainsFunc(schema.Fields, isNested):
		return "MAP<STRING,STRING>"
	case schema.Type != connect.TypeArray || schema.Values.Type >= connect.TypeArray:
		return ""
	case schema.Values.Type.IsFloat():
		return "ARRAY<DOUBLE>"
	}
	return "ARRAY<STRING>"
}

// textOf returns a JSON string's content, and any other value as it is written.
func textOf(value json.RawMessage) string {
	if len(value) < 2 || value[0] != '"' {
		return string(value)
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	var content string
	_ = json.Unmarshal(value, &content) // It was checked with its line.
	return content
}

func isNull(value json.RawMessage) bool { return len(value) == 0 || value[0] == 'n' }
