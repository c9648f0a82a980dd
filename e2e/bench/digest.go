package main

import (
	"bytes"
	"fmt"
	"hash/maphash"

	"github.com/twmb/franz-go/pkg/kgo"
)

// maxSampleBytes bounds the records that a digest keeps whole.
const maxSampleBytes = 32 << 20

var hashSeed = maphash.MakeSeed()

// digest sums up the records of one run, without what must differ between runs: the time of capture, the connector's
// version and the id of its run.
type digest struct {
	// snapshot means that the source's time is a time of capture too.
	snapshot   bool
	hashes     []uint64
	valueBytes int
	// sample is the first records.
	sample []*kgo.Record
	text   []byte
}

func (d *digest) add(r *kgo.Record) {
	d.valueBytes += len(r.Value)
	if d.valueBytes < maxSampleBytes {
		d.sample = append(d.sample, r)
	}
	d.hashes = append(d.hashes, maphash.Bytes(hashSeed, d.stableText(r)))
}

func (d *digest) stableText(r *kgo.Record) []byte {
	text := append(append(d.text[:0], r.Key...), '\n')
	for _, header := range r.Headers {
		text = append(text, header.Key...)
		if header.Key != "__debezium.context.runId" {
			text = append(append(text, '='), header.Value...)
		}
		text = append(text, '\n')
	}
	text = dropLast(append(text, r.Value...), `"source":{"version":`)
	for _, member := range []string{`,"ts_ms":`, `,"ts_us":`, `,"ts_ns":`} { // The envelope's follow the source's.
		text = dropLast(text, member)
	}
	if d.snapshot {
		text = dropLast(text, `"__source_ts_ms":`)
	}
	d.text = text
	return text
}

// dropLast removes the value after the last occurrence of a member's name, if there is one.
func dropLast(text []byte, member string) []byte {
	start := bytes.LastIndex(text, []byte(member))
	if start < 0 {
		return text
	}
	start += len(member)
	return append(text[:start], text[start+max(bytes.IndexAny(text[start:], ",}"), 0):]...)
}

func (d *digest) compare(theirs *digest) error {
	for i, hash := range d.hashes {
		switch {
		case hash == theirs.hashes[i]:
		case i < min(len(d.sample), len(theirs.sample)):
			return fmt.Errorf("record %d differs. Millrace wrote\n%s\nand Java\n%s", i, d.stableText(d.sample[i]), theirs.stableText(theirs.sample[i]))
		default:
			return fmt.Errorf("record %d differs from Java's", i)
		}
	}
	return nil
}
