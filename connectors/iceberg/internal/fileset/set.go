// Package fileset keeps the live data files of an Iceberg table with the positions of their deleted rows.
// It reads and writes such files, and commits changes to them as position delete files or as deletion vectors.
package fileset

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	iceberggo "github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table/dv"

	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// Positions are the numbers of some rows of a file.
type Positions = dv.RoaringPositionBitmap

// Union returns a new set of positions. A nil set is empty.
func Union(sets ...*Positions) *Positions {
	union := dv.NewRoaringPositionBitmap()
	for _, set := range sets {
		union.Or(set)
	}
	return union
}

// File is a data file. A [Set] has one File for a location for as long as that is live, so the pointer identifies it.
type File struct {
	Entry iceberggo.DataFile
	// Partition is the same for the files of one partition of one spec.
	Partition string
	// Sequence is the data sequence number. It is 0 until the file is committed.
	Sequence int64
	// Dead has the rows that commits have deleted. It is replaced, never changed.
	Dead *Positions

	deletes []*deletes
}

func newFile(entry iceberggo.DataFile) *File {
	return &File{Entry: entry, Partition: strconv.Itoa(int(entry.SpecID())) + ":" + iceberg.PartitionKey(entry), Dead: Union()}
}

// deletes is the content of a position delete file or of a vector.
type deletes struct {
	entry iceberggo.DataFile
	// positions is by the location of the data file.
	positions map[string]*Positions
}

// deletesKey tells vectors apart, which may share a file.
type deletesKey struct {
	location string
	offset   int64
}

func keyOf(entry iceberggo.DataFile) deletesKey {
	if offset := entry.ContentOffset(); offset != nil {
		return deletesKey{entry.FilePath(), *offset}
	}
	return deletesKey{location: entry.FilePath()}
}

// Set is the files of a table as of the last [Set.Sync]. It is for one goroutine at a time.
type Set struct {
	Store Store
	// Metadata is what the files are of.
	Metadata *iceberg.Metadata
	// Files are oldest first.
	Files []*File
	// EqualityDeletes is the location of an equality delete file, or "". If there is one, more rows may be dead than the files say.
	EqualityDeletes string

	base *iceberg.Files
	// files and deletes also have what has been committed since the last Sync, so that it need not be read.
	files   map[string]*File
	deletes map[deletesKey]*deletes
	// deleteFileSizes is by location.
	deleteFileSizes map[string]int64
}

// New returns a set that is empty until it is synced.
func New(store Store) *Set { return &Set{Store: store} }

// Sync catches up with the metadata that the table has loaded or committed last. It reads only new delete files.
// After an error the set must be synced again before it is used.
func (s *Set) Sync(ctx context.Context) error {
	base, err := s.Store.Table.Files(ctx)
	if err != nil || base == s.base {
		return err
	}
	next := Set{
		Store: s.Store, Metadata: base.Metadata, base: base,
		files: map[string]*File{}, deletes: map[deletesKey]*deletes{}, deleteFileSizes: map[string]int64{},
	}
	for _, live := range base.Data {
		file := s.files[live.File.FilePath()]
		if file == nil {
			file = newFile(live.File)
		}
		file.Entry, file.Sequence = live.File, live.SequenceNumber
		err = next.addFile(ctx, file, live.Deletes, s.deletes)
		if err != nil {
			return err
		}
	}
	*s = next
	return nil
}

func (s *Set) addFile(ctx context.Context, file *File, entries []iceberggo.DataFile, known map[deletesKey]*deletes) (err error) {
	location := file.Entry.FilePath()
	var applying []*deletes
	var sets []*Positions
	for _, entry := range entries {
		if entry.ContentType() == iceberggo.EntryContentEqDeletes {
			s.EqualityDeletes = max(s.EqualityDeletes, entry.FilePath())
			continue
		}
		key := keyOf(entry)
		d := cmp.Or(s.deletes[key], known[key])
		if d == nil {
			d, err = s.Store.readDeletes(ctx, entry)
			if err != nil {
				return err
			}
		}
		s.deletes[key], s.deleteFileSizes[key.location] = d, entry.FileSizeBytes()
		if positions := d.positions[location]; positions != nil {
			applying, sets = append(applying, d), append(sets, positions)
		}
	}
	if !slices.Equal(applying, file.deletes) {
		file.deletes, file.Dead = applying, Union(sets...)
	}
	s.files[location], s.Files = file, append(s.Files, file)
	return nil
}

// Has reports whether a file is live.
func (s *Set) Has(file *File) bool {
	return s.base.Find(file.Entry.FilePath()) != nil && s.files[file.Entry.FilePath()] == file
}

// DeleteFiles returns how many delete files a scan reads, and their bytes. A file of several vectors counts once.
func (s *Set) DeleteFiles() (count int, size int64) {
	for _, bytes := range s.deleteFileSizes {
		size += bytes
	}
	return len(s.deleteFileSizes), size
}
