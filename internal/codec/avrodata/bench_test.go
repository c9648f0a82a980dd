package avrodata

import (
	"bytes"
	"testing"

	"github.com/linkedin/goavro/v2"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

type column struct {
	name  string
	typ   connect.Type
	value connect.Value
}

func structOf(name string, columns ...column) *connect.Struct {
	s := &connect.Struct{Schema: &connect.Schema{Type: connect.TypeStruct, Name: name, Optional: true}}
	for _, c := range columns {
		schema := &connect.Schema{Type: c.typ, Optional: true}
		if c.value.Type() == connect.TypeStruct {
			schema = c.value.Struct().Schema
		}
		s.Schema.Fields = append(s.Schema.Fields, connect.Field{Name: c.name, Schema: schema})
		s.Values = append(s.Values, c.value)
	}
	return s
}

// insertEvent returns a change event like those of the worker's benchmark. To favour goavro, it has no logical
// types, and a field that holds a value is not optional: either would cost goavro a further conversion.
func insertEvent() *connect.Struct {
	of := func(name string, v connect.Value) column { return column{name, v.Type(), v} }
	long := func(name string, n int64) column { return of(name, connect.Int64(n)) }
	text := func(name, s string) column { return of(name, connect.String(s)) }
	const millis = 1700000000000
	row := structOf("east.shop.orders.Value",
		long("id", 1234567), long("user_id", 987654321), of("status", connect.Int32(3)), of("quantity", connect.Int32(12)),
		of("amount", connect.Bytes([]byte{1, 226, 64})), text("title", "A kettle of brushed steel, 1.7 l"), text("city", "上海市浦东新区"),
		long("created", millis), long("updated", millis), text("extra", `{"a":1,"b":"two","c":[3,4],"d":null,"e":true}`))
	source := structOf("io.debezium.connector.mysql.Source",
		text("version", "3.7.1"), text("connector", "mysql"), text("name", "east"), long("ts_ms", millis), text("snapshot", "false"),
		text("db", "shop"), column{name: "sequence", typ: connect.TypeString}, long("ts_us", millis*1e3), long("ts_ns", millis*1e6),
		text("table", "orders"), long("server_id", 1), text("gtid", "3e11fa47-71ca-11e1-9e33-c80aa9429562:23"), text("file", "binlog.000042"),
		long("pos", 123456789), of("row", connect.Int32(17)), long("thread", 8), column{name: "query", typ: connect.TypeString})
	event := structOf("east.shop.orders.Envelope",
		of("before", row.Value()), of("after", row.Value()), of("source", source.Value()),
		text("op", debezium.OpCreate), long("ts_ms", millis), long("ts_us", millis*1e3), long("ts_ns", millis*1e6))
	event.Values[0] = connect.Value{}
	for _, s := range []*connect.Struct{row, source, event} {
		for i, field := range s.Schema.Fields {
			field.Schema.Optional = s.Values[i].IsNull() || field.Schema == row.Schema
		}
	}
	event.Schema.Optional = false
	return event
}

// toNative converts a value of insertEvent to the form that goavro encodes.
func toNative(n *node, v connect.Value) any {
	if v.IsNull() {
		return nil
	}
	switch n.kind {
	case kindUnion:
		record := n.onlyType()
		return goavro.Union(record.name, toNative(record, v))
	case kindRecord:
		record := make(map[string]any, len(n.fields))
		for i := range n.fields {
			record[n.fields[i].name] = toNative(n.fields[i].node, v.Struct().Values[i])
		}
		return record
	case kindString:
		return v.Text()
	case kindBytes:
		return v.Bytes()
	}
	return v.Int()
}

// BenchmarkChangeEvent shows why records do not go through goavro. Its two "alone" cases leave out the conversion
// between Connect's values and goavro's maps, and so are the least that goavro could cost.
func BenchmarkChangeEvent(b *testing.B) {
	event := insertEvent()
	encoder, err := NewEncoder(event.Schema, lossless)
	check(b, err)
	decoder, err := NewDecoder(Definition{Text: encoder.Schema()}, lossless)
	check(b, err)
	codec, err := goavro.NewCodec(encoder.Schema())
	check(b, err)
	data, err := encoder.Append(nil, event.Value())
	check(b, err)
	native := toNative(encoder.node, event.Value())

	encode := func(name string, appendTo func([]byte) ([]byte, error)) {
		b.Run("encode/"+name, func(b *testing.B) {
			b.ReportAllocs()
			var out []byte
			for b.Loop() {
				out, err = appendTo(out[:0])
			}
			if err != nil || !bytes.Equal(out, data) {
				b.Fatalf("got %x, want %x: %v", out, data, err)
			}
		})
	}
	encode("millrace", func(dst []byte) ([]byte, error) { return encoder.Append(dst, event.Value()) })
	encode("goavro", func(dst []byte) ([]byte, error) {
		return codec.BinaryFromNative(dst, toNative(encoder.node, event.Value()))
	})
	encode("goavro-alone", func(dst []byte) ([]byte, error) { return codec.BinaryFromNative(dst, native) })

	b.Run("decode/millrace", func(b *testing.B) {
		b.ReportAllocs()
		var arena connect.Arena
		for b.Loop() {
			arena.Reset()
			_, err = decoder.Decode(&arena, data)
		}
		check(b, err)
	})
	b.Run("decode/goavro-alone", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			_, _, err = codec.NativeFromBinary(data)
		}
		check(b, err)
	})
}
