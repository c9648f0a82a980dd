package mirror

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/writer"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/offsets"
)

const (
	maxLoads = 16
	// ignoredMarker is the metadata of the group's commit for a topic that feeds no table. No table has the records before it.
	ignoredMarker = "millrace-mirror-ignored"
)

// Checkpoints implements [connect.CheckpointKeeper].
func (t *Task) Checkpoints(ctx context.Context, commits map[connect.TopicPartition]connect.Commit) (map[connect.TopicPartition]connect.Checkpoint, error) {
	byPartition := make(map[connect.TopicPartition]*mirrored, len(commits))
	for tp := range commits {
		name, err := t.PartitionGroup(tp)
		if err != nil {
			return nil, err
		}
		if t.tables[name] == nil {
			t.tables[name] = &mirrored{name: name, partitions: map[connect.TopicPartition]*partition{}, holdsNull: map[string]bool{}}
		}
		byPartition[tp] = t.tables[name]
	}
	if err := t.load(ctx, byPartition); err != nil {
		return nil, err
	}
	checkpoints := map[connect.TopicPartition]connect.Checkpoint{}
	t.feeding = map[connect.TopicPartition]bool{}
	for tp, m := range byPartition {
		t.feeding[tp] = m.isPlanned() && t.wouldFeed(tp, m)
		checkpoint, isStored := m.sent.Checkpoint(tp, commits[tp])
		_, hasEntry := m.sent[tp]
		switch {
		case !t.feeding[tp]:
		case isStored:
			checkpoints[tp] = checkpoint
		case commits[tp].Metadata == ignoredMarker, !hasEntry && !offsets.IsForeign(commits[tp]):
			checkpoints[tp] = connect.Checkpoint{Offset: connect.NoOffset}
		}
	}
	return checkpoints, nil
}

// load opens the tables that some partitions feed. A table that has other partitions open has failed, and waits for its turn.
func (t *Task) load(ctx context.Context, byPartition map[connect.TopicPartition]*mirrored) error {
	_ = t.sources.model.Await(ctx, t.sources.sources, time.Now()) // A source that fails is shown, and its topics wait.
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
	isTopic := t.isTopic()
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
	for m, l := range due {
		if l.err == nil {
			l.err = t.sources.model.Await(ctx, t.sources.sourcesOf(t.sources.model.Tables()[m.name], l.contents.Stored), now)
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

// isTopic returns a test of whether a name is that of a routed topic. Any goroutine may call it.
func (t *Task) isTopic() func(string) bool {
	states := t.sources.model.Tables()
	return func(name string) bool { return states[name] != nil }
}

func (m *mirrored) hasFeedingPartition() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(m.partitions)), func(p *partition) bool { return p.feeds })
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
		isTopic := t.isTopic()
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

// Open implements [connect.SinkTask].
func (t *Task) Open(ctx context.Context, claims []connect.Claim) error {
	starts := map[connect.TopicPartition]connect.Commit{}
	for _, claim := range claims {
		tp := claim.TopicPartition
		name, err := t.PartitionGroup(tp)
		if err != nil {
			return err
		}
		m := t.tables[name]
		p := &partition{offsets: offsets.Open(claim, t.env.Seeker), table: m, feeds: t.feeding[tp], next: claim.Start, durable: claim.Start, committed: claim.Start}
		m.partitions[tp], t.partitions[tp] = p, p
		if !p.feeds {
			continue
		}
		starts[tp] = p.offsets.Commit(claim.Start)
		// The worker reports a gap itself. It cannot know that the table is new, or what an operator's tool has passed over.
		switch entry := m.sent[tp]; {
		case claim.Gap:
			m.draft.doubt, m.draft.doubtedAt = fmt.Sprintf("Kafka has removed records of %s", tp), time.Now()
		case claim.Start > entry.Offset:
			m.draft.lose([]string{tp.Topic}, fmt.Sprintf("the table lacks the records of %s from offset %d to %d", tp, entry.Offset, claim.Start-1))
		}
	}
	return t.env.Committer.Commit(ctx, starts)
}

// Revoke implements [connect.SinkTask].
func (t *Task) Revoke(ctx context.Context, partitions []connect.TopicPartition, lost bool) (err error) {
	affected := map[*mirrored]bool{}
	for _, tp := range partitions {
		if p := t.partitions[tp]; p != nil {
			affected[p.table] = true
		}
	}
	if !lost {
		t.commitNow(ctx, affected)
		err = t.commitOffsets(ctx, true)
	}
	for _, tp := range partitions {
		if p := t.partitions[tp]; p != nil {
			delete(p.table.partitions, tp)
			delete(t.partitions, tp)
		}
	}
	for m := range affected {
		switch {
		case len(m.partitions) == 0:
			m.close()
			m.sent = nil
			if m.failure.err == nil {
				delete(t.tables, m.name)
			}
		case lost:
			m.fail(connect.ErrPartitionsLost, time.Now())
		}
	}
	return err
}

// commitNow returns when some tables have committed all that they have, or have failed.
func (t *Task) commitNow(ctx context.Context, tables map[*mirrored]bool) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for m := range tables {
		if m.writer == nil {
			m.close()
		}
		m.awaitJob(ctx)
		if now := time.Now(); m.isPlanned() && (m.commitFacts(now).hasRecords || m.draft.isReshaped) {
			m.startCommit(&t.jobs, now)
		}
	}
	for m := range tables {
		m.awaitJob(ctx)
	}
}

// commitOffsets lets Kafka's group follow the tables. While a source cannot be read, it is not known which topics feed no table.
func (t *Task) commitOffsets(ctx context.Context, withIgnored bool) error {
	if withIgnored {
		t.ignoredAt = time.Now()
		withIgnored = t.sources.model.Failure(t.sources.sources) == nil
	}
	commits := map[connect.TopicPartition]connect.Commit{}
	for tp, p := range t.partitions {
		switch {
		case p.feeds && p.durable != p.committed:
			commits[tp] = p.offsets.Commit(p.durable)
		case !p.feeds && withIgnored && p.next != p.committed && p.table.failure.err == nil && !t.wouldFeed(tp, p.table):
			commits[tp] = connect.Commit{Offset: p.next, Metadata: ignoredMarker}
		}
	}
	if err := t.env.Committer.Commit(ctx, commits); err != nil {
		return err
	}
	for tp, commit := range commits {
		t.partitions[tp].committed = commit.Offset
	}
	return nil
}
