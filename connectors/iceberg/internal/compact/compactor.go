// Package compact keeps an Iceberg table quick to scan while it is written. It merges small files, rewrites
// those with many deleted rows or a dropped column, and has old snapshots expire. The work runs beside the
// writing, and the rows that are deleted meanwhile are deleted in the new files too.
package compact

import (
	"context"
	"errors"
	"time"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/fileset"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

const (
	// A table that nobody commits to here is looked at again after idleCheck. Work that has failed waits as long.
	idleCheck = 10 * time.Minute
	// costlyInterval is the least time between two jobs that may copy much for little gain.
	costlyInterval = time.Hour
)

// Owner is the writer of a table.
type Owner interface {
	// Sync syncs the table's [fileset.Set]. Its error ends [Compactor.Tick].
	Sync(ctx context.Context) error
	// Prepare adds to the commit of a compaction.
	Prepare(change *iceberg.Change)
	// IsOutdated reports whether a file must be rewritten, whatever its size.
	IsOutdated(file *fileset.File) bool
	// Watch returns the watcher of one job, or nil, and whether the files are sorted by its keys.
	Watch() (_ Watcher, sorted bool)
}

// Watcher sees the rows that a job writes. The job's goroutine calls it, except for End.
type Watcher interface {
	// AppendKey appends a row's key.
	AppendKey(dst []byte, row datafile.Row) []byte
	// Wrote is told of each row. The file is not filled in yet.
	Wrote(file *fileset.File, position int64, key []byte, row datafile.Row) error
	// End is called once the job is committed or given up, before the next [Owner.Sync].
	End()
}

// Compactor does the upkeep of one table. It is for one goroutine at a time, which also has the set.
type Compactor struct {
	env   *Env
	set   *fileset.Set
	owner Owner
	// reservedFiles leaves room for delete files, so that the first deletes need no merge of data files.
	reservedFiles int
	wasted        int64

	job                *job
	rewriting, expiry  *background
	nextIdle, nextPlan time.Time
	nextCostly         time.Time
	// planned and expired are the metadata for which no work is due.
	planned, expired *iceberg.Metadata
}

// New returns the compactor of a set.
func New(env *Env, set *fileset.Set, owner Owner) *Compactor {
	now := env.Now()
	return &Compactor{
		env: env, set: set, owner: owner, reservedFiles: fileset.MaxDeleteFiles,
		nextIdle: now.Add(idleCheck), nextCostly: now.Add(costlyInterval),
	}
}

// Tick commits the work that has ended, and starts what is due. Call it after each commit, and every few seconds.
// It sends no request if there is nothing to do. A failure of the work itself is logged, and the work is tried again later.
func (c *Compactor) Tick(ctx context.Context) error {
	if c.job != nil && c.rewriting.hasEnded() {
		err := c.finishJob(ctx)
		if err != nil {
			return err
		}
	}
	now, table := c.env.Now(), c.set.Store.Table
	if table.Metadata() != c.planned {
		c.nextIdle = now.Add(idleCheck)
	} else if now.After(c.nextIdle) {
		c.nextIdle, c.planned, c.expired = now.Add(idleCheck), nil, nil
		c.warn(table.Refresh(ctx))
	}
	if c.job == nil && table.Metadata() != c.planned && !now.Before(c.nextPlan) {
		err := c.owner.Sync(ctx)
		if err != nil {
			return err
		}
		c.startJob(ctx, now)
	}
	if c.expiry != nil && c.expiry.hasEnded() {
		c.warn(c.expiry.stop())
		c.expiry = nil
	}
	if c.expiry == nil && table.Metadata() != c.expired {
		c.expired, c.expiry = table.Metadata(), c.env.start(ctx, c.env.expiring, table.Upkeep)
	}
	return nil
}

// IsBusy reports whether a job is running, or waits for the next Tick to commit it.
func (c *Compactor) IsBusy() bool { return c.job != nil }

func (c *Compactor) startJob(ctx context.Context, now time.Time) {
	c.planned = c.set.Metadata
	j, err := c.planJob(&fileset.Edit{}, false)
	if j == nil && err == nil && now.After(c.nextCostly) {
		c.nextCostly = now.Add(costlyInterval)
		j, err = c.planJob(&fileset.Edit{}, true)
	}
	if j == nil || err != nil {
		c.postponeAfter(err)
		return
	}
	c.wasted = j.wasted
	j.watcher, j.sorted = c.owner.Watch()
	c.job, c.rewriting = j, c.env.start(ctx, c.env.compacting, j.run)
}

func (c *Compactor) finishJob(ctx context.Context) error {
	defer c.Cancel()
	c.planned = nil
	failure := c.rewriting.stop()
	if failure != nil {
		c.postponeAfter(failure)
		return nil
	}
	for attempt := 1; ; attempt++ {
		err := c.owner.Sync(ctx)
		if err != nil {
			return err
		}
		err = c.commitJob(ctx)
		if errors.Is(err, iceberg.ErrConflict) && attempt < MaxAttempts {
			continue
		}
		c.postponeAfter(err)
		return nil
	}
}

// MaxAttempts is how often a commit is worked out again after a conflict.
const MaxAttempts = 10

func (c *Compactor) commitJob(ctx context.Context) error {
	var edit fileset.Edit
	for _, r := range c.job.rewrites {
		err := r.replace(c.set, &edit)
		if err != nil {
			return err
		}
	}
	if len(edit.Added) == 0 || c.set.EqualityDeletes != "" {
		return nil
	}
	change := &iceberg.Change{Rewrite: true}
	c.owner.Prepare(change)
	return c.set.Commit(ctx, &edit, change)
}

func (c *Compactor) postponeAfter(err error) {
	if err != nil {
		c.planned, c.nextPlan = nil, c.env.Now().Add(idleCheck)
		c.warn(err)
	}
}

func (c *Compactor) warn(err error) {
	if err != nil {
		c.env.Logger.Warn("The upkeep of a table has failed, and will be tried again", "table", c.set.Store.Table.Name().String(), "error", err)
	}
}

// Inline returns an edit that also has the compaction that is due after it, if that is small. So a small table
// needs one commit, not two, and no snapshot of it is mostly the headers of files. The set's schema must be the edit's.
func (c *Compactor) Inline(ctx context.Context, edit *fileset.Edit) (*fileset.Edit, error) {
	if c.job != nil {
		return edit, nil
	}
	j, err := c.planJob(edit, false)
	if j == nil || err != nil || j.inputBytes() > c.env.MaxInline {
		return edit, err
	}
	weight := min(j.inputBytes(), maxInlining)
	err = c.env.inlining.Acquire(ctx, weight)
	if err != nil {
		return nil, err
	}
	defer c.env.inlining.Release(weight)
	c.wasted = j.wasted
	j.watcher, j.sorted = c.owner.Watch()
	defer j.end()
	err = j.run(ctx)
	if err != nil {
		return nil, err
	}
	edit = edit.Fork()
	for _, r := range j.rewrites {
		r.swap(edit)
	}
	return edit, nil
}

// Cancel gives up the job, if there is one. What it has uploaded is left to the removal of orphans.
func (c *Compactor) Cancel() {
	if c.job != nil {
		_ = c.rewriting.stop() // Nothing of it is used.
		c.job.end()
		c.job, c.planned = nil, nil
	}
}

// Close stops all work.
func (c *Compactor) Close() {
	c.Cancel()
	if c.expiry != nil {
		_ = c.expiry.stop() // The next task goes on with it.
	}
}
