package sink

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/partition"
)

// arrival is a record with its place.
type arrival struct {
	*connect.Record
	partition.Place
	shares    shares
	arena     *connect.Arena
	tombstone bool
}

func (a *arrival) directory() directory { return directory{a.Topic, a.Path} }

// write adds a record to the draft, or rejects it.
func (w *writer) write(ctx context.Context, arena *connect.Arena, r *connect.Record, now int64) error {
	if r.Value.IsNull() && (w.config.nulls == failOnNull || w.config.nulls == ignoreNulls) {
		return w.dropNull(ctx, r)
	}
	if w.replay != nil {
		now = w.replay.Clock
	}
	a, err := w.place(arena, r, now)
	if err != nil {
		return w.env.Rejecter.Reject(ctx, r, err)
	}
	if err := w.makeWay(ctx, &a, now); err != nil {
		return err
	}
	b, err := w.prepare(&a)
	if err != nil {
		return w.env.Rejecter.Reject(ctx, r, err)
	}
	if err := w.append(b, &a, now); err != nil {
		return err
	}
	if w.canRotate() && w.config.rotation.dueAfter(&w.draft) {
		return w.seal()
	}
	for _, o := range b.objects {
		if o.content.Len() >= w.config.partSize {
			o.sendPart(w.background)
		}
	}
	return nil
}

func (w *writer) dropNull(ctx context.Context, r *connect.Record) error {
	switch {
	case w.config.nulls == failOnNull:
		return fmt.Errorf("the record at offset %d of %s has a null value; "+
			"set behavior.on.null.values=ignore to skip such records", r.Offset, w.partition)
	case w.config.reportNulls:
		return w.env.Rejecter.Reject(ctx, r, errors.New("the value is null, and behavior.on.null.values is ignore"))
	}
	return nil
}

func (w *writer) place(arena *connect.Arena, r *connect.Record, now int64) (a arrival, err error) {
	a = arrival{Record: r, arena: arena, shares: w.shares, tombstone: r.Value.IsNull() && w.config.nulls == writeTombstones}
	if a.tombstone {
		a.Path, a.shares = w.config.tombstonePath, w.shares[1:]
	} else if a.Place, err = w.partitioner.Place(r, now); err != nil {
		return a, err
	}
	return a, a.shares.take(arena, r)
}

// makeWay leaves a draft that the record can join. A new one starts only when
// the store has caught up far enough.
func (w *writer) makeWay(ctx context.Context, a *arrival, now int64) error {
	b := w.draft.bundle(a.directory())
	due := w.canRotate() && w.config.rotation.dueBefore(&w.draft, a, b == nil)
	if due || b != nil && !w.fit(a, b) {
		if w.replay != nil {
			return w.cannotReplay(w.partition, w.replay.Start,
				fmt.Errorf("the schema now changes within it, at offset %d", a.Offset))
		}
		if err := w.seal(); err != nil {
			return err
		}
	}
	if w.draft.records > 0 {
		return nil
	}
	w.draft = draft{start: a.Offset, clock: now, clockPath: w.partitioner.ClockPath(now), scheduled: w.config.rotation.nextScheduled(now)}
	return w.await(ctx, func() bool { return w.publisher.queued() < maxQueuedCuts })
}

// fit reports whether the record can join b, and if need be gives its value the schema there.
func (w *writer) fit(a *arrival, b *bundle) bool {
	if len(a.shares) != len(b.objects) {
		return false // a partitioner has named the directory of tombstones
	}
	// The value comes last, since projecting it cannot be undone.
	for i, o := range slices.Backward(b.objects) {
		s := &a.shares[i]
		if s.OneSchema && !o.schema.Equal(s.schema) && (i > 0 || a.tombstone || !w.projector.project(a.arena, s, o.schema)) {
			return false
		}
	}
	return true
}

// prepare encodes the record and finds its bundle. After an error the draft is as it was.
func (w *writer) prepare(a *arrival) (*bundle, error) {
	if err := a.shares.encode(); err != nil {
		return nil, err
	}
	if b := w.draft.bundle(a.directory()); b != nil {
		return b, nil
	}
	b := &bundle{directory: a.directory()}
	for _, s := range a.shares {
		key, err := w.config.Partition.Names.Key(a.Record, w.partition, a.Path, s.Extension())
		if err != nil {
			return nil, err
		}
		o, err := newObject(w.shared, w.naming(key, s.Extension(), a.Offset), s.Format, s.schema)
		if err != nil {
			return nil, err
		}
		o.secondary = len(b.objects) > 0
		b.objects = append(b.objects, o)
	}
	w.draft.add(b)
	return b, nil
}

func (w *writer) append(b *bundle, a *arrival, now int64) error {
	for i, o := range b.objects {
		if err := o.append(a.Offset, a.shares[i].row); err != nil {
			return err
		}
	}
	d := &w.draft
	d.last, d.end, d.lastArrival = b, a.Offset+1, now
	d.records++
	if !a.tombstone {
		if !d.placed {
			d.placed, d.firstTime = true, a.Time
		}
		d.lastPath = a.Path
	}
	return nil
}
