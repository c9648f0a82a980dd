package mirror

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/writer"
)

const (
	maxLoads = 16
	// sourceWait is short, so that a task can stop. The partitions of a source that takes longer are opened again once it has been read.
	sourceWait = 2 * time.Second
)

// load opens the tables that some partitions feed. A table that has other partitions open has failed, and waits for its turn.
func (t *Task) load(ctx context.Context, byPartition map[connect.TopicPartition]*mirrored) error {
	awaitCtx, stopWaiting := context.WithTimeout(ctx, sourceWait)
	defer stopWaiting()
	_ = t.sources.model.Await(awaitCtx, t.sources.sources, time.Now()) // A source that fails is shown, and its topics wait.
	if err := t.updateModel(ctx); err != nil {
		return err
	}
	due := map[*mirrored]*loaded{}
	for tp, m := range byPartition {
		if m.writer == nil && t.sources.feeds(tp.Topic, m.name) && !m.hasFeedingPartition() {
			m.close()
			due[m] = &loaded{}
		}
	}
	loadCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	group, _ := connect.NewGroup(loadCtx)
	group.SetLimit(maxLoads)
	isTopic := t.sources.isTopic()
	for m, l := range due {
		group.Go(func() error {
			l.writer, l.contents, l.err = writer.Load(loadCtx, t.writers, m.name, isTopic)
			return nil
		})
	}
	if err := group.Wait(); err != nil || len(due) == 0 {
		return err
	}
	// Another task may have planned a table from newer definitions than the model has.
	now := time.Now()
	awaitCtx, stopWaiting = context.WithTimeout(ctx, sourceWait)
	defer stopWaiting()
	for m, l := range due {
		if l.err == nil {
			l.err = t.sources.model.Await(awaitCtx, t.sources.sourcesOf(t.sources.model.Tables()[m.name], l.contents.Stored), now)
		}
		if l.err != nil {
			m.failure.err, m.failure.retryAt = l.err, now.Add(probeDelay)
			continue
		}
		m.open(l.writer, l.contents, now)
		if l.contents.Stored != nil {
			t.sources.model.SetStored(m.name, l.contents.Stored.State.Floors())
		}
	}
	err := t.updateModel(ctx)
	for m := range due {
		t.plan(m, false)
	}
	return err
}

type loaded struct {
	writer   *writer.Table
	contents writer.Contents
	err      error
}

// startProbe finds out whether a table that has failed is worth reading its records again.
func (t *Task) startProbe(m *mirrored, now time.Time) {
	m.failure.retryAt = now.Add(probeDelay)
	reopen := func() {
		m.failure.retryAt = time.Now().Add(probeDelay)
		t.env.Seeker.Reopen(slices.Collect(maps.Keys(m.partitions))...)
	}
	state := t.sources.model.Tables()[m.name]
	switch {
	case state == nil:
		m.failure.err = nil
		reopen()
	case t.sources.refusal(state) != nil:
		m.failure.err = t.sources.refusal(state)
	default:
		var contents writer.Contents
		isTopic := t.sources.isTopic()
		m.job = t.jobs.start(t.jobs.small, func(ctx context.Context) (err error) {
			ctx, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			_, contents, err = writer.Load(ctx, t.writers, m.name, isTopic)
			return err
		}, func() {
			if err := t.sources.model.Failure(t.sources.sourcesOf(state, contents.Stored)); err != nil {
				m.failure.err = err
				return
			}
			reopen()
		})
	}
}
