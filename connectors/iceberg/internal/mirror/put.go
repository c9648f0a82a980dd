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
	if err := t.sources.model.Await(ctx, sources, inKafkaBy); err != nil {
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
			t.passOverUnknownShard(m, batch.Original.Topic)
			return nil
		case errors.Is(err, convert.ErrOtherShape):
			m.draft.lose([]string{batch.Original.Topic}, "the mirror has passed over records of "+batch.Original.Topic+" that lack source.order or a column")
			return nil
		default:
			return t.reject(ctx, m, r, err)
		}
	}
	return nil
}

// passOverUnknownShard reports one loss, which has the shard reloaded if its source is ever added.
func (t *Task) passOverUnknownShard(m *mirrored, topic string) {
	if !m.hasUnknownShard {
		m.hasUnknownShard = true
		cause := fmt.Sprintf("the mirror has passed over records of %s from a table that its sources do not capture", topic)
		t.env.WarnOnce(cause + "; if it should have them, add their source to " + SourcesSetting)
		m.draft.lose([]string{topic}, cause)
	}
}

func (t *Task) reject(ctx context.Context, m *mirrored, r *connect.Record, cause error) error {
	m.draft.doubt, m.draft.doubtedAt = "the mirror has skipped a record", time.Now().Add(t.interval) // The next commit stores the loss.
	return t.env.Rejecter.Reject(ctx, r, fmt.Errorf("the table %s: %w", m.name, cause))
}
