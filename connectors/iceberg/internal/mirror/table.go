package mirror

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/layout"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/writer"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/offsets"
	"github.com/millrace-cdc/millrace/connectors/internal/warehouse"
	"github.com/millrace-cdc/millrace/internal/table"
)

// mirrored is the table of one routed topic whose partitions the task has. Only its job touches its writer.
//
// It is open while it has a writer. After any failure it passes over its records, and once
// the cause is gone it has its partitions opened again, at the checkpoints that it then has.
type mirrored struct {
	name       string
	partitions map[connect.TopicPartition]*partition

	writer *writer.Table
	draft  draft
	job    *job
	// sent is what the last commit holds, even if it has not ended, and status what the last one that has ended does.
	sent   offsets.Stored
	status writer.Status
	// isCommittingShape means that a new layout is being committed.
	isCommittingShape bool

	complete completeness
	// shownComplete is how far readers find the table complete.
	shownComplete time.Time
	// lastRecord is when the last record came, and committed, tended and refreshed when those were last begun.
	lastRecord, committed, tended, refreshed time.Time

	failure failure
	// holdsNull outlasts a failure, so that the next plan does not fail as well.
	holdsNull map[string]bool
	// hasUnknownShard means that records of a shard that no source has have been passed over.
	hasUnknownShard bool
}

// partition is an open partition.
type partition struct {
	offsets offsets.Partition
	table   *mirrored
	// feeds means that the partition was opened at the table's checkpoint. Other topics, such as a heartbeat's, are read and dropped.
	feeds bool
	// next is the offset of the next record. Kafka's group should have durable, and has committed.
	next, durable, committed int64
}

// failure is why a table is not written. The zero failure is none.
type failure struct {
	err error
	// count is that of the failures since the last commit.
	count   int
	retryAt time.Time
}

const (
	// A table that fails again and again waits longer each time, since each attempt reads its records again.
	maxRetryDelay = 2 * time.Minute
	// probeDelay is the wait for a catalog that does not answer.
	probeDelay = 5 * time.Second
)

func (t *mirrored) open(w *writer.Table, contents writer.Contents, now time.Time) {
	t.writer, t.draft, t.failure.err = w, draft{previous: contents.Stored}, nil
	t.sent, t.status, t.complete = contents.Offsets, contents.Status, completeness{until: contents.Status.CompleteUntil}
	t.committed, t.tended, t.refreshed, t.shownComplete, t.isCommittingShape = now, now, now, contents.Status.CompleteUntil, false
}

// close drops what has not been committed.
func (t *mirrored) close() {
	if t.job != nil {
		t.job.cancel()
		<-t.job.done
	}
	if t.writer != nil {
		t.writer.Close()
	}
	freeSteps(t.draft.steps)
	t.writer, t.draft, t.job = nil, draft{}, nil
}

func (t *mirrored) fail(err error, now time.Time) {
	t.close()
	if null, isNull := errors.AsType[*layout.NullError](err); isNull {
		t.holdsNull[null.Column], t.failure.count = true, 0
	}
	t.failure = failure{err: err, count: t.failure.count + 1, retryAt: now.Add(min(time.Second<<min(t.failure.count, 8), maxRetryDelay))}
}

// finishJob takes the outcome of a job that has ended.
func (t *mirrored) finishJob(now time.Time) {
	j := t.job
	t.job = nil
	switch {
	case j.err == nil:
		j.succeeded()
	case t.writer == nil:
		t.failure.err, t.failure.retryAt = j.err, now.Add(probeDelay)
	default:
		t.fail(j.err, now)
	}
}

// awaitJob returns when the table has no job.
func (t *mirrored) awaitJob(ctx context.Context) {
	if t.job != nil {
		t.job.wait(ctx)
		t.finishJob(time.Now())
	}
}

// isPlanned reports whether the table is open, and has a layout.
func (t *mirrored) isPlanned() bool { return t.draft.layout != nil }

func (t *mirrored) nextOffset(tp connect.TopicPartition) int64 {
	if p := t.partitions[tp]; p != nil && p.feeds {
		return p.next
	}
	return -1
}

// hasMoved reports whether the table's checkpoint of a partition is behind.
func (t *mirrored) hasMoved(p *partition) bool {
	entry, exists := t.sent[p.offsets.Claim.TopicPartition]
	return p.feeds && (p.next != entry.Offset || exists && entry.LogID != p.offsets.Claim.LogID)
}

func (t *mirrored) commitFacts(now time.Time) commitFacts {
	facts := commitFacts{
		sinceCommit: now.Sub(t.committed), sinceRecord: now.Sub(t.lastRecord), hasRecords: t.draft.losses != nil, isReshaped: t.draft.isReshaped,
		suspicionChanged:    (t.draft.suspicion(now) == "") != (t.status.Suspicion == ""),
		awaitsReload:        slices.ContainsFunc(t.draft.state.Suspects, func(s warehouse.Suspect) bool { return s.Kind == table.Landing }),
		completesLastChange: t.complete.until.After(t.lastRecord) && !t.status.CompleteUntil.After(t.lastRecord) && t.complete.until.After(t.status.CompleteUntil),
	}
	for _, p := range t.partitions {
		facts.hasRecords = facts.hasRecords || t.hasMoved(p)
	}
	return facts
}

// startApply hands the steps to the writer, and then calls the rest of the job.
func (t *mirrored) startApply(js *jobs, rest func(context.Context, *writer.Table) error, succeeded func()) {
	slots := js.small
	if t.draft.pending() >= largeSize || slices.ContainsFunc(t.draft.steps, func(s writer.Step) bool { return s.Change.Alters }) {
		slots = js.large
	}
	w, steps := t.writer, t.draft.takeSteps()
	t.job = js.start(slots, func(ctx context.Context) error {
		defer freeSteps(steps)
		for _, step := range steps {
			if err := w.Apply(ctx, step); err != nil {
				return err
			}
		}
		return rest(ctx, w)
	}, succeeded)
}

func (t *mirrored) startCommit(js *jobs, now time.Time) {
	t.sent = maps.Clone(t.sent)
	durable := map[*partition]int64{}
	for tp, p := range t.partitions {
		if p.feeds {
			t.sent[tp], durable[p] = p.offsets.Entry(p.next), p.next
		}
	}
	t.committed, t.refreshed, t.isCommittingShape = now, now, t.draft.isReshaped
	commit := writer.Commit{Offsets: t.sent, Status: writer.Status{CompleteUntil: t.complete.until, Suspicion: t.draft.suspicion(now)}, Losses: t.draft.losses}
	t.draft.losses, t.draft.isReshaped = nil, false
	heldNull := maps.Clone(t.holdsNull)
	var stored writer.Status
	t.startApply(js, func(ctx context.Context, w *writer.Table) (err error) {
		stored, err = w.Commit(ctx, commit)
		return err
	}, func() {
		for p, offset := range durable {
			p.durable = offset
		}
		if commit.Losses != nil || stored.Suspicion != commit.Status.Suspicion {
			t.draft.doubt, t.draft.doubtedAt = stored.Suspicion, time.Now()
		}
		t.status, t.shownComplete, t.failure, t.isCommittingShape = stored, stored.CompleteUntil, failure{}, false
		maps.DeleteFunc(t.holdsNull, func(column string, _ bool) bool { return heldNull[column] }) // The schema remembers them.
	})
}

func (t *mirrored) startUpkeep(js *jobs, now time.Time, refreshInterval time.Duration) {
	w, refresh := t.writer, now.Sub(t.refreshed) >= refreshInterval
	t.tended = now
	if refresh {
		t.refreshed = now
	}
	t.job = js.start(js.small, func(ctx context.Context) error { return w.Upkeep(ctx, refresh) }, func() {})
}
