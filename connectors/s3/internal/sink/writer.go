package sink

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/replace"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/segment"
)

// maxQueuedSegments is how far a partition may run ahead of the store. It keeps memory low and a clean stop short.
const maxQueuedSegments = 3

// writer turns the records of one Kafka partition into segments, and hands those to
// the partition's publisher. Only the task's goroutine uses it.
type writer struct {
	*resources
	encoder   *recordEncoder
	partition connect.TopicPartition
	claim     connect.Claim
	// stale is the old objects that were to be replaced when the partition was opened.
	stale    []replace.Object
	position int64 // the next offset to come
	open     openSegment
	// replay, unless it is nil, is what the open segment must become, whatever the rotation settings say.
	replay *segment.Segment

	publisher *publisher
	// partitionCtx is that of the partition's uploads and commits.
	partitionCtx context.Context
	cancel       context.CancelFunc
	stopped      chan struct{} // closed when the publisher has ended
}

// startWriter also starts the partition's publisher.
func startWriter(ctx context.Context, shared *resources, encoder *recordEncoder, a *assignment) *writer {
	w := &writer{
		resources: shared, encoder: encoder, partition: a.TopicPartition, claim: a.Claim, stale: a.stale,
		position: a.Start, replay: a.tracker.Replay(), publisher: newPublisher(shared, a), stopped: make(chan struct{}),
	}
	// Closed segments are still published while the task is being stopped.
	w.partitionCtx, w.cancel = context.WithCancel(context.WithoutCancel(ctx))
	shared.env.Go(func() {
		defer close(w.stopped)
		w.publisher.run(w.partitionCtx)
	})
	return w
}

func (r *resources) cannotReplay(tp connect.TopicPartition, offset int64, cause error) error {
	return withRewind(fmt.Errorf("cannot finish the pending segment of %s: %w. Undo the change until the segment is published. "+
		"Or, to go on and perhaps land these records twice, run millrace rewind %s --to %s:%d:%d",
		tp, cause, r.env.Connector, tp.Topic, tp.Partition, offset), tp, offset)
}

// withRewind marks an error whose message advises setting a partition's offset.
func withRewind(err error, tp connect.TopicPartition, offset int64) error {
	to := &connect.RewindOffset{Topic: tp.Topic, Partition: tp.Partition, Offset: offset}
	return connect.WithRemedy(err, connect.Remedy{Action: connect.ActionRewind, Offset: to})
}

func (w *writer) put(ctx context.Context, batch *connect.SinkBatch, now int64) error {
	if err := w.tick(now); err != nil {
		return err
	}
	// All records of a segment are placed by one clock reading. Closing the segment when
	// the clock leaves that directory keeps each record in the hour it arrived in.
	if w.canRotate() && w.encoder.partitioner.ClockPath(now) != w.open.clockPath {
		if err := w.closeSegment(); err != nil {
			return err
		}
	}
	for i := range batch.Records {
		r := &batch.Records[i]
		if r.Offset < w.position {
			return fmt.Errorf("%w: %s went back from offset %d to %d", connect.ErrPartitionsLost, w.partition, w.position, r.Offset)
		}
		if err := w.advance(r.Offset); err != nil {
			return err
		}
		if err := w.write(ctx, &batch.Arena, r, now); err != nil {
			return err
		}
		w.position = r.Offset + 1
	}
	return w.advance(max(batch.Next, w.position))
}

// advance moves to position, below which no record is still to come. That may complete a replay.
func (w *writer) advance(position int64) error {
	w.position = position
	if w.replay != nil && position >= w.replay.End {
		return w.closeSegment()
	}
	return nil
}

func (w *writer) canRotate() bool { return w.open.records > 0 && w.replay == nil }

func (w *writer) tick(now int64) error {
	if w.canRotate() && w.config.rotation.dueAt(&w.open, now) {
		if err := w.closeSegment(); err != nil {
			return err
		}
		w.skipDropped()
	}
	return nil
}

// closeSegment hands the open segment to the publisher.
func (w *writer) closeSegment() error {
	if err := w.publisher.enqueue(w.open.describe(w.store.Name()), w.open.objects); err != nil {
		return w.cannotReplay(w.partition, w.replay.Start, err)
	}
	w.open = openSegment{}
	w.replay = nil
	return nil
}

// skipDropped commits past dropped records and transaction markers, unless the
// open segment holds a record from before them.
func (w *writer) skipDropped() {
	if w.open.records == 0 {
		w.publisher.skip(w.position)
	}
}

// stop ends the background work, and returns the objects that were not published.
func (w *writer) stop() []*object {
	w.cancel()
	<-w.stopped
	return append(slices.Concat(w.publisher.tracker.Unpublished()...), w.open.objects...)
}
