package merge

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
)

// Convert appends a row of the old layout to dst, as a row of the new one.
type Convert func(dst, old datafile.Row) (datafile.Row, error)

// Alter gives the table another layout, whose schema shows with the next commit. A column that changes its type in
// another way than Iceberg's promotions must get a new id. A dropped column leaves the files with the next compactions.
//
// If there is a convert, or if the key or the shard's fields change, Alter rewrites every row. Without a convert, that copies values by id.
func (t *Table) Alter(ctx context.Context, next Layout, convert Convert) error {
	err := next.check()
	if err != nil {
		return err
	}
	t.compactor.Cancel()
	err = t.applyFloors(ctx)
	if err != nil {
		return err
	}
	old := t.layout
	t.layout, t.pending.altered, t.pending.changed = &next, true, true
	keepsKeys := old.keepsKeys(&next, convert != nil)
	if !keepsKeys {
		for i := range t.state.Deletes {
			t.state.Deletes[i].Lost = true
		}
	}
	if convert == nil && keepsKeys && slices.Equal(old.ShardFields, next.ShardFields) && old.Order == next.Order {
		t.pending.dropped = t.pending.dropped || old.dropsFields(&next)
		return nil
	}
	if convert == nil {
		converter := datafile.NewConverter(old.Schema, next.Schema)
		convert = func(dst, row datafile.Row) (datafile.Row, error) { return converter.Append(dst, row), nil }
	}
	return t.rewrite(ctx, old, convert)
}

// rewrite applies every live row to an empty table, a part at a time.
func (t *Table) rewrite(ctx context.Context, old *Layout, convert Convert) error {
	files, rowsBefore := t.edit.Files(t.files), liveRows(&t.edit, t.files)
	for _, file := range files {
		t.edit.Remove(file)
	}
	t.locator.clear()
	t.deleted.free()
	t.pending.rewritten, t.pending.dropped = true, false
	batch := NewBatch(t.env.Space)
	defer batch.Free()
	flush := func() error {
		defer batch.Free()
		return batch.records.eachPart(func(data []byte, count int) error {
			return t.resolve(ctx, parseChanges(t.layout, nil, data, count), nil, t.decideInRewrite)
		})
	}
	var converted datafile.Row
	for _, file := range files {
		err := t.files.Store.Scan(ctx, file, t.edit.Dead(file), old.Schema, func(row datafile.Row, _ int64) (err error) {
			if batch.records.isPartFull() {
				err = flush()
			}
			if err == nil {
				converted, err = convert(converted[:0], row)
			}
			if err != nil {
				return err
			}
			return batch.Upsert(converted)
		})
		if err != nil {
			return err
		}
	}
	err := flush()
	if merged := rowsBefore - liveRows(&t.edit, t.files); err == nil && merged > 0 {
		id := fmt.Sprintf("key:%s:%d", t.files.Metadata.UUID, t.state.Commits)
		return t.doubt(ctx, id, fmt.Sprintf("its key has changed, and %d rows had the same new key as others", merged))
	}
	return err
}

func (t *Table) decideInRewrite(h *keyHistory, d *decision) {
	if !t.layout.isKeyless() {
		decideByKey(h, d)
		return
	}
	for _, c := range h.changes {
		d.write = append(d.write, writtenRow{c, c.order})
	}
}
