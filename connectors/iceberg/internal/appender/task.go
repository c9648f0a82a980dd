// Package appender is the Iceberg sink's task that appends each record to its tables, exactly once.
//
// A task buffers rows, and at each interval commits them to each table along with its Kafka offsets. Once all
// tables have them, it commits the offsets to its consumer group. A new task starts at the group's offsets, and
// leaves out the records that a table already has. Any number of tasks may write to one table.
package appender

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/config"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/offsets"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/scratch"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// A task commits before its interval is over once it holds this many bytes of rows, or rows for this many files.
const (
	maxBufferedBytes = 512 << 20
	maxBuffers       = 5000
)

// minSpill is the memory below which spilling would not relieve the worker.
const minSpill = 1 << 20

// Task implements [connect.SinkTask].
type Task struct {
	env        *connect.SinkEnv
	config     *config.Config
	space      scratch.Space
	router     *router
	tables     *tableSet
	partitions map[connect.TopicPartition]*partition
	nextCommit time.Time
	// prepared holds the tables that have a row for the current record.
	prepared []*table
	reports  tableReports
}

// partition is an open partition of Kafka.
type partition struct {
	offsets offsets.Partition
	// committed is the group's offset, and next the offset after the records that have been put.
	committed, next int64
}

// NewTask leaves the catalog open when it is closed.
func NewTask(ctx context.Context, env *connect.SinkEnv, settings *config.Config, catalog iceberg.Catalog) (*Task, error) {
	space := scratch.NewSpace(env.Memory, maxBufferedBytes)
	space.SpillAbove = env.Memory.Limit() / 3 // Unlike a mirror, the task has no changes to sort in memory.
	t := &Task{
		env: env, config: settings, space: space, router: newRouter(&settings.Append, env.TaskEnv), tables: newTableSet(env.TaskEnv, settings, catalog, space),
		partitions: map[connect.TopicPartition]*partition{}, nextCommit: time.Now().Add(settings.CommitInterval),
	}
	if err := t.tables.openListed(ctx); err != nil {
		return nil, err
	}
	return t, nil
}

// Shortcuts implements [connect.ShortcutsDeclarer]. Raw JSON would not help, since every member is read.
func (*Task) Shortcuts() connect.Shortcuts { return connect.Shortcuts{NoHeaders: true} }

// Checkpoints implements [connect.CheckpointKeeper]. Every partition starts at the group's offset, since its tables
// are not known before its records are. The worker then tells offsets that an operator has deleted from lost ones.
func (t *Task) Checkpoints(context.Context, map[connect.TopicPartition]connect.Commit) (map[connect.TopicPartition]connect.Checkpoint, error) {
	return nil, nil
}

// Open implements [connect.SinkTask].
func (t *Task) Open(ctx context.Context, claims []connect.Claim) error {
	commits, foreign := map[connect.TopicPartition]connect.Commit{}, false
	for _, claim := range claims {
		p := &partition{offsets: offsets.Open(claim, t.env.Seeker), committed: claim.Start, next: claim.Start}
		t.partitions[claim.TopicPartition] = p
		commits[claim.TopicPartition] = p.offsets.Commit(claim.Start)
		foreign = foreign || offsets.IsForeign(claim.Committed)
	}
	t.tables.markStale()
	if foreign {
		err := awaitTakeover(ctx, t.env, t.config)
		if err != nil {
			return err
		}
	}
	return t.env.Committer.Commit(ctx, commits)
}

// Put implements [connect.SinkTask].
func (t *Task) Put(ctx context.Context, batch *connect.SinkBatch) error {
	p := t.partitions[batch.Original]
	for i := range batch.Records {
		r := &batch.Records[i]
		if r.Value.IsNull() {
			continue
		}
		err := t.prepare(ctx, p, r)
		if refused, ok := errors.AsType[refusal](err); ok {
			err = t.env.Rejecter.Reject(ctx, r, refused.cause)
			if err != nil { // The commit leaves the group's offset on the record, so that an operator can skip just that one.
				p.next = r.Offset
				return errors.Join(err, t.commit(ctx))
			}
		}
		for i := 0; i < len(t.prepared) && err == nil; i++ {
			err = t.prepared[i].addPrepared()
		}
		if err != nil {
			t.readAgain()
			return err
		}
	}
	p.next = batch.Next
	if t.tables.buffered.bytes >= maxBufferedBytes || t.tables.buffered.files >= maxBuffers {
		return t.commit(ctx)
	}
	return t.spillIfShort()
}

// refusal is the error of one record, which errors.tolerance may skip.
type refusal struct{ cause error }

func (r refusal) Error() string { return r.cause.Error() }

// prepare makes a record's row for each of its tables, even if one refuses it.
func (t *Task) prepare(ctx context.Context, p *partition, r *connect.Record) error {
	t.prepared = t.prepared[:0]
	routes, err := t.router.route(r)
	if err != nil {
		return err
	}
	var refusals []error
	for _, route := range routes {
		hasRow, err := t.tables.prepare(ctx, route, p, r)
		if hasRow {
			t.prepared = append(t.prepared, route.table)
		} else if refused, ok := errors.AsType[refusal](err); ok {
			refusals = append(refusals, fmt.Errorf("table %s: %w", route.name, refused.cause))
		} else if err != nil {
			return tableError(route.name, err)
		}
	}
	if len(refusals) > 0 {
		return refusal{errors.Join(refusals...)}
	}
	return nil
}

// spillIfShort covers the buffers that are too small to spill as they grow.
func (t *Task) spillIfShort() error {
	if !t.env.Memory.Exceeded() || t.space.Pool.Usage().Memory < minSpill {
		return nil
	}
	return t.tables.spill()
}

// Tick implements [connect.SinkTask].
func (t *Task) Tick(ctx context.Context) error {
	if !time.Now().Before(t.nextCommit) {
		err := t.commit(ctx)
		if err != nil {
			return err
		}
	}
	t.reports.update(t.tables.all)
	for _, table := range t.tables.all {
		table.upkeep.tick(ctx)
	}
	return t.spillIfShort()
}

// Flush implements [connect.SinkTask]. The task commits at its own interval.
func (*Task) Flush(context.Context, map[connect.TopicPartition]int64) (map[connect.TopicPartition]int64, error) {
	return nil, nil
}

// Revoke implements [connect.SinkTask].
func (t *Task) Revoke(ctx context.Context, partitions []connect.TopicPartition, lost bool) (err error) {
	if lost {
		t.readAgain()
	} else {
		err = t.commit(ctx)
	}
	for _, tp := range partitions {
		delete(t.partitions, tp)
	}
	return err
}

// Close implements [connect.SinkTask].
func (t *Task) Close() error {
	for _, table := range t.tables.all {
		table.upkeep.stop()
	}
	t.tables.discard()
	return t.space.Pool.Close()
}

func (t *Task) commit(ctx context.Context) error {
	t.nextCommit = time.Now().Add(t.config.CommitInterval)
	before, after := map[connect.TopicPartition]connect.Commit{}, map[connect.TopicPartition]connect.Commit{}
	for tp, p := range t.partitions {
		if p.next > p.committed {
			before[tp], after[tp] = p.offsets.Commit(p.committed), p.offsets.Commit(p.next)
		}
	}
	if len(after) == 0 {
		return nil
	}
	// This shows that the task still had its partitions after it had read the tables' offsets. A task
	// from before an operator's rewind would otherwise replace the offsets of the new run with its own.
	err := t.env.Committer.Commit(ctx, before)
	if err == nil {
		err = t.tables.commit(ctx)
	}
	if err == nil {
		err = t.env.Committer.Commit(ctx, after)
	}
	if err != nil {
		t.readAgain()
	}
	if errors.Is(err, errOvertaken) {
		t.env.Logger.Info("reading again from the group's offsets", "cause", err)
		return nil
	}
	for _, p := range t.partitions {
		p.committed = p.next
	}
	return err
}

// readAgain drops the buffered rows, and has their records come again.
func (t *Task) readAgain() {
	t.tables.discard()
	for tp, p := range t.partitions {
		p.next = p.committed
		t.env.Seeker.Reopen(tp)
	}
}
