package mirror

import (
	"context"
	"errors"
	"log/slog"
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
	logger     *slog.Logger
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
	// count is that of the failures since the last commit, and last is the latest of them.
	count   int
	last    error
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
	} else if t.failure.count == 0 && !errors.Is(err, context.Canceled) {
		t.logger.Warn("A table has failed, and will read its records again from its last commit", "table", t.name, "error", err)
	}
	t.failure = failure{err: err, last: err, count: t.failure.count + 1, retryAt: now.Add(min(time.Second<<min(t.failure.count, 8), maxRetryDelay))}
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

// trouble returns why the table is not written. One that has failed twice in a row is in trouble until it commits.
func (t *mirrored) trouble(now time.Time) error {
	if t.isPlanned() && t.failure.count > 1 && (t.job != nil || t.draft.isReshaped || t.commitFacts(now).hasRecords) {
		return t.failure.last
	}
	return t.failure.err
}

// isPlanned reports whether the table is open, and has a layout.
func (t *mirrored) isPlanned() bool { return t.draft.layout != nil }

func (t *mirrored) nextOffset(tp connect.TopicPartition) int64 {
	if p := t.partitions[tp]; p != nil && p.feeds {
		return p.next
	}
	return -1
}

// hasMoved reports whether the table's checkpoint of a partition is behind. A replay may end at the very offset that it has.
func (t *mirrored) hasMoved(p *partition) bool {
	entry, exists := t.sent[p.offsets.Claim.TopicPartition]
	return p.feeds && (p.next != entry.Offset || p.next != p.durable || exists && entry.LogID != p.offsets.Claim.LogID)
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

// unsettled says why a table's snapshot may be wrong although its sources hold nothing against it, or returns "".
func (t *mirrored) unsettled(now time.Time) string {
	switch {
	case t.draft.suspicion(now) != "":
		return t.draft.suspicion(now)
	case t.draft.isReshaped || t.status.Suspicion != "" || t.isCommittingShape:
		return "its floor or its schema is not committed yet"
	}
	return ""
}

// completeUntil is later than the last snapshot says if nothing has come since.
func (t *mirrored) completeUntil(now time.Time) time.Time {
	if t.isPlanned() && t.job == nil && !t.draft.isReshaped && !t.commitFacts(now).hasRecords {
		t.shownComplete = t.complete.until
	}
	return t.shownComplete
}

func (t *mirrored) hasFeedingPartition() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(t.partitions)), func(p *partition) bool { return p.feeds })
}
