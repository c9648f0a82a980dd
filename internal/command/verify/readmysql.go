package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
)

// readMySQL keeps a shard's error in its table, since DDL that has run meanwhile may be the cause.
func (c *comparison) readMySQL(ctx context.Context) {
	live := slices.DeleteFunc(slices.Clone(c.shards), func(s *comparedShard) bool { return s.Dropped })
	fail := func(s *comparedShard, err error) {
		if err != nil {
			s.table.readErr = cmp.Or(s.table.readErr, fmt.Errorf("reading %s: %w", s.ID, err))
		}
	}
	var total int64
	for _, s := range live {
		rows, err := s.Rows.Estimate(ctx)
		fail(s, err)
		total += rows
	}
	c.progress.begin("Reading MySQL", "rows", total)
	for _, s := range live {
		if s.table.readErr == nil {
			fail(s, c.readShard(ctx, s))
		}
	}
}

// readShard stores each row as it would land today.
func (c *comparison) readShard(ctx context.Context, s *comparedShard) error {
	altered := newAlterations(s)
	err := s.Rows.Scan(ctx, s.within.onServer, func(read *connect.TableRow) error {
		c.progress.advance()
		delivery, err := s.Source.Route.Deliver(read.Arena, read.Record, nil)
		if err != nil || delivery.Line == nil || delivery.Record.Topic != s.table.Name {
			return err // A transform may drop a row, or route it to another table.
		}
		landed, err := s.table.ParseRow(delivery.Line)
		if landed == nil {
			return err
		}
		e := s.entryOf(landed, s.currentLayout(), fromMySQL)
		if e == nil {
			return nil
		}
		altered.check(read, landed, e.key)
		s.table.result.MySQLRows++
		return c.store.add(e)
	})
	s.table.result.Altered = append(s.table.result.Altered, altered.found...)
	s.unrepairable = cmp.Or(s.unrepairable, altered.ofKey)
	return err
}
