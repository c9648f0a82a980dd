package table

import (
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// Only a converter knows how it writes a type, such as a decimal. So the model learns each field's encoding
// from an example event, which it delivers as a worker would.

// exampleEvent returns an insert or a delete whose row has a value in each column: its Backfill, if it has one.
func exampleEvent(arena *connect.Arena, v *connect.TableVersion, operation string) connect.Record {
	event, key, row := debezium.NewChangeEvent(arena, v.Template, operation)
	for i, c := range v.Columns {
		row[i] = c.Backfill
		if c.Backfill.IsNull() {
			row[i] = exampleValue(arena, c.Schema)
		}
	}
	for i := range key {
		key[i] = exampleValue(arena, event.KeySchema.Fields[i].Schema)
	}
	return event
}

// withWrappedBackfills returns v with each Backfill from 2^63 on as a negative number, which any converter can write.
func withWrappedBackfills(v *connect.TableVersion) *connect.TableVersion {
	wrapped := *v
	wrapped.Columns = slices.Clone(v.Columns)
	for i, c := range v.Columns {
		if c.Backfill.Type() == connect.TypeUint64 {
			wrapped.Columns[i].Backfill = connect.Int64(int64(c.Backfill.Uint()))
		}
	}
	return &wrapped
}

// exampleTexts are for the types whose text a transform may parse.
var exampleTexts = map[string]string{
	debezium.ZonedTimestamp: "1970-01-01T00:00:01Z",
	debezium.IsoTimestamp:   "1970-01-01T00:00:01Z",
	debezium.IsoDate:        "1970-01-01Z",
	debezium.IsoTime:        "00:00:01Z",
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
			s.Values[i] = exampleValue(arena, field.Schema)
		}
		return s.Value()
	}
	return exampleNumbers[schema.Type]
}
