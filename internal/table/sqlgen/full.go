package sqlgen

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/internal/table"
)

// The full table stores the newest row of each key. It keeps deletes, so that directories may be merged again, and in any order.
// The methods of this file need a table that passes [table.Table.CheckLatest].

// FullTable creates the full table from all files.
func (g *Generator) FullTable() {
	g.add(g.sql.createFull(g.tableName, g.selectNewest(g.tableName("changes")))...)
}

// MergeJob merges the directory that the job is given into the full table.
func (g *Generator) MergeJob() {
	g.add(g.sql.addJobPartition(g.tableName("files"), g.files)...)
	var tests, values []string
	for _, p := range g.files.partitions {
		tests = append(tests, g.sql.quote(p.name)+" = "+g.sql.variable(p.variable))
	}
	for _, c := range g.columns {
		byShard := make([]string, len(g.table.Shards))
		for i, s := range g.table.Shards {
			byShard[i] = g.fromFull(c, s, c.Encoding)
		}
		values = append(values, g.as(g.caseByShard(g.table.Shards, byShard), c))
	}
	g.add(g.sql.replaceFull(g.tableName, g.selectMerged(values, g.tableName("full"), " WHERE "+strings.Join(tests, " AND ")))...)
}

// FullTableFrom creates the full table from all files and an existing table, such as sqoop.orders, that has today's columns.
// Any change outranks that table's rows.
func (g *Generator) FullTableFrom(existing string) {
	values := make([]string, len(g.columns))
	for i, c := range g.columns {
		values[i] = g.as(g.cast(g.fromExisting(c, existing), c.Encoding), c)
	}
	parts := strings.Split(existing, ".")
	for i, part := range parts {
		parts[i] = g.sql.quote(part)
	}
	g.add(g.sql.createFull(g.tableName, g.selectMerged(values, strings.Join(parts, "."), ""))...)
}

// fromExisting returns a column's value in the rows of a table that Millrace did not make.
func (g *Generator) fromExisting(c *table.Column, existing string) string {
	metadata, live, name := &g.table.Metadata, g.table.LiveShards(), g.sql.quote(c.Name)
	all := func(test func(*table.Shard) bool) bool {
		return !slices.ContainsFunc(live, func(s *table.Shard) bool { return !test(s) })
	}
	for _, f := range metadata.ShardFields(live[0].ID) {
		if f.Name != c.Name {
			continue
		}
		if all(func(s *table.Shard) bool { return slices.Contains(metadata.ShardFields(s.ID), f) }) {
			return g.sql.literal(f.Value)
		}
		g.note("%s must have the column %s, which says what shard a row is from", existing, c.Name)
		return name
	}
	switch {
	case c.Name == metadata.Delete.Field:
		return g.sql.literal(metadata.Delete.Live)
	case c.CurrentField(live[0]) != nil && c.CurrentField(live[0]).Column == nil: // a field that a transform adds
		return "NULL"
	case c.Kind == table.Decimal && all(func(s *table.Shard) bool { return c.CurrentField(s).MayWrap() }):
		return g.unwrap(name, text, c.Encoding) // The existing table's type is not known.
	case c.Unit > 0:
		g.note("%s must have %s as %s, in units of %s; the transform HiveText lands it as text", existing, c.Name, c.Form, c.Unit)
	}
	return name
}

// MigrateFullTable rewrites a full table that has the columns of an earlier time, or creates it if the table did not exist then.
// It merges all changes again, since the job has meanwhile read new files with the old names.
func (g *Generator) MigrateFullTable(since time.Time) error {
	oldTable := g.table.AsOf(since)
	if oldTable == nil {
		g.FullTable()
		return nil
	}
	old, err := New(oldTable, g.files.Options)
	if err != nil {
		return errors.Join(errors.New("no full table can have been made at that time"), err)
	}
	byShard := make([][]string, len(g.columns))
	for _, oldShard := range oldTable.Shards {
		shard := g.table.Shards[slices.IndexFunc(g.table.Shards, func(s *table.Shard) bool { return s.ID == oldShard.ID })]
		oldColumns := map[table.FieldID]*table.Column{}
		for _, c := range old.columns {
			if c.CurrentField(oldShard) != nil {
				oldColumns[c.IDIn(oldShard)] = c
			}
		}
		for i, c := range g.columns {
			value := g.backfill(c, shard)
			if oldColumn := oldColumns[c.IDIn(shard)]; oldColumn != nil {
				value = g.fromFull(oldColumn, oldShard, c.Encoding)
			}
			byShard[i] = append(byShard[i], value)
		}
	}
	values := make([]string, len(g.columns))
	for i, c := range g.columns {
		values[i] = g.as(g.caseByShard(oldTable.Shards, byShard[i]), c)
	}
	g.add(g.sql.replaceFull(g.tableName, g.selectMerged(values, g.tableName("full"), ""))...)
	return nil
}

// fromFull reads a column of the full table, for the rows of one shard.
func (g *Generator) fromFull(c *table.Column, s *table.Shard, to table.Encoding) string {
	name, stored := g.sql.quote(c.Name), storedType{Encoding: c.Encoding}
	if c.CurrentField(s).MayWrap() && c.Kind == table.Decimal {
		return g.unwrap(name, stored, to)
	}
	return g.convert(name, stored, c.Encoding, to)
}

// selectMerged selects the newest rows among the values of a stored table and the changes that meet a condition.
func (g *Generator) selectMerged(values []string, stored, condition string) string {
	union := fmt.Sprintf("(\n    SELECT %s, 0 AS millrace_fresh\n    FROM %s\n    UNION ALL\n    SELECT %s, 1 AS millrace_fresh\n    FROM %s%s\n  ) merged",
		strings.Join(values, ", "), stored, g.columnList(), g.tableName("changes"), condition)
	return g.selectNewest(union, "millrace_fresh")
}
