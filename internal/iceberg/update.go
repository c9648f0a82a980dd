package iceberg

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	iceberggo "github.com/apache/iceberg-go"
)

// Update is one step of a commit, in the REST catalog's form. Its Action says which other fields count.
type Update struct {
	Action        string                   `json:"action"`
	FormatVersion int                      `json:"format-version,omitempty"`
	Schema        *StoredSchema            `json:"schema,omitempty"`
	LastColumnID  int                      `json:"last-column-id,omitempty"`
	SchemaID      *int                     `json:"schema-id,omitempty"` // -1 is the schema that was just added.
	Spec          *iceberggo.PartitionSpec `json:"spec,omitempty"`
	SpecID        *int                     `json:"spec-id,omitempty"` // -1 is the spec that was just added.
	Snapshot      *Snapshot                `json:"snapshot,omitempty"`
	SnapshotIDs   []int64                  `json:"snapshot-ids,omitempty"`
	Properties    map[string]string        `json:"updates,omitempty"`
	Removals      []string                 `json:"removals,omitempty"`

	RefName              string `json:"ref-name,omitempty"`
	RefType              string `json:"type,omitempty"`
	SnapshotID           *int64 `json:"snapshot-id,omitempty"`
	MaxRefAgeMillis      int64  `json:"max-ref-age-ms,omitempty"`
	MaxSnapshotAgeMillis int64  `json:"max-snapshot-age-ms,omitempty"`
	MinSnapshotsToKeep   int    `json:"min-snapshots-to-keep,omitempty"`
}

// The actions of updates.
const (
	UpgradeFormatVersion = "upgrade-format-version"
	AddSchema            = "add-schema"
	SetCurrentSchema     = "set-current-schema"
	AddSpec              = "add-spec"
	SetDefaultSpec       = "set-default-spec"
	AddSnapshot          = "add-snapshot"
	RemoveSnapshots      = "remove-snapshots"
	SetSnapshotRef       = "set-snapshot-ref"
	RemoveSnapshotRef    = "remove-snapshot-ref"
	SetProperties        = "set-properties"
	RemoveProperties     = "remove-properties"
)

// SetRef returns the update that sets a branch or tag.
func SetRef(name string, ref Ref) Update {
	return Update{
		Action: SetSnapshotRef, RefName: name, RefType: ref.Type, SnapshotID: &ref.SnapshotID,
		MaxRefAgeMillis: ref.MaxRefAgeMillis, MaxSnapshotAgeMillis: ref.MaxSnapshotAgeMillis, MinSnapshotsToKeep: ref.MinSnapshotsToKeep,
	}
}

// Apply returns the metadata that a commit makes of base, as a REST catalog would. It does no I/O.
// The result has no File yet, and base's File is in its metadata log.
func Apply(base *Metadata, requirements []Requirement, updates []Update, now time.Time) (*Metadata, error) {
	for _, requirement := range requirements {
		err := requirement.check(base)
		if err != nil {
			return nil, err
		}
	}
	next := *base
	next.File = ""
	next.LastUpdatedMillis = max(now.UnixMilli(), base.LastUpdatedMillis)
	next.Schemas, next.Specs = slices.Clone(base.Schemas), slices.Clone(base.Specs)
	next.Snapshots, next.SnapshotLog = slices.Clone(base.Snapshots), slices.Clone(base.SnapshotLog)
	next.Properties, next.Refs, next.otherMembers = maps.Clone(base.Properties), maps.Clone(base.Refs), maps.Clone(base.otherMembers)
	b := builder{m: &next, addedSchemaID: -1, addedSpecID: -1, removed: map[int64]bool{}}
	for _, update := range updates {
		err := b.apply(update)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", update.Action, err)
		}
	}
	b.dropRemovedSnapshots()
	if base.File != "" {
		next.MetadataLog = append(slices.Clip(base.MetadataLog), MetadataLogEntry{File: base.File, Millis: base.LastUpdatedMillis})
		limit := max(1, next.Properties.GetInt("write.metadata.previous-versions-max", 100))
		next.MetadataLog = next.MetadataLog[max(0, len(next.MetadataLog)-limit):]
	}
	next.CurrentSnapshotID = nil
	if head, found := next.Refs[MainBranch]; found {
		next.CurrentSnapshotID = &head.SnapshotID
	}
	err := next.validate()
	if err != nil {
		return nil, err
	}
	return &next, nil
}

// builder applies updates to a copy of a table's metadata.
type builder struct {
	m                          *Metadata
	addedSchemaID, addedSpecID int
	addedSnapshot              *Snapshot
	removed                    map[int64]bool
}

func (b *builder) apply(u Update) error {
	m := b.m
	orAdded := func(id, added int) int {
		if id == -1 {
			return added
		}
		return id
	}
	switch {
	case u.Action == UpgradeFormatVersion && u.FormatVersion == m.FormatVersion:
	case u.Action == UpgradeFormatVersion && u.FormatVersion == 3:
		m.FormatVersion, m.NextRowID = 3, new(int64)
	case u.Action == AddSchema && u.Schema != nil:
		return b.addSchema(u)
	case u.Action == SetCurrentSchema && u.SchemaID != nil:
		m.CurrentSchemaID = orAdded(*u.SchemaID, b.addedSchemaID)
	case u.Action == AddSpec && u.Spec != nil:
		b.addSpec(u.Spec)
	case u.Action == SetDefaultSpec && u.SpecID != nil:
		m.DefaultSpecID = orAdded(*u.SpecID, b.addedSpecID)
	case u.Action == AddSnapshot && u.Snapshot != nil:
		return b.addSnapshot(u.Snapshot)
	case u.Action == RemoveSnapshots:
		for _, id := range u.SnapshotIDs {
			b.removed[id] = true
		}
	case u.Action == SetSnapshotRef && u.SnapshotID != nil && (u.RefType == "branch" || u.RefType == "tag"):
		b.setRef(u)
	case u.Action == RemoveSnapshotRef:
		delete(m.Refs, u.RefName)
	case u.Action == SetProperties:
		maps.Copy(m.Properties, u.Properties)
	case u.Action == RemoveProperties:
		for _, name := range u.Removals {
			delete(m.Properties, name)
		}
	default:
		return errors.New("the update is not supported, or lacks a member")
	}
	return nil
}

func (b *builder) addSchema(u Update) error {
	schema, err := u.Schema.parsed()
	if err != nil {
		return err
	}
	id, exists := b.m.schemaID(schema)
	if !exists {
		b.m.Schemas = append(b.m.Schemas, StoreSchema(withID(schema, id)))
	}
	b.addedSchemaID = id
	b.m.LastColumnID = max(b.m.LastColumnID, u.LastColumnID, schema.HighestFieldID())
	return nil
}

func (b *builder) addSpec(spec *iceberggo.PartitionSpec) {
	b.addedSpecID = 0
	for _, other := range b.m.Specs {
		if other.CompatibleWith(spec) {
			b.addedSpecID = other.ID()
			return
		}
		b.addedSpecID = max(b.addedSpecID, other.ID()+1)
	}
	var fields []iceberggo.PartitionField
	for _, field := range spec.Fields() {
		fields = append(fields, field)
	}
	b.m.Specs = append(b.m.Specs, iceberggo.NewPartitionSpecID(b.addedSpecID, fields...))
	b.m.LastPartitionID = max(b.m.LastPartitionID, spec.LastAssignedFieldID())
}

func (b *builder) addSnapshot(snapshot *Snapshot) error {
	m := b.m
	if snapshot.SequenceNumber <= m.LastSequenceNumber || m.Snapshot(snapshot.ID) != nil {
		return fmt.Errorf("%w: the snapshot's ID or sequence number is taken", ErrConflict)
	}
	if m.FormatVersion >= 3 {
		if snapshot.FirstRowID == nil || snapshot.AddedRows == nil || *snapshot.FirstRowID < *m.NextRowID {
			return fmt.Errorf("%w: the snapshot's row IDs are missing or taken", ErrConflict)
		}
		m.NextRowID = new(*snapshot.FirstRowID + *snapshot.AddedRows)
	}
	m.LastSequenceNumber = snapshot.SequenceNumber
	m.LastUpdatedMillis = max(m.LastUpdatedMillis, snapshot.Millis)
	m.Snapshots = append(m.Snapshots, snapshot)
	b.addedSnapshot = snapshot
	return nil
}

func (b *builder) setRef(u Update) {
	m := b.m
	if u.RefName == MainBranch && m.HeadID() != *u.SnapshotID {
		entry := SnapshotLogEntry{SnapshotID: *u.SnapshotID, Millis: m.LastUpdatedMillis}
		if b.addedSnapshot != nil && b.addedSnapshot.ID == entry.SnapshotID {
			entry.Millis = b.addedSnapshot.Millis
		}
		if len(m.SnapshotLog) > 0 { // Java refuses a log that is out of order.
			entry.Millis = max(entry.Millis, m.SnapshotLog[len(m.SnapshotLog)-1].Millis)
		}
		m.SnapshotLog = append(m.SnapshotLog, entry)
	}
	m.Refs[u.RefName] = Ref{
		SnapshotID: *u.SnapshotID, Type: u.RefType,
		MaxRefAgeMillis: u.MaxRefAgeMillis, MaxSnapshotAgeMillis: u.MaxSnapshotAgeMillis, MinSnapshotsToKeep: u.MinSnapshotsToKeep,
	}
}

func (b *builder) dropRemovedSnapshots() {
	m := b.m
	if len(b.removed) == 0 {
		return
	}
	m.Snapshots = slices.DeleteFunc(m.Snapshots, func(s *Snapshot) bool { return b.removed[s.ID] })
	maps.DeleteFunc(m.Refs, func(_ string, ref Ref) bool { return b.removed[ref.SnapshotID] })
	// The log must have no hole, or a query of a time in the hole would get the snapshot before it.
	for i, entry := range slices.Backward(m.SnapshotLog) {
		if b.removed[entry.SnapshotID] {
			m.SnapshotLog = m.SnapshotLog[i+1:]
			break
		}
	}
	for _, member := range []string{"statistics", "partition-statistics"} {
		var files []json.RawMessage
		err := json.Unmarshal(m.otherMembers[member], &files)
		if err != nil {
			continue
		}
		m.otherMembers[member], _ = json.Marshal(slices.DeleteFunc(files, func(text json.RawMessage) bool {
			var file Ref // Only for its snapshot-id.
			return json.Unmarshal(text, &file) == nil && b.removed[file.SnapshotID]
		}))
	}
}
