package iceberg

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	iceberggo "github.com/apache/iceberg-go"
)

// Change is what one commit does. Every field is optional.
type Change struct {
	// Base is what the change was worked out from. It is needed in order to remove files or to add deletes.
	// The commit fails with ErrConflict if another has since removed one of the data files concerned, or changed its deletes.
	Base *Files
	// Add has new data files, position delete files and vectors. Deletes may name data files of the same change.
	// A position delete file that names one data file should have that location as both bounds of its column file_path.
	Add []iceberggo.DataFile
	// Remove has the locations of data files. A delete file is removed with the last data file that needs it.
	Remove []string
	// ReplaceDeletes has the locations of data files whose earlier position deletes are all repeated in Add.
	// A vector always replaces the earlier position deletes of its data file.
	ReplaceDeletes []string
	// RemoveDeletes has the locations of position delete files whose positions in live data files are all repeated in Add.
	RemoveDeletes []string
	// Rewrite says that the table's rows stay the same, as in a compaction.
	Rewrite bool

	// Schema becomes the current schema, whatever its ID. Its new fields must have IDs above the LastColumnID of Base's metadata,
	// or of the Table's if there is no Base. The commit fails with ErrConflict if another has since changed the schema.
	Schema           *iceberggo.Schema
	Properties       map[string]string
	RemoveProperties []string
	Summary          map[string]string // It is added to the snapshot's standard summary.
	// Tag names the snapshot before this one, if there is one, and keeps it for TagFor from now.
	Tag    string
	TagFor time.Duration

	// Check sees the metadata that each attempt builds on, and its error ends the commit.
	// No other Change can come between a check and the commit that it allows.
	Check func(*Metadata) error

	schemaBase *Metadata
	snapshotID int64
	sent       []attempt // These attempts may have taken effect, or may yet.
}

// removal is what a change takes out of a snapshot.
type removal struct {
	files     map[fileKey]iceberggo.DataFile
	manifests map[string]bool // These list the files.
}

func (c *Change) touchesFiles() bool {
	return len(c.Remove) > 0 || len(c.ReplaceDeletes) > 0 || len(c.RemoveDeletes) > 0 ||
		slices.ContainsFunc(c.Add, func(file iceberggo.DataFile) bool { return file.ContentType() != iceberggo.EntryContentData })
}

// checkAdded refuses files that the table cannot take. See orphanAge for the reason of the limit on their age.
func (c *Change) checkAdded(m *Metadata, now time.Time) error {
	var locations []string
	for _, file := range c.Add {
		if file.ContentType() == iceberggo.EntryContentPosDeletes && IsVector(file) != (m.FormatVersion >= 3) {
			return fmt.Errorf("%w: %s is not the kind of delete file that format version %d takes", ErrConflict, file.FilePath(), m.FormatVersion)
		}
		locations = append(locations, file.FilePath())
	}
	attached := attachments(maps.All(m.Properties))
	if head := m.Head(); head != nil {
		attached = append(attached, attachments(head.Summary.All())...)
	}
	for _, location := range slices.Concat(attachments(maps.All(c.Properties)), attachments(maps.All(c.Summary))) {
		if !slices.Contains(attached, location) {
			locations = append(locations, location)
		}
	}
	for _, location := range locations {
		if named, ours := namedAt(m, location); ours && now.Sub(named) > commitWindow {
			return fmt.Errorf("%w: %s was begun more than a day before this commit, and may have been removed as an orphan", ErrConflict, location)
		}
	}
	return nil
}

// planRemoval checks the change against the commits since its Base, and says what it takes out of the current files.
func (c *Change) planRemoval(current *Files) (removal, error) {
	if c.Base == nil {
		return removal{}, errors.New("a change that removes files or adds deletes needs a base")
	}
	concerned := slices.Concat(c.Remove, c.ReplaceDeletes)
	removed, replaced := setOf(slices.Concat(c.Remove, c.RemoveDeletes)), setOf(c.ReplaceDeletes)
	added, hasVector := map[string]bool{}, map[string]bool{}
	for _, file := range c.Add {
		added[file.FilePath()] = true
	}
	for _, file := range c.Add {
		if file.ContentType() != iceberggo.EntryContentPosDeletes {
			continue
		}
		deletes := newEntry(file, math.MaxInt64)
		if IsVector(file) {
			if hasVector[deletes.firstPath] {
				return removal{}, fmt.Errorf("the change has two vectors for %s", deletes.firstPath)
			}
			hasVector[deletes.firstPath], replaced[deletes.firstPath] = true, true
		}
		if deletes.firstPath != "" && deletes.firstPath == deletes.lastPath {
			concerned = append(concerned, deletes.firstPath)
			continue
		}
		for _, live := range c.Base.targets(deletes) {
			concerned = append(concerned, live.File.FilePath())
		}
	}
	for _, location := range concerned {
		before, after := c.Base.Find(location), current.Find(location)
		switch {
		case added[location]:
		case before == nil || after == nil:
			return removal{}, fmt.Errorf("%w: it has removed %s", ErrConflict, location)
		case !slices.EqualFunc(before.Deletes, after.Deletes, func(a, b iceberggo.DataFile) bool { return keyOf(a) == keyOf(b) }):
			return removal{}, fmt.Errorf("%w: it has changed the deletes of %s", ErrConflict, location)
		}
	}
	return removalOf(current, removed, replaced), nil
}

// removalOf takes out the removed files, and every delete file that no other data file needs.
func removalOf(current *Files, removed, replaced map[string]bool) removal {
	needed := make(map[iceberggo.DataFile]bool, len(current.Data))
	for _, live := range current.Data {
		location := live.File.FilePath()
		if removed[location] {
			continue
		}
		needed[live.File] = true
		for _, deletes := range live.Deletes {
			if !replaced[location] && !removed[deletes.FilePath()] || deletes.ContentType() == iceberggo.EntryContentEqDeletes {
				needed[deletes] = true
			}
		}
	}
	r := removal{files: map[fileKey]iceberggo.DataFile{}, manifests: map[string]bool{}}
	for manifest, entries := range current.manifests {
		for _, e := range entries {
			if !needed[e.file] {
				r.files[keyOf(e.file)], r.manifests[manifest] = e.file, true
			}
		}
	}
	return r
}

func setOf(locations []string) map[string]bool {
	set := make(map[string]bool, len(locations))
	for _, location := range locations {
		set[location] = true
	}
	return set
}

// schemaUpdates returns what makes the change's schema the current one.
func (c *Change) schemaUpdates(m *Metadata) ([]Requirement, []Update, error) {
	if c.Schema == nil || sameSchema(c.Schema, m.Schema()) {
		return nil, nil, nil
	}
	if m.CurrentSchemaID != c.schemaBase.CurrentSchemaID || m.LastColumnID != c.schemaBase.LastColumnID {
		return nil, nil, fmt.Errorf("%w: it has changed the schema", ErrConflict)
	}
	requirements := []Requirement{{Type: AssertLastColumnID, LastColumnID: &m.LastColumnID}}
	id, exists := m.schemaID(c.Schema)
	if exists {
		return requirements, []Update{{Action: SetCurrentSchema, SchemaID: &id}}, nil
	}
	return requirements, []Update{
		{Action: AddSchema, Schema: StoreSchema(withID(c.Schema, id)), LastColumnID: max(m.LastColumnID, c.Schema.HighestFieldID())},
		{Action: SetCurrentSchema, SchemaID: new(-1)},
	}, nil
}

// snapshotUpdates returns what adds a snapshot to the main branch, with the change's properties and tag.
func (c *Change) snapshotUpdates(m *Metadata, snapshot *Snapshot) []Update {
	main := m.Refs[MainBranch] // It keeps its limits.
	main.Type, main.SnapshotID = "branch", snapshot.ID
	updates := []Update{{Action: AddSnapshot, Snapshot: snapshot}, SetRef(MainBranch, main)}
	if parent := m.Head(); parent != nil && c.Tag != "" {
		// Iceberg counts a tag's age from its snapshot's time.
		age := snapshot.Millis - parent.Millis + c.TagFor.Milliseconds()
		updates = append(updates, SetRef(c.Tag, Ref{Type: "tag", SnapshotID: parent.ID, MaxRefAgeMillis: age}))
	}
	if len(c.RemoveProperties) > 0 {
		updates = append(updates, Update{Action: RemoveProperties, Removals: c.RemoveProperties})
	}
	if len(c.Properties) > 0 {
		updates = append(updates, Update{Action: SetProperties, Properties: c.Properties})
	}
	return updates
}
