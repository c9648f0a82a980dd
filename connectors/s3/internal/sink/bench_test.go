package sink

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/sinktest"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
)

const benchBatch = 500

type discardingStore struct{ memoryStore }

func (*discardingStore) Put(context.Context, string, string, objectstore.Body) error { return nil }

// orders returns unwrapped rows of about 480 bytes, raw or as structs.
func orders(t testing.TB, structs bool) *connect.SinkBatch {
	random := rand.New(rand.NewPCG(1, 1))
	schema := &connect.Schema{Type: connect.TypeStruct}
	for i := range 14 {
		field := connect.Field{Name: fmt.Sprint("column_", i), Schema: &connect.Schema{Type: connect.TypeInt64}}
		if i%3 == 0 {
			field.Schema.Type = connect.TypeString
		}
		schema.Fields = append(schema.Fields, field)
	}
	schema.Fields[13].Name = "ts"
	batch := sinktest.Batch(connect.TopicPartition{Topic: "t"}, 0, make([]string, benchBatch)...)
	for i := range batch.Records {
		row := batch.Struct(schema)
		for column := range row.Values {
			row.Values[column] = connect.Int64(random.Int64N(1e6))
			if column%3 == 0 {
				row.Values[column] = connect.String(fmt.Sprintf("an order that a customer placed online %d", random.IntN(1e4)))
			}
		}
		row.Values[13] = connect.Int64(1700000000000 + int64(i))
		r := &batch.Records[i]
		r.ValueSchema, r.Value = schema, row.Value()
		if !structs {
			line, err := jsoncodec.NewEncoder(jsoncodec.Options{}).Append(nil, schema, r.Value)
			if err != nil {
				t.Fatal(err)
			}
			r.ValueSchema, r.Value = nil, connect.RawJSON(line)
		}
	}
	return batch
}

// batchPutter returns a function that puts one more batch.
func batchPutter(t testing.TB, structs bool, compression string) func() {
	config := parse(t, hourly("RecordField").With(connect.Props{
		"flush.size": "20000", "timezone": "Asia/Shanghai", "s3.compression.type": compression,
	}))
	worker, batch := &sinktest.Worker{}, orders(t, structs)
	task := NewTask(config, &discardingStore{}, worker.Env(256<<20))
	t.Cleanup(func() { task.Close() })
	if err := task.Open(t.Context(), []connect.Claim{worker.Claim(batch.Original)}); err != nil {
		t.Fatal(err)
	}
	return func() {
		if err := task.Put(t.Context(), batch); err != nil {
			t.Fatal(err)
		}
		for i := range batch.Records {
			batch.Records[i].Offset += benchBatch
		}
		batch.Next += benchBatch
	}
}

func TestNoAllocationPerRecord(t *testing.T) {
	for _, structs := range []bool{false, true} {
		for _, compression := range []string{"none", "gzip"} {
			if perBatch := testing.AllocsPerRun(20, batchPutter(t, structs, compression)); perBatch > benchBatch/20 {
				t.Errorf("structs %v, %s: %v allocations for %d records", structs, compression, perBatch, benchBatch)
			}
		}
	}
}

// One operation is a batch of 500 records.
func BenchmarkPut(b *testing.B) {
	for _, values := range []string{"raw", "struct"} {
		for _, compression := range []string{"none", "gzip"} {
			b.Run(values+"/"+compression, func(b *testing.B) {
				put := batchPutter(b, values == "struct", compression)
				b.ReportAllocs()
				for b.Loop() {
					put()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*benchBatch), "ns/record")
			})
		}
	}
}
