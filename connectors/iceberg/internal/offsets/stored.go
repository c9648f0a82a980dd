// Package offsets decides where an Iceberg sink goes on reading Kafka. It does no I/O.
//
// A commit to a table stores the sink's checkpoints in a property, together with the rows before them. The consumer
// group's offsets only follow, and carry a marker. An offset without the marker was set by an operator, or by another
// program, and wins: it starts a new run, in which the checkpoints of earlier runs do not count.
package offsets

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
)

const formatVersion = 1

// Entry says that a table has its rows of a partition up to an offset.
type Entry struct {
	// Offset and Log are a [connect.Checkpoint].
	Offset int64  `json:"offset"`
	Log    string `json:"log,omitempty"`
	// LogID is that of the [connect.Claim].
	LogID string `json:"log-id,omitempty"`
	Run   string `json:"run,omitempty"`
}

// Stored holds one connector's entries in one table.
type Stored map[connect.TopicPartition]Entry

type document struct {
	Version    int             `json:"version"`
	Partitions []documentEntry `json:"partitions"`
}

type documentEntry struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Entry
}

// Property returns the name under which a table's properties, and a snapshot's summary, hold a connector's entries.
func Property(connector string) string { return "millrace.offsets." + connector }

// Read takes a table's properties. The result is never nil.
func Read(properties map[string]string, connector string) (Stored, error) {
	stored := Stored{}
	text, exists := properties[Property(connector)]
	if !exists {
		return stored, nil
	}
	var d document
	err := json.Unmarshal([]byte(text), &d)
	if d.Version > formatVersion {
		return nil, fmt.Errorf("a later release of Millrace wrote the table's property %s; upgrade this worker", Property(connector))
	}
	if err != nil || d.Version != formatVersion {
		return nil, fmt.Errorf("the table's property %s is damaged; remove it, to go on from the consumer group's offsets", Property(connector))
	}
	for _, e := range d.Partitions {
		stored[connect.TopicPartition{Topic: e.Topic, Partition: e.Partition}] = e.Entry
	}
	return stored, nil
}

// Encode returns the value of the [Property].
func (s Stored) Encode() string {
	d := document{Version: formatVersion}
	for _, tp := range slices.SortedFunc(maps.Keys(s), connect.TopicPartition.Compare) {
		d.Partitions = append(d.Partitions, documentEntry{tp.Topic, tp.Partition, s[tp]})
	}
	text, _ := json.Marshal(d) // strings and numbers cannot fail
	return string(text)
}

// Checkpoint answers [connect.CheckpointKeeper] for a partition that feeds only this table.
// If ok is false, leave the partition out of the answer, so that it starts at the group's commit.
func (s Stored) Checkpoint(tp connect.TopicPartition, commit connect.Commit) (_ connect.Checkpoint, ok bool) {
	entry, exists := s[tp]
	if !exists || IsForeign(commit) || !parseMarker(commit).counts(entry) {
		return connect.Checkpoint{}, false
	}
	return connect.Checkpoint{Offset: entry.Offset, Log: entry.Log}, true
}
