package mirror

import (
	"context"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/compact"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/config"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/convert"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/writer"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/scratch"
	"github.com/millrace-cdc/millrace/connectors/internal/warehouse"
	"github.com/millrace-cdc/millrace/internal/iceberg"
	"github.com/millrace-cdc/millrace/internal/table"
)

const (
	// requestTimeout bounds what the consumer waits for, such as the last commits before a rebalance.
	requestTimeout = 30 * time.Second
	upkeepInterval = 2 * time.Second
	// A table's changes go to its writer at applySize, and the consumer waits for the writer at maxPending.
	applySize, maxPending = 64 << 20, 256 << 20
)

// Task is a [connect.SinkTask] that mirrors the tables whose partitions it has.
type Task struct {
	env       *connect.SinkEnv
	interval  time.Duration
	writers   *writer.Env
	sources   sourceTables
	lines     *convert.Lines
	jobs      jobs
	stopJobs  context.CancelFunc
	sampler   sampler
	display   display
	topicless topicless

	tables     map[string]*mirrored
	partitions map[connect.TopicPartition]*partition
	// feeding holds what Checkpoints has decided about the partitions that are about to be opened.
	feeding   map[connect.TopicPartition]bool
	decidedAt time.Time
	// lastLoss is the time of the latest loss of the topic that is being put. It is zero until it has been looked up.
	lastLoss time.Time
	// ignoredAt is when the offsets of topics that feed no table were last committed.
	ignoredAt time.Time
}

// NewTask starts to follow the sources. ctx lasts as long as the task.
func NewTask(ctx context.Context, env *connect.SinkEnv, c *Config, tables *config.Config, catalog iceberg.Catalog) (*Task, error) {
	model, err := warehouse.NewModel(ctx, &c.Warehouse, env, convert.NewLines())
	if err != nil {
		return nil, err
	}
	upstream, _ := env.Upstream.(table.Upstream) // The model has checked that.
	compaction := compact.NewEnv(scratch.NewSpace(env.Memory, c.SpillBytes), env.Logger)
	ctx, stop := context.WithCancel(ctx)
	t := &Task{
		env: env, interval: tables.CommitInterval, sources: sourceTables{model: model, sources: c.Sources}, lines: convert.NewLines(),
		writers: &writer.Env{
			Namespace:        writer.Namespace{Catalog: catalog, Name: c.Namespace, Connector: env.Connector},
			CreateProperties: tables.CreateProperties, WriteProperties: tables.WriteProperties, Compaction: compaction, Upstream: upstream,
		},
		jobs: newJobs(ctx, env.TaskEnv), stopJobs: stop,
		sampler: sampler{env: env, sources: c.Sources, interval: min(max(tables.CommitInterval/4, time.Second), 10*time.Second)},
		display: newDisplay(env.TaskEnv), tables: map[string]*mirrored{}, partitions: map[connect.TopicPartition]*partition{},
	}
	t.topicless = topicless{env: env.TaskEnv, jobs: &t.jobs, writers: t.writers, sources: &t.sources}
	return t, nil
}

// Shortcuts implements [connect.ShortcutsDeclarer].
func (*Task) Shortcuts() connect.Shortcuts { return connect.Shortcuts{RawJSON: true, NoHeaders: true} }

// PartitionGroup implements [connect.PartitionGrouper].
func (t *Task) PartitionGroup(tp connect.TopicPartition) (string, error) {
	return t.env.TopicRouter.RoutedTopic(tp.Topic)
}

// Tick implements [connect.SinkTask].
func (t *Task) Tick(ctx context.Context) error {
	if err := t.updateModel(ctx); err != nil {
		return err
	}
	now := time.Now()
	t.sampler.tick(t.jobs.taskCtx, t.sources.model, now)
	for _, m := range t.tables {
		if len(m.partitions) == 0 { // Revoke has left it, so that a table which is reopened remembers its failures.
			delete(t.tables, m.name)
			continue
		}
		if m.job != nil && m.job.hasEnded() {
			m.finishJob(now)
		}
		if m.isPlanned() {
			m.complete.advance(t.sampler.latest, m.draft.state, m.nextOffset)
		}
		if m.job == nil {
			t.startJob(m, now)
		}
	}
	if t.env.Task == 0 {
		t.topicless.tick(t.sampler.latest, now)
	}
	t.display.show(&t.sources, t.tables, now)
	return t.commitOffsets(ctx, now.Sub(t.ignoredAt) >= min(t.interval, 10*time.Second))
}

// updateModel has each open table follow the model.
func (t *Task) updateModel(ctx context.Context) error {
	changed, err := t.sources.update(ctx)
	if !changed || err != nil {
		return err
	}
	t.display.isStale = true
	for _, m := range t.tables {
		t.reopenMisplaced(m)
		t.plan(m, false)
	}
	return nil
}

// reopenMisplaced has the partitions opened again whose topic has joined or left a table.
func (t *Task) reopenMisplaced(m *mirrored) {
	for tp, p := range m.partitions {
		if m.failure.err == nil && p.feeds != t.wouldFeed(tp, m) {
			t.env.Seeker.Reopen(tp)
		}
	}
}

// wouldFeed reports whether a partition's records belong in a table that has not failed.
func (t *Task) wouldFeed(tp connect.TopicPartition, m *mirrored) bool {
	isAbsent := m.writer != nil && m.draft.previous == nil
	return t.sources.feeds(tp.Topic, m.name) && (!isAbsent || !isGone(t.sources.model.Tables()[m.name]))
}

// plan has an open table follow the model. One that has left the model keeps its layout until its partitions are reopened.
func (t *Task) plan(m *mirrored, force bool) {
	state := t.sources.model.Tables()[m.name]
	if m.writer == nil || state == nil || m.draft.previous == nil && isGone(state) {
		return
	}
	err := t.sources.refusal(state)
	if err == nil {
		err = m.draft.follow(state, m.holdsNull, force)
	}
	if err != nil {
		m.fail(err, time.Now())
	}
}

func (t *Task) startJob(m *mirrored, now time.Time) {
	switch {
	case m.writer == nil && m.failure.err != nil && now.After(m.failure.retryAt):
		t.startProbe(m, now)
	case !m.isPlanned():
	case m.commitFacts(now).isCommitDue(t.interval):
		m.startCommit(&t.jobs, now)
	case m.draft.pending() >= applySize || len(m.draft.steps) > 0 && m.draft.pending() == 0:
		m.startApply(&t.jobs, func(context.Context, *writer.Table) error { return nil }, func() {})
	case now.Sub(m.tended) >= upkeepInterval:
		// However many tables there are, an idle task loads at most two a second.
		m.startUpkeep(&t.jobs, now, max(t.interval, time.Duration(len(t.tables))*time.Second/2))
	}
}

// Flush implements [connect.SinkTask]. The task commits its offsets itself.
func (*Task) Flush(context.Context, map[connect.TopicPartition]int64) (map[connect.TopicPartition]int64, error) {
	return nil, nil
}

// Close implements [connect.SinkTask].
func (t *Task) Close() error {
	t.stopJobs()
	for _, m := range t.tables {
		m.close()
	}
	t.topicless.wait()
	t.sampler.wait()
	t.display.close()
	t.sources.model.Close()
	return t.writers.Compaction.Space.Pool.Close()
}
