package appender

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
)

// BenchmarkAppend takes schemaless JSON of ten columns to a committed file.
func BenchmarkAppend(b *testing.B) {
	const rows, batchSize = 102_400, 256
	texts, random := make([][]byte, rows), rand.New(rand.NewPCG(1, 2)).Int64N
	for i := range texts {
		texts[i] = fmt.Appendf(nil, `{"id":%d,"user_id":%d,"quantity":%d,"status":%d,"amount":"%d.%d","order_no":"NO%d","address":"%d Mill Lane, Flat %d, Springfield",`+
			`"created_at":%d,"updated_at":%d,"attributes":"{\"sku\":\"S%d\",\"gift\":true,\"coupon\":%d,\"weight\":%d.5,\"channel\":\"app\"}"}`,
			i, random(1e7), random(9), random(5), random(1e4), random(99), random(1e16), random(1e3), random(99), 17e11+random(36e5), 17e11+random(2e9), random(1e6), random(1e4), random(50))
	}
	k := must(newWorld(b, creating, nil).start(nil))
	must(0, k.take(0))
	decoder, batch := jsoncodec.NewDecoder(jsoncodec.Options{}), &connect.SinkBatch{Original: topicPartition(0)}
	for b.Loop() {
		for _, text := range texts {
			batch.Records = append(batch.Records, connect.Record{Offset: batch.Next, Value: must(decoder.Decode(&batch.Arena, nil, text))})
			batch.Next++
			if len(batch.Records) == batchSize {
				must(0, k.task.Put(b.Context(), batch))
				batch.Reset()
				batch.Records = batch.Records[:0]
			}
		}
		must(0, k.commit())
	}
}
