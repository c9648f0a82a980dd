package sink

import (
	"context"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/replace"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/segment"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/success"
)

// publisher is the goroutine that records, publishes and commits one partition's segments, in the
// order that its tracker lays down, while the task goes on consuming.
type publisher struct {
	*resources
	claim  connect.Claim
	wakeup chan struct{}
	// stale is the old objects that have not been deleted yet.
	stale []replace.Object

	// trackerMu guards tracker, which the writer also changes.
	trackerMu sync.Mutex
	tracker   *segment.Tracker[[]*object]
}

func newPublisher(shared *resources, a *assignment) *publisher {
	return &publisher{resources: shared, claim: a.Claim, tracker: a.tracker, stale: a.stale, wakeup: make(chan struct{}, 1)}
}

// run ends with ctx or at the task's first failure.
func (p *publisher) run(ctx context.Context) {
	for ctx.Err() == nil && p.supervisor.failed() == nil {
		step := p.next()
		if step.Action == segment.Idle {
			select {
			case <-p.wakeup:
			case <-ctx.Done():
			}
			continue
		}
		if err := p.perform(ctx, step); err != nil {
			p.supervisor.fail(ctx, err)
			return
		}
		p.trackerMu.Lock()
		p.tracker.Done(step)
		p.trackerMu.Unlock()
		p.supervisor.reportProgress()
	}
}

func (p *publisher) perform(ctx context.Context, step segment.Step[[]*object]) error {
	if step.Action == segment.Commit {
		return p.commits.commit(ctx, p.claim.TopicPartition, step.Commit)
	}
	if err := p.deleteOverlapped(ctx, step); err != nil {
		return err
	}
	metadata := step.Objects[0].key.metadata
	metadata.End = step.Segment.End
	metadata.Objects = len(step.Objects)
	return forEach(ctx, step.Objects, func(ctx context.Context, o *object) error {
		if err := o.publish(ctx, metadata); err != nil {
			return err
		}
		if p.published != nil && !o.secondary {
			p.published(o.key.chosen)
		}
		if !p.config.Success.Enabled() || o.secondary {
			return nil
		}
		return p.countIfLate(ctx, o)
	})
}

// countIfLate reports an object whose directory has its _SUCCESS already. It runs before the object's
// offsets are committed, so any marker that it finds was written without waiting for the object.
func (p *publisher) countIfLate(ctx context.Context, o *object) error {
	return p.supervisor.request(ctx, func() error {
		late, err := success.IsLate(ctx, p.store, o.key.chosen)
		if late {
			p.env.Logger.Warn("Records landed in a directory that was marked complete; process it again", "key", o.key.chosen, "records", o.contents.Records)
			p.metrics.lateRecords.Add(float64(o.contents.Records))
		}
		return err
	})
}

// deleteOverlapped removes the stale objects that start before the end of a
// recorded segment. No owner of the partition ever writes their keys again, so even
// a delete that takes effect very late does no harm.
func (p *publisher) deleteOverlapped(ctx context.Context, step segment.Step[[]*object]) error {
	var overlapped []replace.Object
	overlapped, p.stale = replace.Split(p.stale, step.Segment.End)
	if len(overlapped) == 0 {
		return nil
	}
	rewritten := map[string]bool{}
	for _, o := range step.Objects {
		rewritten[o.key.usual] = true
		rewritten[o.key.unique()] = true
	}
	return forEach(ctx, overlapped, func(ctx context.Context, old replace.Object) error {
		if rewritten[old.Key] {
			return nil
		}
		return p.supervisor.request(ctx, func() error { return p.delete(ctx, old.Key) })
	})
}

// delete keeps an object if Kafka has other records at its offsets, since nothing would replace its own.
func (p *publisher) delete(ctx context.Context, key string) error {
	text, err := p.store.Metadata(ctx, key)
	if err != nil {
		return err
	}
	if metadata, _ := segment.ParseObjectMetadata(text); !metadata.SameLog(p.claim) {
		return nil
	}
	if err := p.store.Delete(ctx, key); err != nil {
		return err
	}
	p.env.Logger.Info("Deleted an object whose records land again", "key", key)
	p.metrics.deletions.Add(1)
	return nil
}

func (p *publisher) next() segment.Step[[]*object] {
	p.trackerMu.Lock()
	defer p.trackerMu.Unlock()
	return p.tracker.Next()
}

func (p *publisher) enqueue(s segment.Segment, objects []*object) error {
	p.trackerMu.Lock()
	defer p.trackerMu.Unlock()
	defer wake(p.wakeup)
	return p.tracker.Enqueue(s, objects)
}

func (p *publisher) skip(position int64) {
	p.trackerMu.Lock()
	defer p.trackerMu.Unlock()
	defer wake(p.wakeup)
	p.tracker.Skip(position)
}

func (p *publisher) queued() int {
	p.trackerMu.Lock()
	defer p.trackerMu.Unlock()
	return p.tracker.Queued()
}

func (p *publisher) idle() bool { return p.next().Action == segment.Idle }
