package mirror

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/writer"
)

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
