package connect

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

const (
	// NoPartition lets the producer choose a source record's partition.
	NoPartition int32 = -1
	// NoTimestamp marks a record without a time. The worker gives such a source record the current time.
	NoTimestamp int64 = -1
	// NoOffset marks a Kafka offset that is not known.
	NoOffset int64 = -1
)

// Record is one message between a connector and its converters.
type Record struct {
	Topic     string
	Partition int32
	// Offset is a sink record's offset in its original topic and partition.
	Offset int64
	// Timestamp is in milliseconds since the epoch.
	Timestamp   int64
	KeySchema   *Schema
	Key         Value
	ValueSchema *Schema
	Value       Value
	// Headers may be shared between records, which saves encoding them again.
	// To change them, assign a new slice.
	Headers []Header
}

// Clone returns a copy of r that shares no memory with its batch, and so may be kept. Schemas are shared.
func (r Record) Clone() Record {
	r.Topic = strings.Clone(r.Topic)
	r.Key = r.Key.Clone()
	r.Value = r.Value.Clone()
	r.Headers = slices.Clone(r.Headers)
	for i, header := range r.Headers {
		r.Headers[i] = Header{Key: strings.Clone(header.Key), Schema: header.Schema, Value: header.Value.Clone()}
	}
	return r
}

// Header is one Kafka header before it is encoded.
type Header struct {
	Key    string
	Schema *Schema
	Value  Value
}

// TopicPartition names one Kafka partition.
type TopicPartition struct {
	Topic     string
	Partition int32
}

// String returns Kafka's form, such as orders-3.
func (tp TopicPartition) String() string {
	return tp.Topic + "-" + strconv.Itoa(int(tp.Partition))
}

// Compare orders partitions by topic and then by number.
func (tp TopicPartition) Compare(other TopicPartition) int {
	return cmp.Or(cmp.Compare(tp.Topic, other.Topic), cmp.Compare(tp.Partition, other.Partition))
}
