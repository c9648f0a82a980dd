package iceberg

import (
	"encoding/json"
	"fmt"
)

// Requirement is a condition of a commit, in the REST catalog's form. Its Type says which other fields count.
type Requirement struct {
	Type            string `json:"type"`
	UUID            string `json:"uuid,omitempty"`
	Ref             string `json:"ref,omitempty"`
	SnapshotID      *int64 `json:"snapshot-id,omitempty"` // If it is nil, Ref must not exist.
	CurrentSchemaID *int   `json:"current-schema-id,omitempty"`
	LastColumnID    *int   `json:"last-assigned-field-id,omitempty"`
	DefaultSpecID   *int   `json:"default-spec-id,omitempty"`
	LastPartitionID *int   `json:"last-assigned-partition-id,omitempty"`
}

// The types of requirement.
const (
	AssertUUID            = "assert-table-uuid"
	AssertRef             = "assert-ref-snapshot-id"
	AssertCurrentSchemaID = "assert-current-schema-id"
	AssertLastColumnID    = "assert-last-assigned-field-id"
	AssertDefaultSpecID   = "assert-default-spec-id"
	AssertLastPartitionID = "assert-last-assigned-partition-id"
)

// MarshalJSON writes a missing snapshot as null, which the protocol asks for.
func (r Requirement) MarshalJSON() ([]byte, error) {
	type plain Requirement
	if r.Type == AssertRef {
		return json.Marshal(map[string]any{"type": r.Type, "ref": r.Ref, "snapshot-id": r.SnapshotID})
	}
	return json.Marshal(plain(r))
}

func (r Requirement) check(m *Metadata) error {
	is := func(want *int, got int) bool { return want != nil && *want == got }
	var holds bool
	switch r.Type {
	case AssertUUID:
		holds = r.UUID == m.UUID
	case AssertRef:
		ref, found := m.Refs[r.Ref]
		holds = found == (r.SnapshotID != nil) && (!found || ref.SnapshotID == *r.SnapshotID)
	case AssertCurrentSchemaID:
		holds = is(r.CurrentSchemaID, m.CurrentSchemaID)
	case AssertLastColumnID:
		holds = is(r.LastColumnID, m.LastColumnID)
	case AssertDefaultSpecID:
		holds = is(r.DefaultSpecID, m.DefaultSpecID)
	case AssertLastPartitionID:
		holds = is(r.LastPartitionID, m.LastPartitionID)
	default:
		return fmt.Errorf("the requirement %q is not supported", r.Type)
	}
	if !holds {
		return fmt.Errorf("%w: the requirement %s does not hold", ErrConflict, r.Type)
	}
	return nil
}

// refUnchanged requires that a branch or tag is where m has it.
func refUnchanged(m *Metadata, name string) Requirement {
	requirement := Requirement{Type: AssertRef, Ref: name}
	if ref, found := m.Refs[name]; found {
		requirement.SnapshotID = &ref.SnapshotID
	}
	return requirement
}
