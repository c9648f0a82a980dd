package sink

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

// unreadSubject is the subject of the status line about records that Kafka has and does not deliver.
const unreadSubject = "unread records"

// stallWatcher says in the trace when a sink's partitions hold records that do not arrive.
type stallWatcher struct {
	attempt *task.Attempt
	client  *kafka.Client
	backlog *Backlog

	mu sync.Mutex
	// fetching is how far each partition has been fetched. It is nil between streams.
	fetching kafka.Offsets
	// fetchErr is the latest fetch error since the last check.
	fetchErr error

	// These are from the last check.
	reached, ends kafka.Offsets
	endsUnknown   bool
}

func watchStalls(ctx context.Context, a *task.Attempt, client *kafka.Client, backlog *Backlog) (_ *stallWatcher, stop func()) {
	w := &stallWatcher{attempt: a, client: client, backlog: backlog}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		defer a.SetWarning(unreadSubject, "")
		for backoff.Sleep(ctx, task.StalledAfter) == nil {
			if line := w.check(ctx); ctx.Err() == nil {
				a.SetWarning(unreadSubject, line)
			}
		}
	})
	return w, func() { cancel(); running.Wait() }
}

func (w *stallWatcher) begin(from kafka.Offsets) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fetching = from
}

func (w *stallWatcher) fetched(all []kafka.Fetched) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, f := range all {
		w.fetching[f.TopicPartition] = f.Next
	}
}

func (w *stallWatcher) setFetchError(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fetchErr = err
}

// check returns "" unless a partition has had records waiting since the last check, or
// Kafka has failed to report the partitions' ends at both checks.
func (w *stallWatcher) check(ctx context.Context) string {
	w.mu.Lock()
	reached, fetchErr := maps.Clone(w.fetching), w.fetchErr
	w.fetchErr = nil
	w.mu.Unlock()
	partitions := slices.Collect(maps.Keys(w.backlog.commits()))
	if paused, _ := w.attempt.Pause.Get(); paused {
		reached = nil
	}
	var stuck []connect.TopicPartition
	anyMoved := false
	for tp, offset := range reached {
		if before, known := w.reached[tp]; known && before != offset {
			anyMoved = true
		} else if known && w.ends[tp] > offset {
			stuck = append(stuck, tp)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, task.StalledAfter/2)
	defer cancel()
	asked := time.Now()
	ends, err := w.client.EndOffsets(ctx, partitions)
	if err == nil {
		w.backlog.observed(ends, asked)
	}
	wereUnknown := w.endsUnknown
	w.reached, w.ends = reached, ends
	w.endsUnknown = err != nil
	if w.endsUnknown && wereUnknown {
		return "Kafka does not tell how far the task's partitions reach, so records may be waiting: " + err.Error()
	}
	if len(stuck) == 0 {
		return ""
	}
	slices.SortFunc(stuck, connect.TopicPartition.Compare)
	return w.explain(ctx, stuck, fetchErr, anyMoved)
}

func (w *stallWatcher) explain(ctx context.Context, stuck []connect.TopicPartition, fetchErr error, anyMoved bool) string {
	describe := func(tp connect.TopicPartition, cause string) string {
		return fmt.Sprintf("The records of %s from offset %d on do not arrive: %s", tp, w.reached[tp], cause)
	}
	if fetchErr != nil {
		return describe(stuck[0], fetchErr.Error())
	}
	if stable, err := w.client.StableOffsets(ctx, stuck); err == nil && w.attempt.Spec.Consumer.ReadsCommitted() {
		for _, tp := range stuck {
			if stable[tp] <= w.reached[tp] {
				return describe(tp, "a producer's transaction is still open there; if this lasts, find it with kafka-transactions.sh")
			}
		}
	}
	if anyMoved { // a slow sink may not have come to them yet
		return ""
	}
	return describe(stuck[0], "the sink takes no more, or the broker does not answer fetches")
}
