package sink

import (
	"context"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/cut"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/replace"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/success"
)

// publisher carries out one partition's ledger, beside consuming.
type publisher struct {
	*shared
	partition connect.TopicPartition
	claim     connect.Claim
	work      chan struct{}
	stale     []replace.Object

	ledgerMu sync.Mutex
	ledger   *cut.Ledger[[]*object]
}

// run ends with ctx or at the task's first failure.
func (p *publisher) run(ctx context.Context) {
	for ctx.Err() == nil && p.failed() == nil {
		step := p.next()
		if step.Action == cut.Rest {
			select {
			case <-p.work:
			case <-ctx.Done():
			}
			continue
		}
		if err := p.perform(ctx, step); err != nil {
			p.fail(ctx, err)
			return
		}
		p.ledgerMu.Lock()
		p.ledger.Done(step)
		p.ledgerMu.Unlock()
		p.signal()
	}
}

func (p *publisher) perform(ctx context.Context, step cut.Step[[]*object]) error {
	if step.Action == cut.Commit {
		return p.commits.commit(ctx, p.partition, step.Commit)
	}
	if err := p.deleteOverlapped(ctx, step); err != nil {
		return err
	}
	note := step.Objects[0].note
	note.End, note.Objects = step.Cut.End, len(step.Objects)
	return forEach(ctx, step.Objects, func(ctx context.Context, o *object) error {
		if err := o.publish(ctx, note); err != nil || !p.config.Success.Enabled() || o.secondary {
			return err
		}
		return p.countIfLate(ctx, o)
	})
}

// countIfLate runs before the object's offsets are committed, so no marker can have waited for it.
func (p *publisher) countIfLate(ctx context.Context, o *object) error {
	return p.request(ctx, func() error {
		late, err := success.IsLate(ctx, p.store, o.key)
		if late {
			p.env.Logger.Warn("Records landed in a directory that was marked complete; process it again", "key", o.key, "records", o.contents.Records)
			p.metrics.lateRecords.Add(float64(o.contents.Records))
		}
		return err
	})
}

// deleteOverlapped removes the stale objects that start before the end of a
// recorded cut. No owner ever writes their keys again, so even a delete that
// lands very late does no harm.
func (p *publisher) deleteOverlapped(ctx context.Context, step cut.Step[[]*object]) error {
	var overlapped []replace.Object
	overlapped, p.stale = replace.Split(p.stale, step.Cut.End)
	if len(overlapped) == 0 {
		return nil
	}
	rewritten := map[string]bool{}
	for _, o := range step.Objects {
		rewritten[o.usual], rewritten[o.apart()] = true, true
	}
	return forEach(ctx, overlapped, func(ctx context.Context, old replace.Object) error {
		if rewritten[old.Key] {
			return nil
		}
		return p.request(ctx, func() error { return p.delete(ctx, old.Key) })
	})
}

// delete spares an object whose records were others than Kafka has at its offsets.
func (p *publisher) delete(ctx context.Context, key string) error {
	text, err := p.store.Metadata(ctx, key)
	if note, _ := replace.ParseNote(text); err != nil || !note.From(p.claim) {
		return err
	}
	if err := p.store.Delete(ctx, key); err != nil {
		return err
	}
	p.env.Logger.Info("Deleted an object whose records land again", "key", key)
	p.metrics.deletions.Add(1)
	return nil
}

func (p *publisher) next() cut.Step[[]*object] {
	p.ledgerMu.Lock()
	defer p.ledgerMu.Unlock()
	return p.ledger.Next()
}

func (p *publisher) seal(c cut.Cut, objects []*object) error {
	p.ledgerMu.Lock()
	defer p.ledgerMu.Unlock()
	defer wake(p.work)
	return p.ledger.Seal(c, objects)
}

func (p *publisher) skip(position int64) {
	p.ledgerMu.Lock()
	defer p.ledgerMu.Unlock()
	defer wake(p.work)
	p.ledger.Skip(position)
}

func (p *publisher) queued() int {
	p.ledgerMu.Lock()
	defer p.ledgerMu.Unlock()
	return p.ledger.Queued()
}

func (p *publisher) resting() bool { return p.next().Action == cut.Rest }
