package mirror

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/convert"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/layout"
)

// Put implements [connect.SinkTask].
func (t *Task) Put(ctx context.Context, batch *connect.SinkBatch) error {
	p := t.partitions[batch.Original]
	m := p.table
	t.lastLoss = time.Time{}
	if p.feeds && m.isPlanned() && len(batch.Records) > 0 {
		if err := t.catchUp(ctx, m, m.draft.state.Sources, batch.InKafkaBy); err != nil {
			return err
		}
		m.lastRecord = time.Now()
	}
	for i := 0; i < len(batch.Records) && p.feeds && m.isPlanned(); i++ {
		if err := t.putRecord(ctx, m, batch, &batch.Records[i]); err != nil {
			return err
		}
	}
	p.next = batch.Next
	if m.draft.pending() >= maxPending {
		m.awaitJob(ctx)
	}
	if m.job == nil && m.draft.pending() >= applySize {
		t.startJob(m, time.Now())
	}
	return nil
}

// catchUp makes the model newer than some records. An older one could take them for another version of their table.
func (t *Task) catchUp(ctx context.Context, m *mirrored, sources []string, inKafkaBy time.Time) error {
	if t.sources.model.Defined(sources).After(inKafkaBy) {
		return nil
	}
	awaitCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	t.env.Go(func() { // A task that stops needs its time to commit the other tables.
		select {
		case <-t.env.Stopping:
			cancel()
		case <-awaitCtx.Done():
		}
	})
	if err := t.sources.model.Await(awaitCtx, sources, inKafkaBy); err != nil {
		m.fail(err, time.Now())
	}
	return t.updateModel(ctx)
}

func (t *Task) putRecord(ctx context.Context, m *mirrored, batch *connect.SinkBatch, r *connect.Record) error {
	if r.Topic != m.name {
		return fmt.Errorf("a transform has sent a record of %s to %s, and not to %s; a mirror can route only by a topic's name, as RegexRouter does",
			batch.Original.Topic, r.Topic, m.name)
	}
	line, err := t.lines.Text(r)
	if err != nil {
		return t.reject(ctx, m, r, err)
	}
	for hasCaughtUp := false; m.isPlanned(); {
		change, err := m.draft.converter.Convert(line)
		if err == nil {
			return m.draft.add(t.writers.Compaction.Space, change)
		}
		null, isNull := errors.AsType[*layout.NullError](err)
		switch {
		case isNull && !m.holdsNull[null.Column]:
			m.holdsNull[null.Column] = true
			t.plan(m, true)
		case errors.Is(err, convert.ErrUnknownShard) && !hasCaughtUp: // Another source may have begun to write to the topic.
			hasCaughtUp = true
			if err := t.catchUp(ctx, m, t.sources.sources, batch.InKafkaBy); err != nil {
				return err
			}
		case errors.Is(err, convert.ErrUnknownShard):
			t.passOverUnknownShard(m, batch.Original.Topic, r)
			return nil
		case errors.Is(err, convert.ErrOtherShape):
			t.passOver(m, batch.Original.Topic, r, "that lack source.order or a column")
			return nil
		default:
			return t.reject(ctx, m, r, err)
		}
	}
	return nil
}

// passOver reports a loss, unless one was stored after the record was written: the reload for that one makes up for the record too.
// Otherwise a long backlog would spoil one reload after another, until the source gave up.
func (t *Task) passOver(m *mirrored, topic string, r *connect.Record, which string) {
	if t.lastLoss.IsZero() {
		t.lastLoss = time.UnixMilli(0)
		for _, loss := range t.writers.Upstream.Losses() {
			if loss.Topic == topic {
				t.lastLoss = loss.Time
			}
		}
	}
	if m.draft.losses[topic] == "" && (r.Timestamp == connect.NoTimestamp || r.Timestamp >= t.lastLoss.UnixMilli()) {
		m.draft.lose([]string{topic}, "the mirror has passed over records of "+topic+" "+which)
	}
}

// passOverUnknownShard reports one loss, which has the shard reloaded if its source is ever added.
func (t *Task) passOverUnknownShard(m *mirrored, topic string, r *connect.Record) {
	if !m.hasUnknownShard {
		m.hasUnknownShard = true
		t.env.WarnOnce("The topic " + topic + " has records of a table that no source of the mirror captures; to mirror them, add their source to " + SourcesSetting)
		t.passOver(m, topic, r, "from a table that its sources do not capture")
	}
}

func (t *Task) reject(ctx context.Context, m *mirrored, r *connect.Record, cause error) error {
	m.draft.doubt, m.draft.doubtedAt = "the mirror has skipped a record", time.Now().Add(t.interval) // The next commit stores the loss.
	return t.env.Rejecter.Reject(ctx, r, fmt.Errorf("the table %s: %w", m.name, cause))
}
