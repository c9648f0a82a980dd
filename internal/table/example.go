package table

import (
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// Only a converter knows how it writes a type, such as a decimal. So the model learns each field's encoding
// from an example event, which it delivers as a worker would.

// The example time has other digits in each of its parts, so that a text shows where a transform has put them.
const exampleClock = 4*time.Hour + 5*time.Minute + 6789*time.Millisecond

var exampleTime = time.Date(2001, 2, 3, 0, 0, 0, 0, time.UTC).Add(exampleClock)

// columnValue gives a column its value in an example event.
type columnValue func(*connect.Arena, *connect.Column) connect.Value

func exampleEvent(arena *connect.Arena, v *connect.TableVersion, operation string, valueOf columnValue) connect.Record {
	event, key, row := debezium.NewChangeEvent(arena, v.Template, operation)
	for i := range v.Columns {
		row[i] = valueOf(arena, &v.Columns[i])
	}
	for i := range key {
		key[i] = exampleValue(arena, event.KeySchema.Fields[i].Schema)
	}
	return event
}

// exampleOf returns a value that the column's type can hold.
func exampleOf(arena *connect.Arena, c *connect.Column) connect.Value {
	switch isText := c.Schema.Type == connect.TypeString; {
	case c.SQLType.Name == "decimal" && isText:
		return connect.String("0")
	case c.SQLType.Name == "decimal" && c.Schema.Type == connect.TypeFloat64:
		return connect.Float64(0)
	case holdsBytes(c) && isText:
		return connect.String("0000") // This is hex as well as base64.
	}
	return exampleValue(arena, c.Schema)
}

func backfillOf(arena *connect.Arena, c *connect.Column) connect.Value {
	if c.Backfill.IsNull() {
		return exampleOf(arena, c)
	}
	return c.Backfill
}

// wrappedBackfillOf gives a Backfill from 2^63 on as a negative number, which any converter can write.
func wrappedBackfillOf(arena *connect.Arena, c *connect.Column) connect.Value {
	if c.Backfill.Type() == connect.TypeUint64 {
		return connect.Int64(int64(c.Backfill.Uint()))
	}
	return backfillOf(arena, c)
}

// exampleTexts are for the types whose text a transform may parse.
var exampleTexts = map[string]string{
	debezium.ZonedTimestamp: "2001-02-03T04:05:06Z",
	debezium.IsoTimestamp:   "2001-02-03T04:05:06Z",
	debezium.IsoDate:        "2001-02-03Z",
	debezium.IsoTime:        "04:05:06Z",
}

var exampleNumbers = map[connect.Type]connect.Value{
	connect.TypeInt8: connect.Int8(1), connect.TypeInt16: connect.Int16(1), connect.TypeInt32: connect.Int32(1), connect.TypeInt64: connect.Int64(1),
	connect.TypeFloat32: connect.Float32(1), connect.TypeFloat64: connect.Float64(1),
	connect.TypeBoolean: connect.Bool(true), connect.TypeBytes: connect.Bytes([]byte{1}),
}

func exampleValue(arena *connect.Arena, schema *connect.Schema) connect.Value {
	switch schema.Type {
	case connect.TypeString:
		if text, found := exampleTexts[schema.Name]; found {
			return connect.String(text)
		}
		return connect.String("1")
	case connect.TypeArray:
		return connect.Array([]connect.Value{exampleValue(arena, schema.Values)})
	case connect.TypeStruct:
		s := arena.Struct(schema)
		for i, field := range schema.Fields {
			// The texts in a structured time stand for special values, such as infinity.
			if field.Schema.Type != connect.TypeString || !strings.HasPrefix(schema.Name, debezium.TimePrefix) {
				s.Values[i] = exampleValue(arena, field.Schema)
			}
		}
		return s.Value()
	}
	if count := exampleCount(schema); !count.IsNull() {
		return count
	}
	return exampleNumbers[schema.Type]
}
