// Package capture holds what one worker wrote for one case, and masks, stores and compares it.
package capture

import (
	"bytes"
	"slices"
	"strings"
)

// Two things that are not topics are compared as if they were.
const (
	OffsetTopic = "offset"
	TaskTopic   = "task"
)

// Record is a Kafka record without its offset and timestamp. A nil key or value differs from an empty one.
type Record struct {
	Topic      string
	Partition  int32
	Key, Value []byte
	Headers    []Header
}

// Header is one of a record's headers.
type Header struct {
	Key   string
	Value []byte
}

// Contains reports whether text occurs in the key or the value.
func (r Record) Contains(text string) bool {
	return bytes.Contains(r.Key, []byte(text)) || bytes.Contains(r.Value, []byte(text))
}

// Equal reports whether two records have the same bytes in the same place.
func (r Record) Equal(other Record) bool {
	return r.Topic == other.Topic && r.Partition == other.Partition &&
		sameBytes(r.Key, other.Key) && sameBytes(r.Value, other.Value) &&
		slices.EqualFunc(r.Headers, other.Headers, func(a, b Header) bool {
			return a.Key == b.Key && sameBytes(a.Value, b.Value)
		})
}

func sameBytes(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

// Without returns the records of all other topics.
func Without(records []Record, topic string) []Record {
	return slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return r.Topic == topic })
}

// WithoutOwnHistory leaves out the epochs and gaps that Millrace keeps in the schema history.
// They name another server, so Java skips them, as the handover test shows.
func WithoutOwnHistory(records []Record) []Record {
	return slices.DeleteFunc(slices.Clone(records), func(r Record) bool {
		isOwn := func(kind string) bool {
			return bytes.HasPrefix(r.Value, []byte(`{"source":{"server":"millrace-`+kind+":"))
		}
		return strings.HasPrefix(r.Topic, "history.") && (isOwn("order") || isOwn("gap"))
	})
}
