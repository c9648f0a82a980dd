package mirror

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/offsets"
)

// ignoredMarker is the metadata of the group's commit for a topic that feeds no table. No table has the records before it.
const ignoredMarker = "millrace-mirror-ignored"

// Checkpoints implements [connect.CheckpointKeeper].
func (t *Task) Checkpoints(ctx context.Context, commits map[connect.TopicPartition]connect.Commit) (map[connect.TopicPartition]connect.Checkpoint, error) {
	byPartition := make(map[connect.TopicPartition]*mirrored, len(commits))
	for tp := range commits {
		name, err := t.PartitionGroup(tp)
		if err != nil {
			return nil, err
		}
		if t.tables[name] == nil {
			t.tables[name] = &mirrored{name: name, logger: t.env.Logger, partitions: map[connect.TopicPartition]*partition{}, holdsNull: map[string]bool{}}
		}
		byPartition[tp] = t.tables[name]
	}
	if err := t.load(ctx, byPartition); err != nil {
		return nil, err
	}
	checkpoints := map[connect.TopicPartition]connect.Checkpoint{}
	t.feeding, t.decidedAt = map[connect.TopicPartition]bool{}, time.Now()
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

// Open implements [connect.SinkTask].
func (t *Task) Open(ctx context.Context, claims []connect.Claim) error {
	starts := map[connect.TopicPartition]connect.Commit{}
	// The worker has just stored the losses that it can see. Another for the same records would have the table reloaded twice.
	found := map[string]string{}
	for _, loss := range t.writers.Upstream.Losses() {
		if !loss.Time.Before(t.decidedAt.Truncate(time.Millisecond)) {
			found[loss.Topic] = loss.Cause
		}
	}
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
		switch entry := m.sent[tp]; {
		case found[tp.Topic] != "":
			m.draft.doubt, m.draft.doubtedAt = found[tp.Topic], time.Now()
		case claim.Start > entry.Offset: // The table has been dropped, or an operator's tool has moved the offset.
			m.draft.lose([]string{tp.Topic}, fmt.Sprintf("the table lacks the records of %s from offset %d to %d", tp, entry.Offset, claim.Start-1))
		}
	}
	for _, m := range t.tables {
		t.reopenMisplaced(m)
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
