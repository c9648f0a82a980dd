package sink

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/replace"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/segment"
)

// write adds a record to the open segment, or rejects it.
func (w *writer) write(ctx context.Context, arena *connect.Arena, r *connect.Record, now int64) error {
	if r.Value.IsNull() && (w.config.nulls == failOnNull || w.config.nulls == ignoreNulls) {
		return w.dropNull(ctx, r)
	}
	if w.replay != nil {
		now = w.replay.Clock
	}
	placed, err := w.encoder.place(arena, r, now)
	if err != nil {
		return w.env.Rejecter.Reject(ctx, r, err)
	}
	if err := w.rotateBefore(ctx, &placed, now); err != nil {
		return err
	}
	if err := placed.encode(); err != nil {
		return w.env.Rejecter.Reject(ctx, r, err)
	}
	group, err := w.groupFor(&placed)
	if err != nil {
		return w.env.Rejecter.Reject(ctx, r, err)
	}
	if err := w.open.append(group, &placed, now); err != nil {
		return err
	}
	if w.canRotate() && w.config.rotation.dueAfter(&w.open) {
		return w.closeSegment()
	}
	for _, o := range group.objects {
		if o.buffer.content.Len() >= w.config.partSize {
			o.sendPart(w.partitionCtx)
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

// rotateBefore closes the open segment if the record may not join it. Before it
// starts a new one, it waits until the publisher has caught up far enough.
func (w *writer) rotateBefore(ctx context.Context, r *placedRecord, now int64) error {
	group := w.open.group(r.directory())
	due := w.canRotate() && w.config.rotation.dueBefore(&w.open, r, group)
	if due || group != nil && !w.encoder.fit(r, group) {
		if w.replay != nil {
			return w.cannotReplay(w.partition, w.replay.Start, fmt.Errorf("the schema now changes within it, at offset %d", r.Offset))
		}
		if err := w.closeSegment(); err != nil {
			return err
		}
	}
	if w.open.records > 0 {
		return nil
	}
	w.open = openSegment{
		start: r.Offset, clock: now, clockPath: w.encoder.partitioner.ClockPath(now), scheduledAt: w.config.rotation.nextScheduled(now),
	}
	return w.supervisor.await(ctx, func() bool { return w.publisher.queued() < maxQueuedSegments })
}

// groupFor finds or starts the objects of the record's directory. After an error the open segment is as it was.
func (w *writer) groupFor(r *placedRecord) (*objectGroup, error) {
	if group := w.open.group(r.directory()); group != nil {
		return group, nil
	}
	group := &objectGroup{directory: r.directory()}
	for i, view := range r.views {
		key, err := w.config.Partition.Names.Key(r.Record, w.partition, r.Path, view.Extension())
		if err != nil {
			return nil, err
		}
		o := &object{resources: w.resources, key: w.newObjectKey(key, view.Extension(), r.Offset), schema: view.schema, secondary: i > 0}
		if err := o.buffer.init(w.resources, view.Format, view.schema); err != nil {
			return nil, err
		}
		group.objects = append(group.objects, o)
	}
	w.open.addGroup(group)
	return group, nil
}

// newObjectKey is for an object of the open segment whose first record has the offset.
func (w *writer) newObjectKey(usual, extension string, offset int64) objectKey {
	key := objectKey{
		usual: usual, extension: extension,
		metadata: segment.ObjectMetadata{Start: w.open.start, Clock: w.open.clock, LogID: w.claim.LogID},
	}
	_, fromOffset := replace.Split(w.stale, offset)
	atOffset, _ := replace.Split(fromOffset, offset+1)
	if slices.Contains(atOffset, replace.Object{Key: usual, Start: offset}) {
		key.mayReplace = func(old segment.ObjectMetadata) bool { return old.SameLog(w.claim) }
	}
	return key
}
