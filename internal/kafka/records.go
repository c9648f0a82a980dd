package kafka

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/connect"
)

// Record is one fetched record. Its bytes are never reused.
type Record = kgo.Record

// TimestampOf returns a record's time in milliseconds, or [connect.NoTimestamp].
func TimestampOf(r *Record) int64 { return max(r.Timestamp.UnixMilli(), connect.NoTimestamp) }

// Fetched is a run of one partition's records.
type Fetched struct {
	connect.TopicPartition
	Records []*Record
	// Next is the position after them, past transaction markers, aborted records and compacted offsets.
	Next int64
	// Epoch is the latest leader epoch up to Next.
	Epoch int32
	// End is how far the partition reached at the time.
	End int64
}

// NoEpoch stands for a leader epoch that is not known.
const NoEpoch = -1

// Position is where reading goes on. An offset alone does not identify a record: a topic that is created
// again starts from 0, and an unclean election gives the last offsets to other records.
type Position struct {
	Offset int64
	// Epoch is that of a leader whose log held the records before Offset.
	Epoch int32
	// TopicID is empty before Kafka 2.8.
	TopicID string
}

// Positions holds one position per partition.
type Positions = map[connect.TopicPartition]Position

// Advance returns the position after a run of records.
func (p Position) Advance(fetched Fetched) Position {
	return Position{Offset: fetched.Next, Epoch: max(p.Epoch, fetched.Epoch), TopicID: p.TopicID}
}
