package kafka

import (
	"bytes"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"
)

func appendRecord(records []byte, r kmsg.Record) []byte {
	return kbin.AppendVarintBytes(records, r.AppendTo(nil)[1:]) // in place of its length, which is 0
}

func TestDroppingHeadersLeavesAllElse(t *testing.T) {
	text := rapid.OneOf(rapid.Just[[]byte](nil), rapid.SliceOfN(rapid.Byte(), 0, 200))
	rapid.Check(t, func(t *rapid.T) {
		var with, without []byte
		for i := range rapid.Int32Range(0, 5).Draw(t, "records") {
			r := kmsg.Record{OffsetDelta: i, TimestampDelta64: rapid.Int64().Draw(t, "time"), Key: text.Draw(t, "key"), Value: text.Draw(t, "value")}
			without = appendRecord(without, r)
			for range rapid.IntRange(0, 3).Draw(t, "headers") {
				r.Headers = append(r.Headers, kmsg.Header{Key: "h", Value: text.Draw(t, "header")})
			}
			with = appendRecord(with, r)
		}
		if len(with) > 0 {
			if _, err := dropHeaders(bytes.Clone(with[:len(with)-1])); err == nil {
				t.Fatal("a batch that ends early passes")
			}
		}
		if got, err := dropHeaders(with); err != nil || !bytes.Equal(got, without) {
			t.Fatalf("got %x, %v; want %x", got, err, without)
		}
	})
	legacy := (&kmsg.MessageV1{Magic: 1, Value: []byte("a")}).AppendTo(nil)
	got, err := dropHeaders(bytes.Clone(legacy))
	if err != nil || !bytes.Equal(got, legacy) {
		t.Errorf("an old message became %x, %v", got, err)
	}
}
