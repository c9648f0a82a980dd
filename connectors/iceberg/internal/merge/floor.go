package merge

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
)

// keepTagFor is how long the snapshot before a floor is kept.
const keepTagFor = 7 * 24 * time.Hour

func floorTag(now time.Time, commit int64) string {
	return fmt.Sprintf("millrace_before_floor_%s_%d", now.UTC().Format("20060102_150405"), commit)
}

// Floor returns the order below which a shard has no rows, or "".
func (t *Table) Floor(shard Shard) string {
	if s := t.shards[shard]; s != nil {
		return s.Floor
	}
	return ""
}

// RaiseFloor has the next commit remove a shard's rows below an order, and tag the snapshot
// before it if it removes any. Changes below the floor are dropped for good. A lower floor does nothing.
func (t *Table) RaiseFloor(shard Shard, order string) {
	if order > t.Floor(shard) {
		t.shardState(shard).Floor, t.pending.floorRaised, t.pending.changed = order, true, true
		clear(t.pending.aboveFloors)
	}
}

func (t *Table) applyFloors(ctx context.Context) error {
	if !t.pending.floorRaised {
		return nil
	}
	p := newParser(t.layout.projection())
	shard, floor := p.shard, t.Floor(p.shard)
	for _, file := range t.edit.Files(t.files) {
		if t.pending.aboveFloors[file] {
			continue
		}
		// A committed row counts for the tag even if the edit deletes it, so the scan leaves out only those that are dead before.
		err := t.files.Store.Scan(ctx, file, file.Dead, p.layout.Schema, func(row datafile.Row, position int64) error {
			p.parse(row)
			if p.shard != shard {
				shard, floor = p.shard, t.Floor(p.shard)
			}
			if order := p.order(); string(order) < floor || len(order) == 0 { // Only another engine writes a row without an order.
				t.edit.Delete(file, position)
				t.pending.tagged = t.pending.tagged || file.Sequence != 0
			}
			return nil
		})
		if err != nil {
			return err
		}
		t.pending.aboveFloors[file] = true
	}
	return nil
}
