package merge

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/keyindex"
)

// Apply works a batch into the table, and frees it. Its rows must have the table's layout. Nothing shows before [Table.Commit].
func (t *Table) Apply(ctx context.Context, batch *Batch) error {
	defer batch.Free()
	err := t.applyFloors(ctx)
	if err != nil {
		return err
	}
	decide := decideByKey
	if t.layout.isKeyless() {
		decide = decideByCount
	}
	return batch.records.eachPart(func(data []byte, count int) error {
		set := parseChanges(t.layout, t.shards, data, count)
		remembered, err := t.recall(ctx, set)
		if err != nil {
			return err
		}
		return t.resolve(ctx, set, remembered, decide)
	})
}

// recall returns the remembered deletes of each key, and sets the shards' horizons.
func (t *Table) recall(ctx context.Context, set *changeSet) (map[int][]rememberedDelete, error) {
	err := t.deletes.load(ctx, set.least)
	if err != nil {
		return nil, err
	}
	t.state.forget(t.env.Now())
	for _, f := range t.state.Deletes {
		if f.Lost && f.concerns(set.least) {
			err = cmp.Or(err, t.doubt(ctx, "deletes:"+path.Base(f.Location),
				"earlier changes arrived after the table's key had changed, or after its remembered deletes were removed from the store"))
		}
	}
	if err != nil {
		return nil, err
	}
	for shard, limits := range set.shards {
		if state := t.shards[shard]; state != nil {
			limits.horizon = state.Horizon
		}
	}
	return t.deletes.find(set.hashes)
}

// resolve decides what becomes of each key, and writes the new rows and the deletes to remember.
func (t *Table) resolve(ctx context.Context, set *changeSet, remembered map[int][]rememberedDelete, decide func(*keyHistory, *decision)) error {
	if len(set.hashes) == 0 {
		return nil
	}
	stored, err := t.findLive(ctx, set.hashes)
	if err != nil {
		return err
	}
	var history keyHistory
	var decided decision
	var deletes newDeletes
	var rows []storedRow
	written := make([]newRow, 0, len(set.hashes))
	for i, hash := range set.hashes {
		if i%prefetched == 0 {
			set.prefetchOrders(i)
		}
		history.changes, history.remembered = set.appendChanges(history.changes[:0], i), remembered[i]
		rows = stored.appendRows(rows[:0], i)
		err = t.readOrders(ctx, &history, rows)
		if err != nil {
			return err
		}
		decided.reset()
		decide(&history, &decided)
		for _, place := range decided.remove {
			err = cmp.Or(err, t.deleteRow(rows[place], hash, history.stored[place]))
		}
		if err != nil {
			return err
		}
		for _, row := range decided.write {
			place := set.placeOf(row, t.layout)
			written = append(written, newRow{place: place, hash: hash, rank: set.changes[place].rank})
		}
		for _, d := range decided.remember {
			deletes.add(hash, history.changes[0].shard, d)
		}
	}
	t.pending.changed = t.pending.changed || len(written) > 0 || deletes.count > 0
	err = t.writeRows(ctx, set, written)
	if err == nil {
		err = t.remember(ctx, set, &deletes)
	}
	return cmp.Or(err, t.trim())
}

func (t *Table) remember(ctx context.Context, set *changeSet, deletes *newDeletes) error {
	now := t.env.Now().UTC().Truncate(time.Second)
	for shard, limits := range set.shards {
		if len(limits.deleted) > 0 {
			t.shardState(shard).noteDelete(string(limits.deleted), now)
		}
	}
	return t.deletes.write(ctx, deletes, now)
}

// readOrders sets the orders of a key's stored rows. It leaves an order empty where it is enough to know that it is the lower one.
func (t *Table) readOrders(ctx context.Context, h *keyHistory, rows []storedRow) error {
	h.stored = h.stored[:0]
	for _, row := range rows {
		greatest := row.known.greatest.of(h.changes[0].shard.source)
		if !t.layout.isKeyless() && slices.ContainsFunc(h.changes, func(c *change) bool { return string(c.order) > string(greatest) }) {
			h.stored = append(h.stored, nil)
			continue
		}
		order, err := t.locator.orderOf(ctx, t.layout, row)
		if err != nil {
			return err
		}
		h.stored = append(h.stored, order)
	}
	return nil
}

// rowLists has a list of rows for each of some keys.
type rowLists struct {
	// first and next are places in rows, plus one.
	first []int32
	rows  []listedRow
}

type listedRow struct {
	known    *knownFile
	position uint32
	next     int32
}

func (l *rowLists) appendRows(dst []storedRow, key int) []storedRow {
	for at := l.first[key]; at != 0; at = l.rows[at-1].next {
		dst = append(dst, storedRow{l.rows[at-1].known, l.rows[at-1].position})
	}
	return dst
}

// findLive returns the live rows of each of the sorted hashes.
func (t *Table) findLive(ctx context.Context, hashes []keyindex.Hash) (*rowLists, error) {
	lists := &rowLists{first: make([]int32, len(hashes))}
	err := t.locator.find(ctx, t.layout, t.edit.Files(t.files), hashes, func(i int, row storedRow) {
		if !t.edit.IsDead(row.known.file, int64(row.position)) {
			lists.rows = append(lists.rows, listedRow{row.known, row.position, lists.first[i]})
			lists.first[i] = int32(len(lists.rows))
		}
	})
	return lists, err
}
