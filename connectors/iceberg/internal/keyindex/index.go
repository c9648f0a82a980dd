package keyindex

import (
	"cmp"
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/scratch"
)

const (
	// maxUnsorted is how many entries wait in memory before they become a run.
	maxUnsorted = 128 << 10
	// Each run is growth times as long as all shorter ones together, so a search reads few runs.
	growth = 2
)

// Index maps hashes to rows. A hash may have any number of rows. It is for one goroutine at a time.
type Index struct {
	space    scratch.Space
	unsorted []Entry
	runs     []*run
	// live counts the entries of each file that has not been removed.
	live map[FileID]int
}

// New returns an empty index.
func New(space scratch.Space) *Index { return &Index{space: space, live: map[FileID]int{}} }

// Add adds an entry. The id of a removed file must not be used again.
func (x *Index) Add(e Entry) error {
	x.unsorted = append(x.unsorted, e)
	x.live[e.File]++
	if len(x.unsorted) < maxUnsorted {
		return nil
	}
	full := x.unsorted
	err := x.Settle()
	if err == nil { // More entries are likely to follow.
		x.unsorted = full[:0]
	}
	return err
}

// Grow makes room for entries that are about to be added.
func (x *Index) Grow(entries int) { x.unsorted = slices.Grow(x.unsorted, min(entries, maxUnsorted)) }

// Remove drops the entries of a file. They take space until their run is merged.
func (x *Index) Remove(file FileID) { delete(x.live, file) }

// Absorb moves all entries of another index, which has other files, into this one.
func (x *Index) Absorb(other *Index) {
	if len(x.unsorted) == 0 {
		x.unsorted, other.unsorted = other.unsorted, nil
	}
	x.unsorted, x.runs = append(x.unsorted, other.unsorted...), append(x.runs, other.runs...)
	maps.Copy(x.live, other.live)
	*other = *New(other.space)
}

// Find calls found with each entry that has one of the hashes, and that hash's place in the slice. The hashes must be sorted.
func (x *Index) Find(hashes []Hash, found func(int, Entry)) error {
	err := x.Settle()
	for _, r := range x.runs {
		if err != nil {
			break
		}
		err = r.find(hashes, func(i int, e Entry) {
			if x.live[e.File] > 0 {
				found(i, e)
			}
		})
	}
	return err
}

// Settle turns the added entries into a run, and merges runs. Afterwards the budget counts all that the index holds.
func (x *Index) Settle() error {
	if len(x.unsorted) > 0 {
		sorted := Sorted(x.unsorted)
		r, err := writeRun(x.space, len(sorted), func(add func(Entry) error) (err error) {
			for i := 0; i < len(sorted) && err == nil; i++ {
				err = add(sorted[i])
			}
			return err
		})
		if err != nil {
			return err
		}
		x.runs = append(x.runs, r)
	}
	x.unsorted = nil
	slices.SortFunc(x.runs, func(a, b *run) int { return cmp.Compare(b.len(), a.len()) })
	kept, needed := x.runsToKeep()
	if !needed {
		return nil
	}
	merged, err := mergeRuns(x.space, x.runs[kept:], x.live)
	if err != nil {
		return err
	}
	for _, r := range x.runs[kept:] {
		r.free(x.space)
	}
	x.runs = append(x.runs[:kept], merged)
	return nil
}

// runsToKeep returns how many of the longest runs a merge leaves alone, and whether a merge is needed.
func (x *Index) runsToKeep() (kept int, needed bool) {
	total := 0
	for i, r := range slices.Backward(x.runs) {
		if r.len() < growth*total {
			kept, needed = i, true
		}
		total += r.len()
	}
	live := 0
	for _, count := range x.live {
		live += count
	}
	if total > 2*live {
		return 0, true
	}
	return kept, needed
}

// Trim moves runs to disk while memory is short.
func (x *Index) Trim() error {
	for _, r := range x.runs {
		err := x.space.Trim(&r.entries)
		if err != nil {
			return err
		}
	}
	return nil
}

// Clear empties the index and frees its space.
func (x *Index) Clear() {
	for _, r := range x.runs {
		r.free(x.space)
	}
	*x = *New(x.space)
}
