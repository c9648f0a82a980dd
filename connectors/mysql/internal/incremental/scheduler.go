package incremental

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mend"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// scheduler owns the queue. It applies signals and renames to it, and keeps the offset, the
// metrics and the routes up to date with it. It is part of [state].
type scheduler struct {
	source      capture.Source
	schema      *capture.Schema
	out         *capture.Output
	attachments capture.Attachments
	queue       queue
	mends       mend.Planner

	// changed wakes the goroutine that reads tables, and mendEnded the mender.
	changed, mendEnded chan struct{}
	// backlog is the routes' copy of the queue.
	backlog *atomic.Pointer[backlog]
}

// backlog lists the unfinished tables of each request. It never changes.
type backlog struct {
	paused      bool
	tables      [][]*target
	isFirstLoad []bool
}

func (b *backlog) queue() report.Queue {
	if len(b.tables) == 0 {
		return report.Queue{}
	}
	return report.Queue{Paused: b.paused, Tables: func(yield func(tabledef.TableID, bool) bool) {
		for i, targets := range b.tables {
			for _, t := range targets {
				if !yield(t.id(), b.isFirstLoad[i]) {
					return
				}
			}
		}
	}}
}

func newScheduler(p Params, q queue) *scheduler {
	return &scheduler{
		source: p.Source, schema: p.Schema, out: p.Out, attachments: p.Attachments, queue: q,
		changed: make(chan struct{}, 1), mendEnded: make(chan struct{}, 1), backlog: new(atomic.Pointer[backlog]),
	}
}

// add queues a request, unless it has no tables.
func (s *scheduler) add(ctx context.Context, r *request) error {
	if len(r.Tables) == 0 {
		return nil
	}
	if sizeOf(r.Tables) > maxListSize {
		return errListTooLong
	}
	if err := errors.Join(s.attachLongLists(ctx), s.attachIfLong(ctx, r)); err != nil {
		return err
	}
	s.queue.insert(r)
	if len(s.queue.encode()) > maxQueueSize {
		s.queue.Requests = slices.DeleteFunc(s.queue.Requests, func(other *request) bool { return other == r })
		return errQueueFull
	}
	s.source.Report.Log.Info("queued a snapshot", "id", r.ID, "kind", string(r.Kind), "tables", len(r.Tables))
	s.notifier(r).Started()
	s.save()
	return nil
}

// save must follow every change to the queue. It also removes the requests that have no table left.
func (s *scheduler) save() {
	s.queue.Requests = slices.DeleteFunc(s.queue.Requests, func(r *request) bool { return len(r.Tables) == 0 })
	s.out.SetOffsetKey(position.KeyQueue, s.queue.encode())
	published, count := &backlog{paused: s.queue.Paused}, 0
	for _, r := range s.queue.Requests {
		published.tables, published.isFirstLoad = append(published.tables, r.Tables), append(published.isFirstLoad, r.Kind.isFirstLoad())
		count += len(r.Tables)
	}
	previous := s.backlog.Swap(published)
	// A queue that stays empty leaves the gauges to the initial snapshot.
	if count > 0 || previous != nil && len(previous.tables) > 0 {
		s.source.Report.SetQueue(published.queue())
		s.source.Report.RemainingTables.Set(float64(count))
		s.source.Report.SnapshotRunning.Set(float64(min(count, 1)))
	}
	wake(s.changed)
}

func wake(goroutine chan<- struct{}) {
	select {
	case goroutine <- struct{}{}:
	default:
	}
}

// recordOutcome tells the mender how a request has ended, if that is a mend.
func (s *scheduler) recordOutcome(r *request, outcome mend.Outcome) {
	if r.Kind == kindMend {
		s.mends.Ended(time.Now(), s.source.GapName(r.Tables[0].id()), outcome)
		wake(s.mendEnded)
	}
}

// followRename queues a renamed table under its new name as well. A table that is being read
// starts again if another takes its name. A mend does not follow, since the new name gets a gap of its own.
func (s *scheduler) followRename(from, to tabledef.TableID) {
	for _, r := range s.queue.Requests {
		indexOf := func(id tabledef.TableID) int {
			return slices.IndexFunc(r.Tables, func(t *target) bool { return s.schema.Same(t.id(), id) })
		}
		switch fromIndex, toIndex := indexOf(from), indexOf(to); {
		case toIndex == 0:
			r.Cursor = cursor{}
		case r.Kind != kindMend && fromIndex >= 0 && toIndex < 0 && s.source.Config.Filter.Captures(to):
			r.Tables = append(r.Tables, &target{Database: to.Database, Name: to.Name, Condition: r.Tables[fromIndex].Condition})
		default:
			continue
		}
		s.save()
	}
}

// endTable takes the current table out of the queue, and ends its request if it was the last.
func (s *scheduler) endTable(ctx context.Context, b *stream.Boundary, outcome mend.Outcome) error {
	r := s.queue.current()
	s.recordOutcome(r, outcome)
	if len(r.Tables) > 1 {
		r.removeFirst()
		s.save()
		return fatal(b.Flush(ctx))
	}
	// Kafka gets all rows first, so that whoever reads the notification can find them.
	if err := b.Commit(ctx); err != nil {
		return fatal(err)
	}
	s.notifier(r).Completed()
	r.removeFirst()
	s.save()
	if err := b.Commit(ctx); err != nil {
		return fatal(err)
	}
	if r.Kind == kindInitial {
		s.source.Report.SnapshotCompleted.Set(1)
	}
	s.source.Report.Log.Info("snapshot finished", "id", r.ID, "kind", string(r.Kind))
	return nil
}

func (s *scheduler) notifier(r *request) capture.Notifier {
	n := capture.Notifier{Source: s.source, Out: s.out}
	if s.source.NotificationsEnabled() { // The list may be very long.
		n.Tables = r.ids()
	}
	if r.Kind.isIncremental() {
		n.SignalID = r.ID
	}
	return n
}

func (s *scheduler) currentNotifier() capture.Notifier { return s.notifier(s.queue.current()) }
