package sink

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/cut"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/partition"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/replace"
)

// maxQueuedCuts is how far a partition may run ahead of the store. It keeps
// memory low and a clean stop short.
const maxQueuedCuts = 3

// writer turns the records of one original partition into cuts.
type writer struct {
	*shared
	partition connect.TopicPartition
	claim     connect.Claim
	// stale is what was to be replaced when the partition was opened.
	stale       []replace.Object
	partitioner partition.Partitioner
	shares      shares
	projector   *projector
	publisher   *publisher
	position    int64 // the next offset to come
	draft       draft
	replay      *cut.Cut // the draft must become this cut, whatever the rotation says

	background context.Context // of uploads and commits
	cancel     context.CancelFunc
	stopped    chan struct{}
}

func (t *Task) newWriter(ctx context.Context, o *opening) *writer {
	w := &writer{
		shared: t.shared, partition: o.TopicPartition, partitioner: t.partitioner, shares: t.shares, projector: t.projector,
		claim: o.Claim, stale: o.stale, position: o.Start, replay: o.ledger.Replay(), stopped: make(chan struct{}),
		publisher: &publisher{
			shared: t.shared, partition: o.TopicPartition, claim: o.Claim, ledger: o.ledger, stale: o.stale, work: make(chan struct{}, 1),
		},
	}
	// Pending cuts are still finished while the task is being stopped.
	w.background, w.cancel = context.WithCancel(context.WithoutCancel(ctx))
	t.env.Go(func() {
		defer close(w.stopped)
		w.publisher.run(w.background)
	})
	return w
}

// naming is for an object of the draft that starts at an offset.
func (w *writer) naming(key, extension string, offset int64) naming {
	n := naming{usual: key, extension: extension, note: replace.Note{Start: w.draft.start, Clock: w.draft.clock, LogID: w.claim.LogID}}
	_, from := replace.Split(w.stale, offset)
	if at, _ := replace.Split(from, offset+1); slices.Contains(at, replace.Object{Key: key, Start: offset}) {
		n.mayReplace = func(old replace.Note) bool { return old.From(w.claim) }
	}
	return n
}

func (s *shared) cannotReplay(tp connect.TopicPartition, offset int64, cause error) error {
	return fmt.Errorf("cannot finish the pending cut of %s: %w. Undo the change until the cut is published. "+
		"Or, to go on and perhaps land these records twice, stop the connector, PATCH /connectors/%s/offsets "+
		"with kafka_offset %d for this partition, and resume it", tp, cause, s.env.Connector, offset)
}

func (w *writer) put(ctx context.Context, batch *connect.SinkBatch, now int64) error {
	if err := w.tick(now); err != nil {
		return err
	}
	// All records of a cut are placed by one clock reading. Ending the cut when
	// the clock leaves that directory keeps each record in the hour it arrived in.
	if w.canRotate() && w.partitioner.ClockPath(now) != w.draft.clockPath {
		if err := w.seal(); err != nil {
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

// advance notes that no record below position is still to come.
func (w *writer) advance(position int64) error {
	w.position = position
	if w.replay != nil && position >= w.replay.End {
		return w.seal()
	}
	return nil
}

func (w *writer) canRotate() bool { return w.draft.records > 0 && w.replay == nil }

func (w *writer) tick(now int64) error {
	if w.canRotate() && w.config.rotation.dueAt(&w.draft, now) {
		if err := w.seal(); err != nil {
			return err
		}
		w.skipDropped()
	}
	return nil
}

// seal hands the draft to the publisher.
func (w *writer) seal() error {
	if err := w.publisher.seal(w.draft.cut(w.store.Name()), w.draft.objects); err != nil {
		return w.cannotReplay(w.partition, w.replay.Start, err)
	}
	w.draft, w.replay = draft{}, nil
	return nil
}

// skipDropped commits past dropped records and markers, unless a written record
// before them is still unsealed.
func (w *writer) skipDropped() {
	if w.draft.records == 0 {
		w.publisher.skip(w.position)
	}
}

// stop ends the background work, and returns the objects that were not published.
func (w *writer) stop() []*object {
	w.cancel()
	<-w.stopped
	return append(slices.Concat(w.publisher.ledger.Unpublished()...), w.draft.objects...)
}
