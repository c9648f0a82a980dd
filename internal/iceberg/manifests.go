package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	iceberggo "github.com/apache/iceberg-go"
)

const (
	// manifestEntries is the most files that a manifest of ours lists. To remove one of them, a commit writes all the others again.
	manifestEntries = 1000
	// tinyManifest is the most files that a manifest may list and still be merged by every commit.
	tinyManifest = 8
)

func readManifestList(ctx context.Context, store FileIO, snapshot *Snapshot) ([]iceberggo.ManifestFile, error) {
	if snapshot.ManifestList == "" {
		return nil, fmt.Errorf("the snapshot %d has no manifest list: commit to the table with another engine, and expire that snapshot", snapshot.ID)
	}
	content, err := store.Read(ctx, snapshot.ManifestList, 0, -1)
	if err != nil {
		return nil, err
	}
	list, err := iceberggo.ReadManifestList(bytes.NewReader(content))
	if err != nil {
		return nil, fmt.Errorf("cannot read the manifest list %s: %w", snapshot.ManifestList, err)
	}
	return list, nil
}

// readManifest returns a manifest's live entries.
func readManifest(ctx context.Context, store FileIO, manifest iceberggo.ManifestFile) ([]iceberggo.ManifestEntry, error) {
	if liveCount(manifest) == 0 {
		return nil, nil
	}
	content, err := store.Read(ctx, manifest.FilePath(), 0, -1)
	if err != nil {
		return nil, err
	}
	entries, err := iceberggo.ReadManifest(manifest, bytes.NewReader(content), true)
	if err != nil {
		return nil, fmt.Errorf("cannot read the manifest %s: %w", manifest.FilePath(), err)
	}
	return entries, nil
}

// liveCount returns how many live files a manifest lists. One from version 1 may not say, and counts as full.
func liveCount(manifest iceberggo.ManifestFile) int {
	if manifest.AddedDataFiles() < 0 || manifest.ExistingDataFiles() < 0 {
		return manifestEntries
	}
	return int(manifest.AddedDataFiles() + manifest.ExistingDataFiles())
}

// manifestKind is what all the files of one manifest have in common.
type manifestKind struct {
	content iceberggo.ManifestContent
	specID  int32
}

func kindOfFile(file iceberggo.DataFile) manifestKind {
	if file.ContentType() == iceberggo.EntryContentData {
		return manifestKind{iceberggo.ManifestContentData, file.SpecID()}
	}
	return manifestKind{iceberggo.ManifestContentDeletes, file.SpecID()}
}

// manifestGroup is what a commit does to the manifests of one kind.
type manifestGroup struct {
	added     []iceberggo.DataFile
	rewritten []iceberggo.ManifestFile
	kept      []iceberggo.ManifestFile
}

// absorbSmall moves to rewritten each manifest that is no larger than what the commit writes anyway. So a file's manifest
// doubles in size whenever it is merged, and a table has only a few manifests that are not at least half full.
func (g *manifestGroup) absorbSmall() {
	total := len(g.added)
	for _, manifest := range g.rewritten {
		total += liveCount(manifest)
	}
	slices.SortStableFunc(g.kept, func(a, b iceberggo.ManifestFile) int { return cmp.Compare(liveCount(a), liveCount(b)) })
	for total > 0 && len(g.kept) > 0 {
		count := liveCount(g.kept[0])
		if count > max(2*total, tinyManifest) || count >= manifestEntries/2 {
			return
		}
		g.rewritten, g.kept = append(g.rewritten, g.kept[0]), g.kept[1:]
		total += count
	}
}

// snapshotWriter writes the manifests and the manifest list of one snapshot.
type snapshotWriter struct {
	table    *Table
	metadata *Metadata // It has the snapshot's schema.
	snapshot *Snapshot
	written  []string
}

// write sets the snapshot's manifest list and row IDs.
func (w *snapshotWriter) write(ctx context.Context, parent []iceberggo.ManifestFile, added []iceberggo.DataFile, removal removal) error {
	groups := map[manifestKind]*manifestGroup{}
	var kinds []manifestKind
	group := func(kind manifestKind) *manifestGroup {
		if groups[kind] == nil {
			groups[kind], kinds = &manifestGroup{}, append(kinds, kind)
		}
		return groups[kind]
	}
	for _, file := range added {
		g := group(kindOfFile(file))
		g.added = append(g.added, file)
	}
	for _, manifest := range parent {
		g := group(manifestKind{manifest.ManifestContent(), manifest.PartitionSpecID()})
		if removal.manifests[manifest.FilePath()] {
			g.rewritten = append(g.rewritten, manifest)
		} else if liveCount(manifest) > 0 {
			g.kept = append(g.kept, manifest)
		}
	}
	var list []iceberggo.ManifestFile
	for _, kind := range kinds {
		if w.metadata.Properties.GetBool("commit.manifest-merge.enabled", true) {
			groups[kind].absorbSmall()
		}
		manifests, err := w.writeGroup(ctx, kind, groups[kind], removal)
		if err != nil {
			return err
		}
		list = slices.Concat(list, manifests, groups[kind].kept)
	}
	return w.writeList(ctx, list)
}

func (w *snapshotWriter) writeGroup(ctx context.Context, kind manifestKind, g *manifestGroup, removal removal) ([]iceberggo.ManifestFile, error) {
	var entries []iceberggo.ManifestEntry
	for _, file := range g.added {
		entries = append(entries, iceberggo.NewManifestEntry(iceberggo.EntryStatusADDED, &w.snapshot.ID, nil, nil, file))
	}
	var manifests []iceberggo.ManifestFile
	for unread := g.rewritten; len(entries) > 0 || len(unread) > 0; {
		if len(entries) < manifestEntries && len(unread) > 0 {
			more, err := readManifest(ctx, w.table.IO(), unread[0])
			if err != nil {
				return nil, err
			}
			entries, unread = append(entries, more...), unread[1:]
			continue
		}
		count := min(len(entries), manifestEntries)
		manifest, err := w.writeManifest(ctx, kind, entries[:count], removal)
		if err != nil {
			return nil, err
		}
		manifests, entries = append(manifests, manifest), entries[count:]
	}
	return manifests, nil
}

func (w *snapshotWriter) writeManifest(ctx context.Context, kind manifestKind, entries []iceberggo.ManifestEntry, removal removal) (iceberggo.ManifestFile, error) {
	spec, schema, err := manifestSpec(w.metadata, int(kind.specID))
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	writer, err := iceberggo.NewManifestWriter(w.metadata.FormatVersion, &content, spec, schema, w.snapshot.ID, iceberggo.WithManifestWriterContent(kind.content))
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		switch {
		case e.SnapshotID() == w.snapshot.ID:
			err = writer.Add(e)
		case removal.files[keyOf(e.DataFile())] != nil:
			err = writer.Delete(e)
		default:
			err = writer.Existing(e)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot list %s in a manifest: %w", e.DataFile().FilePath(), err)
		}
	}
	err = writer.Close()
	if err != nil {
		return nil, err
	}
	location, err := w.store(ctx, content.Bytes())
	if err != nil {
		return nil, err
	}
	return writer.ToManifestFile(location, int64(content.Len()))
}

func (w *snapshotWriter) writeList(ctx context.Context, list []iceberggo.ManifestFile) error {
	var content bytes.Buffer
	var writer *iceberggo.ManifestListWriter
	var err error
	s := w.snapshot
	if w.metadata.FormatVersion >= 3 {
		s.FirstRowID = w.metadata.NextRowID
		writer, err = iceberggo.NewManifestListWriterV3(&content, s.ID, s.SequenceNumber, *s.FirstRowID, s.ParentID)
	} else {
		writer, err = iceberggo.NewManifestListWriterV2(&content, s.ID, s.SequenceNumber, s.ParentID)
	}
	if err != nil {
		return err
	}
	err = cmp.Or(writer.AddManifests(list), writer.Close())
	if err != nil {
		return err
	}
	if s.FirstRowID != nil {
		s.AddedRows = new(*writer.NextRowID() - *s.FirstRowID)
	}
	s.ManifestList, err = w.store(ctx, content.Bytes())
	return err
}

func (w *snapshotWriter) store(ctx context.Context, content []byte) (string, error) {
	location := w.table.NewMetadataLocation("avro")
	w.written = append(w.written, location)
	return location, WriteBytes(ctx, w.table.IO(), location, content)
}

var avroName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// manifestSpec returns a spec with names that Avro accepts, and the latest schema that has its columns.
// Under a schema that has dropped one, iceberg-go would write null for the files' partition values.
func manifestSpec(m *Metadata, id int) (iceberggo.PartitionSpec, *iceberggo.Schema, error) {
	spec, err := m.SpecByID(id)
	if err != nil {
		return spec, nil, err
	}
	var fields []iceberggo.PartitionField
	for _, field := range spec.Fields() {
		if !avroName.MatchString(field.Name) {
			field.Name = fmt.Sprintf("_field_%d", field.FieldID) // Readers go by the ID.
		}
		fields = append(fields, field)
	}
	hasColumns := func(schema *iceberggo.Schema) bool {
		return !slices.ContainsFunc(fields, func(field iceberggo.PartitionField) bool {
			_, found := schema.FindTypeByID(field.SourceID())
			return !found
		})
	}
	schema := m.Schema()
	for _, stored := range slices.Backward(m.Schemas) {
		if hasColumns(schema) {
			break
		}
		schema, err = stored.parsed()
		if err != nil {
			return spec, nil, err
		}
	}
	return iceberggo.NewPartitionSpecID(id, fields...), schema, nil
}
