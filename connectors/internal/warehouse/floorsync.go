package warehouse

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

const (
	requestTimeout = 30 * time.Second
	// sendTime is how long one round goes on sending requests. Those that are left go first in the next.
	sendTime = 3 * time.Second
)

// floorSync sends the requests that bring the floor files and the store into line.
type floorSync struct {
	store       table.FloorStore
	policy      *table.GapPolicy
	maxRequests int
}

// load reads the files that are due, and reports whether each was as expected.
// However many tables there are, an idle sink reads about one a second.
func (s *floorSync) load(ctx context.Context, now time.Time, tables []*sinkTable) (asExpected bool) {
	var surprised atomic.Bool
	maxDelay := max(time.Minute, time.Duration(len(tables))*time.Second)
	isDue := func(f *floorFile) bool { return f.needsLoad(now, maxDelay) }
	s.forEach(ctx, now, tables, isDue, func(ctx context.Context, t *sinkTable) error {
		lines, exists, err := s.store.Load(ctx, t.name)
		before := t.floors.stored
		if err == nil {
			t.floors.loaded(lines, exists, s.policy)
		}
		if err != nil || !exists || !maps.Equal(before, t.floors.stored) {
			surprised.Store(true)
		}
		return err
	})
	return !surprised.Load()
}

// save writes the files that differ from what they should be.
func (s *floorSync) save(ctx context.Context, now time.Time, tables []*sinkTable) {
	s.forEach(ctx, now, tables, (*floorFile).needsStore, func(ctx context.Context, t *sinkTable) error {
		err := s.store.Store(ctx, t.name, t.floors.lines())
		t.floors.written(err)
		return err
	})
}

func (s *floorSync) forEach(ctx context.Context, now time.Time, tables []*sinkTable, isDue func(*floorFile) bool, request func(context.Context, *sinkTable) error) {
	var due []*sinkTable
	for _, t := range tables {
		if isDue(&t.floors) {
			due = append(due, t)
		}
	}
	slices.SortStableFunc(due, func(a, b *sinkTable) int { return a.floors.tried.Compare(b.floors.tried) })
	group, ctx := connect.NewGroup(ctx)
	group.SetLimit(s.maxRequests)
	began := time.Now()
	for _, t := range due {
		if time.Since(began) > sendTime || ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			t.floors.tried = now
			t.floors.err = connect.Guard(func() error { return request(ctx, t) })
			return nil
		})
	}
	_ = group.Wait() // Each file keeps its own error.
}
