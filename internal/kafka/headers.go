package kafka

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kbin"
)

var errCorruptBatch = errors.New("a batch of records is corrupt")

// dropHeaders takes the headers out of a batch's decompressed records, in place. franz-go allocates for each header,
// and the ones that Debezium gives every record would add a quarter to all that a sink costs.
func dropHeaders(records []byte) ([]byte, error) {
	if len(records) > 0 && records[0] == 0 { // a record's length is never 0, so this is a message set of Kafka 0.10
		return records, nil
	}
	kept := records[:0]
	for all := (kbin.Reader{Src: records}); len(all.Src) > 0; {
		record := all.VarintBytes()
		fields := kbin.Reader{Src: record}
		fields.Int8()        // attributes
		fields.Varlong()     // timestamp
		fields.Varint()      // offset
		fields.VarintBytes() // key
		fields.VarintBytes() // value
		if !fields.Ok() || len(fields.Src) == 0 {
			return nil, errCorruptBatch
		}
		record = record[:len(record)-len(fields.Src)]
		kept = append(append(kbin.AppendVarint(kept, int32(len(record)+1)), record...), 0)
	}
	return kept, nil
}
