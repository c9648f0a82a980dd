// Package sink is the task that writes records to an object store.
//
// The worker's goroutine appends each partition's records to a draft, and seals
// it when a rotation is due. A publisher goroutine for each partition then takes
// the sealed cuts through the steps that package cut lays down.
package sink

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/spool"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/partition"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/success"
)

// Task implements [connect.SinkTask].
type Task struct {
	*shared
	partitioner partition.Partitioner
	shares      shares
	projector   *projector
	writers     map[connect.TopicPartition]*writer
	// shortSince is when the memory budget was first found exceeded, or zero.
	shortSince time.Time
	// sweepRefused is true once the store has refused to list or abort uploads.
	sweepRefused bool
}

// NewTask returns a task that writes to bucket, and closes it in the end.
func NewTask(config *Config, bucket store.Store, env *connect.SinkEnv) *Task {
	if config.rotation.intervalIgnored {
		env.WarnOnce("rotate.interval.ms has no effect without a time partitioner; use rotate.schedule.interval.ms")
	}
	if !config.Partition.Names.Traceable() && config.Success.Enabled() {
		env.WarnOnce(success.Setting + " has no effect, since objects lie below their directories while file.delim holds a slash; choose another file.delim")
	}
	return &Task{
		shared: &shared{
			config: config, env: env, store: bucket, pool: spool.NewPool(env.Memory), metrics: newMetrics(env.Metrics),
			commits:  newCommitQueue(env),
			requests: make(chan struct{}, maxRequests), packing: make(chan struct{}, maxPacking), progress: make(chan struct{}, 1),
		},
		partitioner: config.Partition.New(),
		shares:      newShares(config.Format.NewViews()),
		projector:   &projector{compatibility: config.compatibility, env: env},
		writers:     map[connect.TopicPartition]*writer{},
	}
}

// Shortcuts implements [connect.ShortcutsDeclarer].
func (t *Task) Shortcuts() connect.Shortcuts { return t.config.Format.Shortcuts() }

// Put implements [connect.SinkTask].
func (t *Task) Put(ctx context.Context, batch *connect.SinkBatch) error {
	if err := t.failed(); err != nil {
		return err
	}
	w := t.writers[batch.Original]
	if w == nil {
		return fmt.Errorf("%w: got records of %s, which is not open", connect.ErrPartitionsLost, batch.Original)
	}
	if err := w.put(ctx, batch, time.Now().UnixMilli()); err != nil {
		return err
	}
	return t.pushBack(ctx)
}

// Tick implements [connect.SinkTask].
func (t *Task) Tick(context.Context) error {
	if err := t.failed(); err != nil {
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
	return t.freeMemory()
}

// Flush implements [connect.SinkTask]. It seals nothing, so that object names do
// not depend on when it is called.
func (t *Task) Flush(context.Context, map[connect.TopicPartition]int64) (map[connect.TopicPartition]int64, error) {
	for _, w := range t.writers {
		w.skipDropped()
	}
	return nil, t.failed()
}

// Revoke implements [connect.SinkTask]. A clean one finishes the sealed cuts.
// The next owner reads the unsealed records again.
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
		t.forgetFailure() // the task may be given partitions again
	}
	return err
}

func (t *Task) finish(ctx context.Context, writers []*writer) error {
	for _, w := range writers {
		w.skipDropped()
	}
	for _, w := range writers {
		if err := t.await(ctx, w.publisher.resting); err != nil && ctx.Err() != nil {
			// A commit may be under way, and could land after one of the next owner's.
			return fmt.Errorf("%w: no time was left to finish the cuts of %s: %w", connect.ErrPartitionsLost, w.partition, err)
		} else if err != nil {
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
	_ = forEach(ctx, unpublished, func(ctx context.Context, o *object) error { o.discard(ctx); return nil })
}

// Close implements [connect.SinkTask].
func (t *Task) Close() error {
	t.release(context.Background(), slices.Collect(maps.Values(t.writers)))
	clear(t.writers)
	t.store.Close()
	return t.pool.Close()
}
