package iceberg

import (
	"encoding/json"
	"slices"
)

// Snapshot is the state of a table's files after one commit. It never changes.
type Snapshot struct {
	ID             int64             `json:"snapshot-id"`
	ParentID       *int64            `json:"parent-snapshot-id,omitempty"`
	SequenceNumber int64             `json:"sequence-number"`
	Millis         int64             `json:"timestamp-ms"`
	ManifestList   string            `json:"manifest-list"`
	Summary        map[string]string `json:"summary"`
	SchemaID       *int              `json:"schema-id,omitempty"`
	FirstRowID     *int64            `json:"first-row-id,omitempty"`
	AddedRows      *int64            `json:"added-rows,omitempty"`

	text []byte // The JSON that it was read from, which may have more members.
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Snapshot) UnmarshalJSON(text []byte) error {
	type plain Snapshot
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
func (s *Snapshot) Ours() bool { return s.Summary["engine-name"] == engineName }
