package fileset

import (
	"cmp"
	"context"
	"maps"
	"slices"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

const (
	// MaxDeleteFiles is how many delete files a table without partitions has at most.
	MaxDeleteFiles = 3
	// A new delete file takes over an older one that has up to absorbRatio times its positions, or up to fewPositions.
	absorbRatio, fewPositions = 4, 16 << 10
)

// writeDeletes adds the edit's deletes in the kept files to change. The new delete files take over
// small earlier ones, so a table has few of them although a commit does not write all deletes again.
func (s *Set) writeDeletes(ctx context.Context, edit *Edit, kept []*File, change *iceberg.Change) (written []*deletes, err error) {
	if s.Metadata.FormatVersion >= 3 {
		written, err = s.writeVectors(ctx, edit, kept)
	} else {
		written, change.RemoveDeletes, err = s.writePositions(ctx, edit, kept)
	}
	for _, d := range written {
		change.Add = append(change.Add, d.entry)
	}
	inUse := countPositions(kept)
	for location := range s.deleteFileSizes {
		if inUse[location] == 0 {
			change.RemoveDeletes = append(change.RemoveDeletes, location)
		}
	}
	return written, err
}

// countPositions returns how many rows of the files each delete file deletes, by its location.
func countPositions(files []*File) map[string]int64 {
	counts := map[string]int64{}
	for _, file := range files {
		for _, d := range file.deletes {
			counts[d.entry.FilePath()] += d.positions[file.Entry.FilePath()].Cardinality()
		}
	}
	return counts
}

// toAbsorb chooses the earlier delete files that a new one with count positions takes over, so that at most limit remain with it.
func toAbsorb(earlier map[string]int64, count int64, limit int) []string {
	locations := slices.SortedFunc(maps.Keys(earlier), func(a, b string) int { return cmp.Or(cmp.Compare(earlier[a], earlier[b]), cmp.Compare(a, b)) })
	for i, location := range locations {
		if len(locations)-i < limit && earlier[location] > max(absorbRatio*count, fewPositions) {
			return locations[:i]
		}
		count += earlier[location]
	}
	return locations
}

// writeVectors writes one file, with a whole vector for each data file that it concerns.
func (s *Set) writeVectors(ctx context.Context, edit *Edit, kept []*File) ([]*deletes, error) {
	var vectors []iceberg.Vector
	var untouched []*File
	var count int64
	for _, file := range kept {
		if edit.deleted[file] == nil {
			untouched = append(untouched, file)
			continue
		}
		dead := edit.Dead(file)
		vectors, count = append(vectors, iceberg.Vector{DataFile: file.Entry, Positions: dead}), count+dead.Cardinality()
	}
	earlier := countPositions(untouched)
	if len(vectors) == 0 && len(earlier) <= MaxDeleteFiles {
		return nil, nil
	}
	absorbed := setOf(toAbsorb(earlier, count, MaxDeleteFiles))
	for _, file := range untouched {
		if slices.ContainsFunc(file.deletes, func(d *deletes) bool { return absorbed[d.entry.FilePath()] }) {
			vectors = append(vectors, iceberg.Vector{DataFile: file.Entry, Positions: Union(file.Dead)})
		}
	}
	for _, vector := range vectors {
		vector.Positions.RunLengthEncode()
	}
	entries, err := s.Store.Table.WriteVectors(ctx, vectors)
	written := make([]*deletes, len(entries))
	for i, entry := range entries {
		written[i] = &deletes{entry: entry, positions: map[string]*Positions{vectors[i].DataFile.FilePath(): vectors[i].Positions}}
	}
	return written, err
}

// writePositions writes a position delete file for each partition that the edit deletes rows of.
func (s *Set) writePositions(ctx context.Context, edit *Edit, kept []*File) (written []*deletes, replaced []string, _ error) {
	partitions := map[string][]*File{}
	for _, file := range kept {
		partitions[file.Partition] = append(partitions[file.Partition], file)
	}
	limit := max(MaxDeleteFiles/max(len(partitions), 1), 1)
	for _, name := range slices.Sorted(maps.Keys(partitions)) {
		files := partitions[name]
		var count int64
		for _, file := range files {
			count += Union(edit.deleted[file]).Cardinality()
		}
		earlier := countPositions(files)
		if count == 0 && len(earlier) <= MaxDeleteFiles {
			continue
		}
		absorbed := setOf(toAbsorb(earlier, count, limit))
		d := &deletes{positions: positionsToWrite(edit, files, absorbed)}
		err := s.Store.writePositionFile(ctx, files[0], d)
		if err != nil {
			return nil, nil, err
		}
		written, replaced = append(written, d), slices.AppendSeq(replaced, maps.Keys(absorbed))
	}
	return written, replaced, nil
}

func positionsToWrite(edit *Edit, files []*File, absorbed map[string]bool) map[string]*Positions {
	byLocation := map[string]*Positions{}
	for _, file := range files {
		location, positions := file.Entry.FilePath(), Union(edit.deleted[file])
		for _, d := range file.deletes {
			if absorbed[d.entry.FilePath()] {
				positions.Or(d.positions[location])
			}
		}
		if !positions.IsEmpty() {
			byLocation[location] = positions
		}
	}
	return byLocation
}

// writePositionFile writes d's positions into the partition of a data file, and sets its entry.
func (s Store) writePositionFile(ctx context.Context, beside *File, d *deletes) error {
	options, err := datafile.ParseOptions(s.Table.Metadata().Properties)
	if err != nil {
		return err
	}
	out := s.newOutput(s.PartitionOf(beside))
	defer out.content.Free()
	writer := datafile.NewDeleteWriter(out, options)
	for _, location := range slices.Sorted(maps.Keys(d.positions)) {
		for position := range d.positions[location].Positions() {
			_ = writer.Write(location, int64(position)) // Close reports its error.
		}
	}
	stats, err := writer.Close()
	if err == nil {
		d.entry, err = out.upload(ctx, iceberggo.EntryContentPosDeletes, stats)
	}
	return err
}

func setOf(locations []string) map[string]bool {
	set := map[string]bool{}
	for _, location := range locations {
		set[location] = true
	}
	return set
}
