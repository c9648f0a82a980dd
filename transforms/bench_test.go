package transforms

import (
	"bytes"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/converters"
	"github.com/millrace-cdc/millrace/internal/testkit/javatest"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
	"github.com/millrace-cdc/millrace/transforms/internal/smttest"
)

// orderEvent returns an insert into a table of ten columns.
func orderEvent(t testing.TB) connect.Record {
	row := &connect.Struct{Schema: &connect.Schema{Type: connect.TypeStruct, Optional: true, Name: "east.shop.orders_0.Value"}}
	row.Values = []connect.Value{
		connect.Int64(1234567), connect.Int64(987654321), connect.Int16(3), connect.Int32(12), connect.String("1234.56"),
		connect.String("A kettle of brushed steel, 1.7 l"), connect.String("上海市浦东新区"), connect.Int64(1700000000000), connect.Int64(1700000050000),
		connect.String(`{"a": 1, "b": "two", "c": [3, 4], "d": null, "e": true}`),
	}
	for i, name := range []string{"id", "user_id", "status", "quantity", "amount", "title", "city", "created", "updated", "extra"} {
		row.Schema.Fields = append(row.Schema.Fields, connect.Field{Name: name, Schema: &connect.Schema{Type: row.Values[i].Type(), Optional: true}})
	}
	r := smttest.LoadRecords(t)["insert"]
	r.ValueSchema.Fields[0].Schema, r.ValueSchema.Fields[1].Schema = row.Schema, row.Schema
	r.Value.Struct().Values[1] = row.Value()
	return r
}

// sourcePath returns what a source task does to one event: route, unwrap, and encode key and value.
func sourcePath(t testing.TB, schemas, addHeaders string) func() []byte {
	steps, err := smttest.NewChain(t, builtIn,
		javatest.Plugin{Class: debeziumPackage + "ByLogicalTableRouter", Config: connect.Props{
			"topic.regex": `(.*)\.orders_[0-9]+`, "topic.replacement": "$1.orders",
		}},
		javatest.Plugin{Class: debeziumPackage + "ExtractNewRecordState", Config: connect.Props{
			"delete.tombstone.handling.mode": "rewrite", "add.fields": "op,table,name,source.ts_ms,file,pos,row", "add.headers": addHeaders,
		}})
	smttest.Check(t, err)
	var json [2]connect.Converter
	for i := range json {
		converter, err := javatest.Plugin{
			Class: "org.apache.kafka.connect.json.JsonConverter", Config: connect.Props{"schemas.enable": schemas},
		}.Instance(t, converters.Plugins())
		smttest.Check(t, err)
		json[i] = converter.(connect.Converter)
	}
	event, arena, r, out := orderEvent(t), &connect.Arena{}, &connect.Record{}, []byte(nil)
	return func() []byte {
		arena.Reset()
		*r = event
		if _, err = steps.ApplyInPlace(arena, r); err == nil {
			out, _, err = json[0].Encode(out[:0], r.Topic, r.KeySchema, r.Key)
		}
		if err == nil {
			out, _, err = json[1].Encode(out, r.Topic, r.ValueSchema, r.Value)
		}
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
}

func TestSourcePathAllocatesNothingPerRecord(t *testing.T) {
	const batch = 1000
	for _, c := range []struct {
		schemas, addHeaders string
		slabs               float64
	}{{"true", "", 0}, {"false", "", 0}, {"false", "op", 2*batch/smt.HeaderSlabSize + 1}} {
		process := sourcePath(t, c.schemas, c.addHeaders)
		if out := process(); !bytes.Contains(out, []byte(`:"east.shop.orders_0"}`)) || !bytes.Contains(out, []byte(`"__row":0}`)) {
			t.Fatalf("the event was not routed and unwrapped: %s", out)
		}
		allocations := testing.AllocsPerRun(5, func() {
			for range batch {
				process()
			}
		})
		if allocations > c.slabs {
			t.Errorf("%+v: %v allocations for %d records", c, allocations, batch)
		}
	}
}

func BenchmarkRouteUnwrapEncode(b *testing.B) {
	for _, schemas := range []string{"false", "true"} {
		b.Run("schemas="+schemas, func(b *testing.B) {
			b.ReportAllocs()
			for process := sourcePath(b, schemas, ""); b.Loop(); {
				process()
			}
		})
	}
}
