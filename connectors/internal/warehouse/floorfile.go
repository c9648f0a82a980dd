package warehouse

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

// minCheckDelay is how soon a file is read again after it has changed.
const minCheckDelay = 5 * time.Second

// floorFile is one table's floors: what they should be, and what the store is known to have. It does no I/O.
//
// Nothing fences a former task, so one of its writes may still arrive. The floors in it were safe too, only lower or
// under an older policy. So the file is read again from time to time, and most often soon after a change.
type floorFile struct {
	wanted, stored map[table.ShardID]connect.Floor
	// known means that stored and exists are what the last request has found or written.
	known, exists bool
	// changed is when the file was first read or last written, and tried when the last request began.
	changed, tried time.Time
	// err is the last request's error.
	err error
}

// needsLoad takes the longest time between two reads.
func (f *floorFile) needsLoad(now time.Time, maxDelay time.Duration) bool {
	return !f.known || f.err != nil || now.Sub(f.tried) >= min(max(f.tried.Sub(f.changed), minCheckDelay), maxDelay)
}

// loaded keeps the lines of shards that no source has named yet, since their source may be down.
func (f *floorFile) loaded(lines []table.StoredFloor, exists bool, policy *table.GapPolicy) {
	f.stored = make(map[table.ShardID]connect.Floor, len(lines))
	for _, line := range lines {
		id := line.Shard()
		f.stored[id] = line.Floor()
		if !policy.KeepsRemovedRows(id.Name()) {
			f.want(id, table.HigherFloor(f.wanted[id], line.Floor()))
		}
	}
	f.known, f.exists = true, exists
	if f.changed.IsZero() {
		f.changed = f.tried
	}
}

func (f *floorFile) want(id table.ShardID, floor connect.Floor) {
	if floor.Order == "" {
		delete(f.wanted, id)
		return
	}
	if f.wanted == nil {
		f.wanted = map[table.ShardID]connect.Floor{}
	}
	floor.Recorded = time.Time{} // The file does not hold it.
	f.wanted[id] = floor
}

func (f *floorFile) isCurrent() bool { return f.known && f.exists && maps.Equal(f.wanted, f.stored) }

// needsStore is false until the file has been read, or a write could lower its floors.
func (f *floorFile) needsStore() bool { return f.known && !f.isCurrent() }

func (f *floorFile) lines() []table.StoredFloor {
	lines := make([]table.StoredFloor, 0, len(f.wanted))
	for id, floor := range f.wanted {
		lines = append(lines, table.NewStoredFloor(id, floor))
	}
	slices.SortFunc(lines, func(a, b table.StoredFloor) int {
		return cmp.Or(cmp.Compare(a.Server, b.Server), cmp.Compare(a.Database, b.Database), cmp.Compare(a.Table, b.Table))
	})
	return lines
}

// written takes the outcome of a write, which after an error may or may not have taken effect.
func (f *floorFile) written(err error) {
	f.changed, f.known = f.tried, err == nil
	if err == nil {
		f.stored, f.exists = maps.Clone(f.wanted), true
	}
}
