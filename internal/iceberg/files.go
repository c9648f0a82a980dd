package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	iceberggo "github.com/apache/iceberg-go"
)

// filePathFieldID is the ID of the column file_path in a position delete file.
const filePathFieldID = 2147483546

// Files are the live files of one snapshot. They never change.
type Files struct {
	Metadata *Metadata
	Snapshot *Snapshot   // It is nil for a table that has none.
	Data     []*LiveFile // They are in the order of their sequence numbers.

	byPath    map[string]*LiveFile
	deletes   []*entry
	manifests map[string][]*entry
}

// LiveFile is a data file with its deletes.
type LiveFile struct {
	File           iceberggo.DataFile // In version 3 it has its FirstRowID, once a commit has given it one.
	SequenceNumber int64
	// Deletes is either one deletion vector or any number of position delete files, which may also name other data files.
	// With them come the equality delete files that another engine may have written.
	Deletes []iceberggo.DataFile

	entry *entry
}

// Find returns nil if no live data file has this location.
func (f *Files) Find(location string) *LiveFile { return f.byPath[location] }

// entry is a live entry of a manifest.
type entry struct {
	file           iceberggo.DataFile
	location       string
	sequenceNumber int64
	partition      string
	// A position delete file or a vector concerns only data files from firstPath to lastPath, if those are known.
	firstPath, lastPath string
}

func newEntry(file iceberggo.DataFile, sequenceNumber int64) *entry {
	e := &entry{file: file, location: file.FilePath(), sequenceNumber: sequenceNumber, partition: PartitionKey(file)}
	if referenced := file.ReferencedDataFile(); referenced != nil {
		e.firstPath, e.lastPath = *referenced, *referenced
	} else if file.ContentType() == iceberggo.EntryContentPosDeletes {
		e.firstPath, e.lastPath = string(file.LowerBoundValues()[filePathFieldID]), string(file.UpperBoundValues()[filePathFieldID])
	}
	return e
}

// PartitionKey is "" for an unpartitioned file. It is the same for an int and the long that it was promoted to.
func PartitionKey(file iceberggo.DataFile) string {
	var key strings.Builder
	partition := file.Partition()
	for _, id := range slices.Sorted(maps.Keys(partition)) {
		value := partition[id]
		if decimal, ok := value.(iceberggo.DecimalLiteral); ok {
			value = iceberggo.Decimal(decimal)
		}
		fmt.Fprintf(&key, "%d/%d/%t%q", file.SpecID(), id, value == nil, fmt.Sprint(value))
	}
	return key.String()
}

// fileKey tells files apart. Several vectors may share one location.
type fileKey struct {
	location string
	offset   int64
}

func keyOf(file iceberggo.DataFile) fileKey {
	key := fileKey{location: file.FilePath()}
	if offset := file.ContentOffset(); offset != nil {
		key.offset = *offset
	}
	return key
}

// IsVector reports whether a delete file is a deletion vector.
func IsVector(file iceberggo.DataFile) bool { return file.FileFormat() == iceberggo.PuffinFile }

// targets returns the data files that a delete file applies to, by the rules of Iceberg's scan planning.
func (f *Files) targets(deletes *entry) []*LiveFile {
	equality := deletes.file.ContentType() == iceberggo.EntryContentEqDeletes
	if !equality && deletes.firstPath != "" && deletes.firstPath == deletes.lastPath {
		live := f.byPath[deletes.firstPath]
		if live == nil || live.SequenceNumber > deletes.sequenceNumber {
			return nil
		}
		return []*LiveFile{live}
	}
	var targets []*LiveFile
	for _, live := range f.Data {
		location, samePartition := live.File.FilePath(), live.entry.partition == deletes.partition
		inBounds := location >= deletes.firstPath && (deletes.lastPath == "" || location <= deletes.lastPath)
		if equality && live.SequenceNumber < deletes.sequenceNumber && (samePartition || deletes.partition == "") ||
			!equality && live.SequenceNumber <= deletes.sequenceNumber && samePartition && inBounds {
			targets = append(targets, live)
		}
	}
	return targets
}

func newFiles(m *Metadata, snapshot *Snapshot, manifests map[string][]*entry) *Files {
	count := 0
	for _, entries := range manifests {
		count += len(entries)
	}
	f := &Files{Metadata: m, Snapshot: snapshot, byPath: make(map[string]*LiveFile, count), manifests: manifests}
	for _, entries := range manifests {
		for _, e := range entries {
			if e.file.ContentType() != iceberggo.EntryContentData {
				f.deletes = append(f.deletes, e)
				continue
			}
			live := &LiveFile{File: e.file, SequenceNumber: e.sequenceNumber, entry: e}
			f.Data = append(f.Data, live)
			f.byPath[e.location] = live
		}
	}
	order := func(a, b *entry) int {
		if a.sequenceNumber != b.sequenceNumber {
			return cmp.Compare(a.sequenceNumber, b.sequenceNumber)
		}
		return strings.Compare(a.location, b.location)
	}
	slices.SortFunc(f.Data, func(a, b *LiveFile) int { return order(a.entry, b.entry) })
	slices.SortFunc(f.deletes, order)
	for _, deletes := range f.deletes {
		for _, live := range f.targets(deletes) {
			live.Deletes = append(live.Deletes, deletes.file)
		}
	}
	for _, live := range f.Data {
		if slices.ContainsFunc(live.Deletes, IsVector) { // A vector holds all the positions that the files before it do.
			live.Deletes = slices.DeleteFunc(live.Deletes, func(file iceberggo.DataFile) bool {
				return file.ContentType() == iceberggo.EntryContentPosDeletes && !IsVector(file)
			})
		}
	}
	return f
}

// fileCache keeps the latest manifest list and the latest Files, so that no manifest is read twice.
type fileCache struct {
	withoutStatistics bool

	mu           sync.Mutex
	listLocation string
	list         []iceberggo.ManifestFile
	latest       *Files
}

func (c *fileCache) manifestList(ctx context.Context, store FileIO, snapshot *Snapshot) ([]iceberggo.ManifestFile, error) {
	if snapshot == nil {
		return nil, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.list == nil || c.listLocation != snapshot.ManifestList {
		list, err := readManifestList(ctx, store, snapshot)
		if err != nil {
			return nil, err
		}
		c.listLocation, c.list = snapshot.ManifestList, list
	}
	return c.list, nil
}

func (c *fileCache) load(ctx context.Context, store FileIO, m *Metadata, snapshot *Snapshot) (*Files, error) {
	list, err := c.manifestList(ctx, store, snapshot)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	var known map[string][]*entry
	if c.latest != nil {
		if c.latest.Metadata == m && c.latest.Snapshot == snapshot {
			return c.latest, nil
		}
		if hasRowIDs(c.latest.Snapshot) == hasRowIDs(snapshot) { // The first commit in version 3 gives row IDs to the old manifests too.
			known = c.latest.manifests
		}
	}
	manifests := make(map[string][]*entry, len(list))
	for _, manifest := range list {
		entries, found := known[manifest.FilePath()]
		if !found {
			entries, err = c.readEntries(ctx, store, manifest)
			if err != nil {
				return nil, err
			}
		}
		manifests[manifest.FilePath()] = entries
	}
	c.latest = newFiles(m, snapshot, manifests)
	return c.latest, nil
}

func hasRowIDs(snapshot *Snapshot) bool { return snapshot != nil && snapshot.FirstRowID != nil }

func (c *fileCache) readEntries(ctx context.Context, store FileIO, manifest iceberggo.ManifestFile) ([]*entry, error) {
	read, err := readManifest(ctx, store, manifest)
	entries := make([]*entry, len(read))
	for i, e := range read {
		file := e.DataFile()
		if c.withoutStatistics && file.ContentType() == iceberggo.EntryContentData {
			file = iceberggo.DataFileWithoutColumnStats(file)
		}
		entries[i] = newEntry(file, e.SequenceNum())
	}
	return entries, err
}
