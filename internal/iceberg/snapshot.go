package iceberg

import (
	"bytes"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"
	"unique"
)

// Snapshot is the state of a table's files after one commit. It never changes.
type Snapshot struct {
	ID             int64   `json:"snapshot-id"`
	ParentID       *int64  `json:"parent-snapshot-id,omitempty"`
	SequenceNumber int64   `json:"sequence-number"`
	Millis         int64   `json:"timestamp-ms"`
	ManifestList   string  `json:"manifest-list"`
	Summary        Summary `json:"summary,omitzero"`
	SchemaID       *int    `json:"schema-id,omitempty"`
	FirstRowID     *int64  `json:"first-row-id,omitempty"`
	AddedRows      *int64  `json:"added-rows,omitempty"`

	text []byte // The JSON that it was read from, if that has more members.
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Snapshot) UnmarshalJSON(text []byte) error {
	type plain Snapshot
	*s = Snapshot{}
	strict := json.NewDecoder(bytes.NewReader(text))
	strict.DisallowUnknownFields()
	if strict.Decode((*plain)(s)) == nil {
		return nil
	}
	*s = Snapshot{text: slices.Clone(text)}
	return json.Unmarshal(text, (*plain)(s))
}

// MarshalJSON implements json.Marshaler.
func (s *Snapshot) MarshalJSON() ([]byte, error) {
	type plain Snapshot
	if s.text != nil {
		return s.text, nil
	}
	return json.Marshal((*plain)(s))
}

// Ours reports whether a Table made the snapshot, rather than another engine.
func (s *Snapshot) Ours() bool { return s.Summary.Get("engine-name") == engineName }

// Summary is a snapshot's summary. It takes a tenth of a map's memory, which counts when a task has hundreds of tables with 100 snapshots each.
type Summary struct {
	// Each name and each value is followed by summaryEnd. Most snapshots have the same names.
	names  unique.Handle[string]
	values string
}

// summaryEnd is not UTF-8, so no text that JSON holds has it.
const summaryEnd = "\xff"

// NewSummary copies the entries.
func NewSummary(entries map[string]string) Summary {
	var names, values []byte
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		names = append(append(names, strings.ToValidUTF8(name, "\uFFFD")...), summaryEnd...)
		values = append(append(values, strings.ToValidUTF8(entries[name], "\uFFFD")...), summaryEnd...)
	}
	return Summary{unique.Make(string(names)), string(values)}
}

// All gives the names and their values.
func (s Summary) All() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		if s.values == "" {
			return
		}
		var name, value string
		for names, values := s.names.Value(), s.values; names != ""; {
			name, names, _ = strings.Cut(names, summaryEnd)
			value, values, _ = strings.Cut(values, summaryEnd)
			if !yield(name, value) {
				return
			}
		}
	}
}

// Get returns "" if there is no such entry.
func (s Summary) Get(wanted string) string {
	for name, value := range s.All() {
		if name == wanted {
			return value
		}
	}
	return ""
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Summary) UnmarshalJSON(text []byte) error {
	var entries map[string]string
	err := json.Unmarshal(text, &entries)
	if entries != nil {
		*s = NewSummary(entries)
	}
	return err
}

// MarshalJSON implements json.Marshaler.
func (s Summary) MarshalJSON() ([]byte, error) { return json.Marshal(maps.Collect(s.All())) }
