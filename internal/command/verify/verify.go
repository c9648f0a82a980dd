package verify

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/millrace-cdc/millrace/internal/command/pipeline"
	"github.com/millrace-cdc/millrace/internal/table"
)

// run compares the tables, and repairs them if asked to. The order of its steps lets writes go on meanwhile; see [keyState].
func run(ctx context.Context, cluster *pipeline.Cluster, p *pipeline.Pipeline, o options, out io.Writer, bar *progress) error {
	defer bar.clear()
	wait := &waiter{cluster: cluster, pipeline: p, timeout: o.timeout, progress: bar}
	if err := wait.forSources(ctx); err != nil { // so that the schema history is today's
		return err
	}
	tables, failures, err := p.Tables(ctx, o.tables)
	if err != nil {
		return err
	}
	for _, failure := range failures {
		if !errors.Is(failure, table.ErrNoRows) {
			return failure
		}
		fmt.Fprintf(out, "%s: not compared, since %v\n", failure.Name, failure.Err)
	}
	c, err := newComparison(tables, len(o.tables) > 0, p.Files, out, bar)
	if err != nil {
		return err
	}
	defer c.close()
	tablesNow := func() ([]*table.Table, error) {
		now, _, err := p.Tables(ctx, o.tables)
		return now, err
	}
	if err := gather(ctx, c, wait, tablesNow); err != nil {
		return err
	}
	if o.repair {
		return reportAndRepair(ctx, c, wait, newRepairer(cluster))
	}
	differences, err := c.report(ctx, func(*comparedShard, []string) error { return nil })
	if err == nil && differences > 0 {
		err = errors.New("the landed files differ from MySQL; --repair sends those keys again")
	}
	return err
}

// gather reads MySQL and the files into the comparison. reload returns the tables as they are by then.
func gather(ctx context.Context, c *comparison, wait *waiter, reload func() ([]*table.Table, error)) error {
	oldFiles, err := c.listFiles(ctx)
	if err != nil {
		return err
	}
	if err := c.readMySQL(ctx); err != nil {
		return err
	}
	if err := wait.forSources(ctx); err != nil {
		return err
	}
	if err := wait.forSink(ctx, c.topics()); err != nil {
		return err
	}
	allFiles, err := c.listFiles(ctx)
	if err != nil {
		return err
	}
	now, err := reload()
	if err != nil {
		return err
	}
	if altered := c.alteredShard(now); altered != nil {
		return fmt.Errorf("%s was altered meanwhile; run this again", altered.ID)
	}
	return c.readFiles(ctx, oldFiles, allFiles)
}

func reportAndRepair(ctx context.Context, c *comparison, wait *waiter, repairs *repairer) error {
	differences, err := c.report(ctx, func(s *comparedShard, key []string) error { return repairs.add(ctx, s, key) })
	if err != nil || differences == 0 {
		return err
	}
	if err := repairs.flush(ctx); err != nil {
		return err
	}
	if err := wait.forSink(ctx, c.topics()); err != nil {
		return err
	}
	c.printf("%d keys were sent again, and have landed.", differences-repairs.refused)
	if repairs.refused > 0 {
		return fmt.Errorf("%d keys cannot be repaired, %w; a new snapshot mends those that are missing or stale", repairs.refused, repairs.firstRefusal)
	}
	return nil
}
