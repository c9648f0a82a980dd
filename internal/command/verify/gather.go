package verify

import (
	"context"
	"fmt"
	"maps"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

// gather reads MySQL and the files into the comparison. The order of its steps lets writes go on meanwhile; see [keyState].
func (c *comparison) gather(ctx context.Context, p livePipeline) error {
	tables := c.modelTables()
	if err := p.awaitMends(ctx, tables); err != nil {
		return err
	}
	before, err := statesOf(ctx, tables)
	if err != nil {
		return err
	}
	oldFiles, err := c.listFiles(ctx)
	if err != nil {
		return err
	}
	c.readMySQL(ctx)
	if err := p.awaitSources(ctx); err != nil {
		return err
	}
	if err := p.awaitMends(ctx, tables); err != nil {
		return err
	}
	suspects, err := p.awaitSink(ctx, tables)
	if err != nil {
		return err
	}
	allFiles, err := c.listFiles(ctx)
	if err != nil {
		return err
	}
	if err := c.findChanges(ctx, p, before); err != nil {
		return err
	}
	for _, t := range c.tables {
		if t.readErr != nil && !t.changed {
			return t.readErr
		}
		t.addSuspects(suspects)
	}
	return c.readFiles(ctx, oldFiles, allFiles)
}

// findChanges marks the tables whose definitions or gaps are not as they were before MySQL was read.
// The floors of any other table are older than that reading, so the rows below them were dead in it too.
func (c *comparison) findChanges(ctx context.Context, p livePipeline, before map[string]tableState) error {
	now, _, err := p.tables(ctx)
	if err != nil {
		return err
	}
	after, err := statesOf(ctx, now)
	for _, t := range c.tables {
		t.changed = !maps.Equal(before[t.Name], after[t.Name])
	}
	return err
}

// tableState changes with each event that alters a table's rows other than through the binlog's rows.
type tableState map[table.ShardID]shardState

type shardState struct {
	versions, gaps    int
	dropped           bool
	emptied, reloaded string
}

// statesOf returns the state of each table, by its name.
func statesOf(ctx context.Context, tables []*table.Table) (map[string]tableState, error) {
	states := map[string]tableState{}
	bySource := map[*table.Source]*connect.Gaps{}
	for _, t := range tables {
		states[t.Name] = tableState{}
		for _, s := range t.Shards {
			if bySource[s.Source] == nil {
				gaps, err := s.Source.Database.Gaps(ctx)
				if err != nil {
					return nil, fmt.Errorf("%s: %w", s.Source.Connector, err)
				}
				bySource[s.Source] = gaps
			}
			gaps := bySource[s.Source].Of(s.ID.Name())
			states[t.Name][s.ID] = shardState{
				versions: len(s.Versions), gaps: len(gaps.Stale), dropped: s.Dropped, emptied: gaps.Emptied.Order, reloaded: gaps.Reloaded.Order,
			}
		}
	}
	return states, nil
}
