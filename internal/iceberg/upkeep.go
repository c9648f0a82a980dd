package iceberg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/connect"
)

const (
	// expiryBatch is how many snapshots are worth a commit of their own. Fewer wait for the grace period.
	expiryBatch = 20
	// maxExpiryBatch bounds one request, on a table that nothing has expired for long.
	maxExpiryBatch   = 500
	orphanSearchEach = 24 * time.Hour
	parallelDeletes  = 8
)

// upkeep is what Upkeep remembers between calls. If it is lost, the search for orphans finds the files that are ours.
type upkeep struct {
	mu               sync.Mutex
	lastExpiry       time.Time
	lastOrphanSearch time.Time
	expired          []*Snapshot // Their files have not been looked at.
	garbage          []garbage
}

// garbage is files that no snapshot needs, and the time when no query does either.
type garbage struct {
	locations []string
	due       time.Time
}

// Upkeep expires old snapshots, deletes the files that only they needed, and removes our own orphans.
// Call it after each commit, and every few minutes on an idle table: most calls have nothing to do, and send no request.
// It may run beside commits, here or elsewhere. After an error the table is intact, and the next call goes on.
func (t *Table) Upkeep(ctx context.Context) error {
	u := &t.upkeep
	u.mu.Lock()
	defer u.mu.Unlock()
	if !gcEnabled(t.Metadata()) {
		u.expired, u.garbage = nil, nil
		return nil
	}
	err := errors.Join(checkRetention(t.Metadata()), t.expire(ctx), t.collectExpired(ctx), t.collectOrphans(ctx), t.deleteGarbage(ctx))
	if err != nil {
		return fmt.Errorf("the upkeep of %s: %w", t.name, err)
	}
	return nil
}

func (t *Table) expire(ctx context.Context) error {
	t.requests.Lock()
	defer t.requests.Unlock()
	if _, updates, _ := t.planExpiry(); len(updates) == 0 {
		return nil
	}
	err := t.refresh(ctx) // The catalog cannot be asked to refuse the commit if a tag was added or a property changed.
	if err != nil {
		return err
	}
	requirements, updates, snapshots := t.planExpiry()
	if len(updates) == 0 {
		return nil
	}
	err = t.send(ctx, requirements, updates)
	if errors.Is(err, ErrConflict) {
		return nil // The next call tries again.
	}
	if errors.Is(err, ErrUnknownOutcome) {
		err = t.refresh(ctx)
	}
	if err == nil && len(snapshots) > 0 {
		t.upkeep.expired = append(t.upkeep.expired, snapshots...)
		t.upkeep.lastExpiry = t.now()
	}
	return err
}

// planExpiry returns the commit that is due, if any, and the snapshots that it removes.
func (t *Table) planExpiry() (requirements []Requirement, updates []Update, snapshots []*Snapshot) {
	m, now := t.Metadata(), t.now()
	if !gcEnabled(m) || checkRetention(m) != nil {
		return nil, nil, nil
	}
	if _, set := m.Properties[deleteOldMetadata]; !set && len(m.MetadataLog) >= expiryBatch {
		updates = append(updates, Update{Action: SetProperties, Properties: map[string]string{deleteOldMetadata: "true"}})
	}
	refs, snapshots := expirable(m, now)
	if len(snapshots) < expiryBatch && now.Sub(t.upkeep.lastExpiry) < gracePeriod(m) {
		return nil, updates, nil
	}
	snapshots = snapshots[:min(len(snapshots), maxExpiryBatch)]
	for name := range m.Refs { // Otherwise a rollback might make one of the snapshots the latest.
		requirements = append(requirements, refUnchanged(m, name))
	}
	for _, name := range refs {
		updates = append(updates, Update{Action: RemoveSnapshotRef, RefName: name})
	}
	for _, snapshot := range snapshots { // Older Java catalogs take one snapshot in each update.
		updates = append(updates, Update{Action: RemoveSnapshots, SnapshotIDs: []int64{snapshot.ID}})
	}
	return requirements, updates, snapshots
}

func (t *Table) collectExpired(ctx context.Context) error {
	u, m := &t.upkeep, t.Metadata()
	u.expired = slices.DeleteFunc(u.expired, func(s *Snapshot) bool { return m.Snapshot(s.ID) != nil })
	if len(u.expired) == 0 {
		return nil
	}
	locations, err := filesOnlyOf(ctx, t.IO(), m, u.expired)
	if !connect.IsRetriable(err) { // If an error lasts, the list must not grow without end.
		u.expired = nil
	}
	if err == nil {
		u.garbage = append(u.garbage, garbage{locations: locations, due: readersDone(m)})
	}
	return err
}

func (t *Table) collectOrphans(ctx context.Context) error {
	u, m, now := &t.upkeep, t.Metadata(), t.now()
	if now.Sub(u.lastOrphanSearch) < orphanSearchEach {
		return nil
	}
	u.lastOrphanSearch = now // A search that fails is not repeated sooner, since it lists the whole table.
	locations, err := orphans(ctx, t.IO(), m, now)
	if len(locations) > 0 && err == nil {
		u.garbage = append(u.garbage, garbage{locations: locations, due: readersDone(m)})
	}
	return err
}

func (t *Table) deleteGarbage(ctx context.Context) error {
	u := &t.upkeep
	if !gcEnabled(t.Metadata()) {
		return nil
	}
	for len(u.garbage) > 0 && !t.now().Before(u.garbage[0].due) {
		var group errgroup.Group
		var failed atomic.Bool
		group.SetLimit(parallelDeletes)
		for _, location := range u.garbage[0].locations {
			group.Go(func() error {
				if failed.Load() {
					return nil
				}
				err := t.IO().Delete(ctx, location)
				if err != nil {
					failed.Store(true)
				}
				return err
			})
		}
		err := group.Wait()
		if !connect.IsRetriable(err) { // Deleting may be forbidden for good.
			u.garbage = slices.Delete(u.garbage, 0, 1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
