package converters

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
)

// sinkRow returns an unwrapped row of ten columns, bare and in an envelope.
func sinkRow() (bare, enveloped []byte) {
	var members, fields []string
	for _, column := range [][3]string{
		{"id", "int64", "1234567"}, {"user_id", "int64", "987654321"}, {"status", "int16", "3"}, {"quantity", "int32", "12"},
		{"amount", "bytes", `"AeJA"`}, {"title", "string", `"A kettle of brushed steel, 1.7 l"`}, {"city", "string", `"上海市浦东新区"`},
		{"created", "int64", "1700000000000"}, {"updated", "int64", "1700000050000"},
		{"extra", "string", `"{\"a\": 1, \"b\": \"two\", \"c\": [3, 4], \"d\": null, \"e\": true}"`},
		{"__deleted", "string", `"false"`}, {"__op", "string", `"c"`}, {"__table", "string", `"orders_0"`}, {"__name", "string", `"east"`},
		{"__source_ts_ms", "int64", "1700000060000"}, {"__file", "string", `"binlog.000042"`}, {"__pos", "int64", "123456789"}, {"__row", "int32", "17"},
	} {
		members = append(members, fmt.Sprintf("%q:%s", column[0], column[2]))
		fields = append(fields, fmt.Sprintf(`{"type":%q,"optional":true,"field":%q}`, column[1], column[0]))
	}
	bare = []byte("{" + strings.Join(members, ",") + "}")
	return bare, fmt.Appendf(nil, `{"schema":{"type":"struct","fields":[%s],"optional":false},"payload":%s}`, strings.Join(fields, ","), bare)
}

// sinkPaths do what a JSON sink does to a record: decode it, read its time and write it out.
func sinkPaths(t testing.TB) map[string]func() {
	bare, enveloped := sinkRow()
	schemaless, withSchemas := newJSON(t, connect.Props{"schemas.enable": "false"}), newJSON(t, nil)
	encoder, timePath := jsoncodec.NewEncoder(jsoncodec.Options{}), []string{"__source_ts_ms"}
	var arena connect.Arena
	var out []byte
	sinkPath := func(decode func(*connect.Arena, string, []byte) (*connect.Schema, connect.Value, error), data []byte, want connect.Type) func() {
		return func() {
			arena.Reset()
			schema, v, err := decode(&arena, "t", data)
			if err != nil || v.Type() != want {
				t.Fatal(v, err)
			}
			var when connect.Value
			switch want {
			case connect.TypeRawJSON:
				when, _ = jsoncodec.Lookup(v.Bytes(), timePath)
			case connect.TypeMap:
				when, _ = v.Lookup(timePath[0])
			default:
				when = v.Struct().Get(timePath[0])
			}
			out, err = encoder.Append(out[:0], schema, v)
			if string(out) != string(bare) || when.Int() != 1700000060000 {
				t.Fatalf("got %s at %v: %v", out, when, err)
			}
		}
	}
	return map[string]func(){
		"raw":     sinkPath(schemaless.DecodeRawJSON, bare, connect.TypeRawJSON),
		"tree":    sinkPath(schemaless.Decode, bare, connect.TypeMap),
		"schemas": sinkPath(withSchemas.DecodeRawJSON, enveloped, connect.TypeStruct),
	}
}

func TestSinkPathsAllocateNothingPerRecord(t *testing.T) {
	const batch = 1000
	for name, process := range sinkPaths(t) {
		allocations := testing.AllocsPerRun(5, func() {
			for range batch {
				process()
			}
		})
		if allocations > 5 { // the arena's 32 KiB slabs for unescaped text and bytes
			t.Errorf("%s: %v allocations for %d records", name, allocations, batch)
		}
	}
}

func BenchmarkSink(b *testing.B) {
	for _, name := range []string{"raw", "tree", "schemas"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for process := sinkPaths(b)[name]; b.Loop(); {
				process()
			}
		})
	}
	b.Run("encoding-json", func(b *testing.B) {
		b.ReportAllocs()
		for bare, _ := sinkRow(); b.Loop(); {
			var row map[string]any
			if err := json.Unmarshal(bare, &row); err != nil {
				b.Fatal(err)
			}
			if _, err := json.Marshal(row); err != nil {
				b.Fatal(err)
			}
		}
	})
}
