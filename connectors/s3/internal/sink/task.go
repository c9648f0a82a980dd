// Package sink is the task that writes records to an object store.
//
// On the task's goroutine, a writer for each Kafka partition appends records to its open segment, and
// closes that when a rotation is due. A publisher goroutine for each partition then records, publishes
// and commits the closed segments, in the order that package segment lays down.
package sink

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/spool"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/success"
)

// abortTimeout bounds the time for aborting the uploads of partitions that are given up.
const abortTimeout = 5 * time.Second

// Task implements [connect.SinkTask].
type Task struct {
	*resources
	encoder *recordEncoder
	writers map[connect.TopicPartition]*writer
	memory  memoryLimiter
	// cleanupRefused is true once the store has refused to list or abort uploads.
	cleanupRefused bool
}

// resources are what all of a task's goroutines use. No field changes, and each is safe for concurrent use.
type resources struct {
	config     *Config
	env        *connect.SinkEnv
	store      store.Store
	metrics    metrics
	pool       *spool.Pool
	packing    chan struct{} // a semaphore for maxPacking
	commits    *commitQueue
	supervisor *supervisor
	// published is nil, or is told the key of each object of values.
	published func(key string)
}

// NewTask returns a task that writes to bucket, and closes it in the end.
func NewTask(config *Config, bucket store.Store, env *connect.SinkEnv) *Task {
	if config.rotation.intervalIgnored {
		env.WarnOnce("rotate.interval.ms has no effect without a time partitioner; use rotate.schedule.interval.ms")
	}
	if !config.Partition.Names.FilesLieInPartitionDirectory() && config.Success.Enabled() {
		env.WarnOnce(success.Setting + " has no effect, since objects lie below their directories while file.delim holds a slash; choose another file.delim")
	}
	shared := &resources{
		config: config, env: env, store: bucket, metrics: newMetrics(env.Metrics), pool: spool.NewPool(env.Memory),
		packing: make(chan struct{}, maxPacking), commits: newCommitQueue(env), supervisor: newSupervisor(),
	}
	writers := map[connect.TopicPartition]*writer{}
	return &Task{resources: shared, encoder: newRecordEncoder(shared), writers: writers, memory: memoryLimiter{resources: shared, writers: writers}}
}

// OnPublished has the task report each object of values, after it is published and before its offsets are committed.
// Call it before Open. report must be safe for concurrent use, and must not block.
func (t *Task) OnPublished(report func(key string)) { t.published = report }

// Shortcuts implements [connect.ShortcutsDeclarer].
func (t *Task) Shortcuts() connect.Shortcuts { return t.config.Format.Shortcuts() }

// Put implements [connect.SinkTask].
func (t *Task) Put(ctx context.Context, batch *connect.SinkBatch) error {
	if err := t.supervisor.failed(); err != nil {
		return err
	}
	w := t.writers[batch.Original]
	if w == nil {
		return fmt.Errorf("%w: got records of %s, which is not open", connect.ErrPartitionsLost, batch.Original)
	}
	if err := w.put(ctx, batch, time.Now().UnixMilli()); err != nil {
		return err
	}
	return t.memory.applyBackpressure(ctx)
}

// Tick implements [connect.SinkTask].
func (t *Task) Tick(context.Context) error {
	if err := t.supervisor.failed(); err != nil {
		return err
	}
	now := time.Now().UnixMilli()
	for _, w := range t.writers {
		if err := w.tick(now); err != nil {
			return err
		}
	}
	usage := t.pool.Usage()
	t.metrics.buffered.Set(float64(usage.Memory))
	t.metrics.spilled.Set(float64(usage.Disk))
	return t.memory.free()
}

// Flush implements [connect.SinkTask]. It closes no segment, so that object names do
// not depend on when it is called.
func (t *Task) Flush(context.Context, map[connect.TopicPartition]int64) (map[connect.TopicPartition]int64, error) {
	for _, w := range t.writers {
		w.skipDropped()
	}
	return nil, t.supervisor.failed()
}

// Revoke implements [connect.SinkTask]. Unless the partitions are lost, it publishes their closed
// segments. The next owner reads the records of the open ones again.
func (t *Task) Revoke(ctx context.Context, partitions []connect.TopicPartition, lost bool) (err error) {
	var leaving []*writer
	for _, tp := range partitions {
		if w := t.writers[tp]; w != nil {
			leaving = append(leaving, w)
			delete(t.writers, tp)
		}
	}
	if !lost {
		err = t.finish(ctx, leaving)
	}
	t.release(ctx, leaving)
	if len(t.writers) == 0 {
		t.supervisor.forgetFailure() // the task may be given partitions again
	}
	return err
}

func (t *Task) finish(ctx context.Context, writers []*writer) error {
	for _, w := range writers {
		w.skipDropped()
	}
	for _, w := range writers {
		err := t.supervisor.await(ctx, w.publisher.idle)
		if err != nil && ctx.Err() != nil {
			// A commit may be under way, and could land after one of the next owner's.
			return fmt.Errorf("%w: no time was left to finish the segments of %s: %w", connect.ErrPartitionsLost, w.partition, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// release stops writers and aborts their uploads, even if ctx has ended.
func (t *Task) release(ctx context.Context, writers []*writer) {
	for _, w := range writers {
		w.cancel()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
	defer cancel()
	var unpublished []*object
	for _, w := range writers {
		unpublished = append(unpublished, w.stop()...)
	}
	_ = forEach(ctx, unpublished, func(ctx context.Context, o *object) error {
		o.discard(ctx)
		return nil
	})
}

// Close implements [connect.SinkTask].
func (t *Task) Close() error {
	t.release(context.Background(), slices.Collect(maps.Values(t.writers)))
	clear(t.writers)
	t.store.Close()
	return t.pool.Close()
}
