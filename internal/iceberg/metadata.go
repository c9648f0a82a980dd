package iceberg

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	iceberggo "github.com/apache/iceberg-go"
	"github.com/google/uuid"
)

// MainBranch is the branch that readers see by default, and the only one that a Table commits to.
const MainBranch = "main"

// Metadata is one version of a table's metadata. It never changes: Apply makes a new one.
// Its JSON keeps the members that this package does not know.
type Metadata struct {
	// File is the location of the metadata file, if there is one. The catalog sets it.
	File string `json:"-"`

	FormatVersion      int                       `json:"format-version"`
	UUID               string                    `json:"table-uuid"`
	Location           string                    `json:"location"`
	LastSequenceNumber int64                     `json:"last-sequence-number"`
	LastUpdatedMillis  int64                     `json:"last-updated-ms"`
	LastColumnID       int                       `json:"last-column-id"`
	CurrentSchemaID    int                       `json:"current-schema-id"`
	Schemas            []*StoredSchema           `json:"schemas"`
	DefaultSpecID      int                       `json:"default-spec-id"`
	Specs              []iceberggo.PartitionSpec `json:"partition-specs"`
	LastPartitionID    int                       `json:"last-partition-id"`
	Properties         iceberggo.Properties      `json:"properties"`
	CurrentSnapshotID  *int64                    `json:"current-snapshot-id,omitempty"`
	NextRowID          *int64                    `json:"next-row-id,omitempty"`
	Refs               map[string]Ref            `json:"refs"`
	Snapshots          []*Snapshot               `json:"snapshots,omitempty"`
	SnapshotLog        []SnapshotLogEntry        `json:"snapshot-log,omitempty"`
	MetadataLog        []MetadataLogEntry        `json:"metadata-log,omitempty"`

	otherMembers map[string]json.RawMessage
}

// knownMembers are the members of the JSON that Metadata has fields for.
var knownMembers = strings.Fields(`format-version table-uuid location last-sequence-number last-updated-ms last-column-id
	current-schema-id schemas default-spec-id partition-specs last-partition-id properties current-snapshot-id next-row-id
	refs snapshots snapshot-log metadata-log`)

// Ref is a branch or a tag. Its limits are 0 where the table's properties apply.
type Ref struct {
	SnapshotID           int64  `json:"snapshot-id"`
	Type                 string `json:"type"` // "branch" or "tag"
	MaxRefAgeMillis      int64  `json:"max-ref-age-ms,omitempty"`
	MaxSnapshotAgeMillis int64  `json:"max-snapshot-age-ms,omitempty"`
	MinSnapshotsToKeep   int    `json:"min-snapshots-to-keep,omitempty"`
}

// SnapshotLogEntry says when a snapshot became the current one.
type SnapshotLogEntry struct {
	SnapshotID int64 `json:"snapshot-id"`
	Millis     int64 `json:"timestamp-ms"`
}

// MetadataLogEntry names an earlier metadata file.
type MetadataLogEntry struct {
	File   string `json:"metadata-file"`
	Millis int64  `json:"timestamp-ms"`
}

// NewMetadata returns the metadata of a new table, for a catalog that does not make its own. The definition must have a location.
func NewMetadata(definition Definition, now time.Time) (*Metadata, error) {
	properties := iceberggo.Properties{}
	maps.Copy(properties, definition.Properties)
	delete(properties, "format-version")
	version := cmp.Or(strings.TrimSpace(definition.Properties["format-version"]), "2")
	if version != "2" && version != "3" {
		return nil, fmt.Errorf("the table property format-version is %q: set it to 2 or 3", version)
	}
	schema, err := iceberggo.AssignFreshSchemaIDs(definition.Schema, nil)
	if err != nil {
		return nil, err
	}
	var fields []iceberggo.PartitionField
	for i, field := range definition.Spec.Fields() {
		name, _ := definition.Schema.FindColumnName(field.SourceID())
		source, found := schema.FindFieldByName(name)
		if !found {
			return nil, fmt.Errorf("the partition field %s has no column in the schema", field.Name)
		}
		field.SourceIDs, field.FieldID = []int{source.ID}, iceberggo.PartitionDataIDStart+i
		fields = append(fields, field)
	}
	m := &Metadata{
		FormatVersion: 2, UUID: uuid.NewString(), Location: strings.TrimRight(definition.Location, "/"),
		LastUpdatedMillis: now.UnixMilli(), LastColumnID: schema.HighestFieldID(), Schemas: []*StoredSchema{StoreSchema(schema)},
		Specs: []iceberggo.PartitionSpec{iceberggo.NewPartitionSpec(fields...)}, LastPartitionID: iceberggo.PartitionDataIDStart + len(fields) - 1,
		Properties: properties, Refs: map[string]Ref{},
		otherMembers: map[string]json.RawMessage{"default-sort-order-id": []byte("0"), "sort-orders": []byte(`[{"order-id":0,"fields":[]}]`)},
	}
	if version == "3" {
		m.FormatVersion, m.NextRowID = 3, new(int64)
	}
	return m, nil
}

// UnmarshalJSON refuses a table that this package cannot write to.
func (m *Metadata) UnmarshalJSON(text []byte) error {
	type plain Metadata
	var members map[string]json.RawMessage
	err := json.Unmarshal(text, &members)
	if err != nil {
		return err
	}
	switch version := string(members["format-version"]); version {
	case "2", "3":
	case "1":
		return fmt.Errorf("the table has format version 1: set its property format-version to 2, which rewrites no data")
	default:
		return fmt.Errorf("the table has format version %q, and Millrace knows only 2 and 3: use another table", version)
	}
	*m = Metadata{otherMembers: members}
	err = json.Unmarshal(text, (*plain)(m))
	if err != nil {
		return err
	}
	for _, name := range knownMembers {
		delete(members, name)
	}
	m.fillDefaults()
	return m.validate()
}

func (m *Metadata) fillDefaults() {
	if m.Properties == nil {
		m.Properties = iceberggo.Properties{}
	}
	if m.Refs == nil {
		m.Refs = map[string]Ref{}
	}
	if m.CurrentSnapshotID != nil && *m.CurrentSnapshotID == -1 {
		m.CurrentSnapshotID = nil
	}
	if _, found := m.Refs[MainBranch]; !found && m.CurrentSnapshotID != nil {
		m.Refs[MainBranch] = Ref{SnapshotID: *m.CurrentSnapshotID, Type: "branch"}
	}
}

// validate makes sure that Schema, Spec and Head find what they look for.
func (m *Metadata) validate() error {
	if slices.Contains(m.Schemas, nil) || slices.Contains(m.Snapshots, nil) {
		return fmt.Errorf("the table's metadata has a null schema or snapshot")
	}
	_, err := m.SchemaByID(m.CurrentSchemaID)
	if err != nil {
		return err
	}
	_, err = m.SpecByID(m.DefaultSpecID)
	if err != nil {
		return err
	}
	for name, ref := range m.Refs {
		if m.Snapshot(ref.SnapshotID) == nil {
			return fmt.Errorf("the table's %s %s points to the snapshot %d, which it does not have", ref.Type, name, ref.SnapshotID)
		}
	}
	if m.FormatVersion >= 3 && m.NextRowID == nil {
		return fmt.Errorf("the table has format version 3, but its metadata has no next-row-id")
	}
	return nil
}

// MarshalJSON implements json.Marshaler.
func (m *Metadata) MarshalJSON() ([]byte, error) {
	type plain Metadata
	stored := plain(*m)
	if stored.CurrentSnapshotID == nil && m.FormatVersion < 3 {
		stored.CurrentSnapshotID = new(int64(-1)) // Older Java readers need it.
	}
	known, err := json.Marshal(&stored)
	if err != nil || len(m.otherMembers) == 0 {
		return known, err
	}
	others, err := json.Marshal(m.otherMembers)
	if err != nil {
		return nil, err
	}
	return slices.Concat(known[:len(known)-1], []byte(","), others[1:]), nil
}

// Schema returns the current schema. Two versions of the metadata have the same schema if its ID is the same.
func (m *Metadata) Schema() *iceberggo.Schema {
	schema, _ := m.SchemaByID(m.CurrentSchemaID)
	return schema
}

// SchemaByID returns one of the table's schemas.
func (m *Metadata) SchemaByID(id int) (*iceberggo.Schema, error) {
	for _, stored := range m.Schemas {
		if stored.id == id {
			return stored.parsed()
		}
	}
	return nil, fmt.Errorf("the table has no schema %d", id)
}

// Spec returns the partition spec for new files.
func (m *Metadata) Spec() iceberggo.PartitionSpec {
	spec, _ := m.SpecByID(m.DefaultSpecID)
	return spec
}

// SpecByID returns one of the table's partition specs.
func (m *Metadata) SpecByID(id int) (iceberggo.PartitionSpec, error) {
	for _, spec := range m.Specs {
		if spec.ID() == id {
			return spec, nil
		}
	}
	return iceberggo.PartitionSpec{}, fmt.Errorf("the table has no partition spec %d", id)
}

// Snapshot returns nil if the table has no such snapshot.
func (m *Metadata) Snapshot(id int64) *Snapshot {
	for _, snapshot := range slices.Backward(m.Snapshots) {
		if snapshot.ID == id {
			return snapshot
		}
	}
	return nil
}

// Head returns the main branch's latest snapshot, or nil for a table that has none.
func (m *Metadata) Head() *Snapshot {
	ref, found := m.Refs[MainBranch]
	if !found {
		return nil
	}
	return m.Snapshot(ref.SnapshotID)
}

// HeadID returns the ID of Head, or -1.
func (m *Metadata) HeadID() int64 {
	if ref, found := m.Refs[MainBranch]; found {
		return ref.SnapshotID
	}
	return -1
}

// Ancestors yields a snapshot, its parent, and so on for as long as the table has them.
func (m *Metadata) Ancestors(id int64) iter.Seq[*Snapshot] {
	return func(yield func(*Snapshot) bool) {
		unvisited := m.snapshotsByID()
		for snapshot := unvisited[id]; snapshot != nil; snapshot = unvisited[*snapshot.ParentID] {
			delete(unvisited, snapshot.ID)
			if !yield(snapshot) || snapshot.ParentID == nil {
				return
			}
		}
	}
}

func (m *Metadata) snapshotsByID() map[int64]*Snapshot {
	byID := make(map[int64]*Snapshot, len(m.Snapshots))
	for _, snapshot := range m.Snapshots {
		byID[snapshot.ID] = snapshot
	}
	return byID
}
