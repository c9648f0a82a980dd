package verify

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/internal/table"
)

// changeReader visits the lines of the records that a sink had not committed at some moment, up to the latest that Kafka has.
type changeReader func(ctx context.Context, visit func(table string, line []byte) error) error

// gatherMirror is [comparison.gather] for a mirror. A snapshot of each table stands for the old files. A later snapshot could not
// stand for the new ones, since it lacks the rows that came and went between the two. So the later changes are read from Kafka.
func (c *comparison) gatherMirror(ctx context.Context, p livePipeline) error {
	tables := c.modelTables()
	err := p.awaitMends(ctx, tables)
	if err != nil {
		return err
	}
	before, err := statesOf(ctx, tables)
	if err != nil {
		return err
	}
	suspects, err := p.awaitSink(ctx, tables)
	if err != nil {
		return err
	}
	readChanges, err := p.markChanges(ctx, tables)
	if err != nil {
		return err
	}
	for _, t := range c.tables {
		err = c.readMirror(ctx, p, t, before)
		if err != nil {
			return err
		}
	}
	c.readMySQL(ctx)
	err = p.awaitSources(ctx)
	if err != nil {
		return err
	}
	err = c.findChanges(ctx, p, before)
	if err != nil {
		return err
	}
	byName := map[string]*comparedTable{}
	for _, t := range c.tables {
		if t.readErr != nil && !t.changed {
			return t.readErr
		}
		t.addSuspects(suspects)
		byName[t.Name] = t
	}
	return readChanges(ctx, func(name string, line []byte) error {
		t := byName[name]
		if t == nil {
			return nil
		}
		rows, _ := t.parse(line) // The sink takes no row from such a record either.
		return c.addLanded(t, rows, fromNewFile)
	})
}

// readMirror waits until a table has its model's columns, and stores its rows.
func (c *comparison) readMirror(ctx context.Context, p livePipeline, t *comparedTable, before map[string]tableState) error {
	var snapshot table.MirrorSnapshot
	err := p.awaitColumns(ctx, t.Name, func(ctx context.Context) (done bool, err error) {
		snapshot, t.readErr = c.scope.mirror.Snapshot(ctx, t.Table)
		if !errors.Is(t.readErr, table.ErrOtherColumns) {
			return true, t.readErr
		}
		err = c.findChanges(ctx, p, before) // The mirror may be ahead of the model, and not behind it.
		return t.changed, err
	})
	if err != nil || t.readErr != nil {
		return err
	}
	shards := map[table.ShardID]*comparedShard{}
	for _, s := range t.shards {
		shards[s.ID] = s
	}
	visit := func(row *table.MirroredRow) error {
		s := shards[row.Shard]
		if s == nil {
			t.addProblem(unknownShard, func() string {
				return fmt.Sprintf("they are from tables that the named sources do not capture, such as %q; name every source of the mirror", row.Shard)
			})
			return nil
		}
		e := s.newEntry(func(c *table.Column, _ *table.Field) (string, bool) { return row.Value(c) }, s.currentLayout(), fromOldFile, false)
		if e == nil {
			return nil
		}
		e.rank = []byte(row.Order)
		return c.store.add(e)
	}
	t.result.Objects = snapshot.Files()
	c.progress.begin("Reading "+t.Name, "files", int64(snapshot.Files()))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxReads)
	for file := range snapshot.Files() {
		group.Go(func() error {
			defer c.progress.advance()
			return snapshot.Rows(ctx, file, visit)
		})
	}
	return group.Wait()
}

// mirroredKey is the tally of a key in a mirror, where a second row is a fault and not an older version.
type mirroredKey struct {
	state keyState
	rows  int
}

func (k *mirroredKey) add(e *entry) {
	if e.origin == fromOldFile {
		k.rows++
	}
	k.state.add(e)
}

func (k *mirroredKey) compare() mismatch {
	if k.rows > 1 && k.state.mysql == nil {
		return mismatch{kind: undeleted, rows: k.rows}
	} else if k.rows > 1 {
		return mismatch{kind: undeleted, rows: k.rows - 1}
	}
	return k.state.compare()
}

// mirroredCount is the tally of one content of a row, in a mirrored table without a key. The mirror may have applied some
// of the changes from Kafka already, and MySQL may have been read before others. So any count that they could lead to is right.
type mirroredCount struct{ inMySQL, stored, added, removed int }

func (c *mirroredCount) add(e *entry) {
	switch {
	case e.origin == fromMySQL:
		c.inMySQL++
	case e.origin == fromOldFile:
		c.stored++
	case e.deleted:
		c.removed++
	default:
		c.added++
	}
}

func (c *mirroredCount) compare() mismatch {
	if lacking := c.inMySQL - (c.stored + c.added); lacking > 0 {
		return mismatch{kind: missing, rows: lacking}
	}
	if surplus := c.stored - c.removed - c.inMySQL; surplus > 0 {
		return mismatch{kind: undeleted, rows: surplus}
	}
	return mismatch{}
}
