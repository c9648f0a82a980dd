package warehouse

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/inspect"
)

// maxReads is how many objects are read at once.
const maxReads = 8

// alteration is the values of one column that a setting changes on their way.
type alteration struct {
	column, cause, firstKey string
	rows                    int
}

func (v *verifier) readMySQL(ctx context.Context) error {
	var total int64
	for _, u := range v.subjects {
		rows, err := u.source.EstimateRows(ctx, u.today().Version)
		total += rows
		if err != nil {
			return fmt.Errorf("%s: %w", u, err)
		}
	}
	v.progress.begin("Reading MySQL", "rows", total)
	for _, u := range v.subjects {
		if err := v.scan(ctx, u); err != nil {
			return fmt.Errorf("reading %s: %w", u, err)
		}
	}
	return nil
}

// scan enters each row as it would land today.
func (v *verifier) scan(ctx context.Context, u *subject) error {
	var alterations []*alteration
	seen := map[[2]string]*alteration{}
	err := u.source.Scan(ctx, u.today().Version, func(read *inspect.Row) error {
		v.progress.advance()
		a, err := u.conveyor.convey(read.Arena, read.Record)
		if err != nil || a.line == nil || a.record.Topic != u.of.name {
			return err // A transform may drop a row, or route it elsewhere.
		}
		r, err := parseRow(a.line)
		if err != nil {
			return err
		}
		e := u.entryOf(r, u.latestPlan(), fromMySQL)
		for i := range read.Values {
			c := &u.today().Columns[i]
			cause := causeOfAlteration(read, i, c, r)
			if cause == "" {
				continue
			}
			a := seen[[2]string{c.Name, cause}]
			if a == nil {
				_, key := splitKey(e.key)
				a = &alteration{column: c.Name, cause: cause, firstKey: u.describe(key)}
				alterations, seen[[2]string{c.Name, cause}] = append(alterations, a), a
			}
			a.rows++
		}
		v.tallies[u.of].rows++
		return v.ledger.add(e)
	})
	for _, a := range alterations {
		v.printf("altered   %s: %s by %s, in %d rows such as %s", u, a.column, a.cause, a.rows, a.firstKey)
	}
	return err
}

func causeOfAlteration(read *inspect.Row, i int, c *inspect.Column, landed row) string {
	value, lands := landed[c.Name]
	switch sent := read.Values[i]; {
	case !lands, read.Altered[i] != "":
		return read.Altered[i]
	case sent.IsNull() && !isNull(value):
		return "replace.null.with.default=true"
	case sent.Type() == connect.TypeString && c.Schema.Name == "" && (isNull(value) || textOf(value) != sent.Text()):
		return "a transform"
	}
	return ""
}

// listObjects returns each table's keys, sorted.
func (v *verifier) listObjects(ctx context.Context) (map[*table][]string, error) {
	v.progress.begin("Listing objects", "tables", int64(len(v.compared)))
	objects := map[*table][]string{}
	for _, t := range v.compared {
		keys, err := v.sink.Objects(ctx, t.name)
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			topic := v.sink.TopicOf(key)
			if t.identity[0] == "" && topic != "" && !slices.ContainsFunc(t.shards, func(s *shard) bool { return s.topic == topic }) {
				return nil, fmt.Errorf("%s is from a source that was not named, and its rows do not say so; name all sources, and add name to add.fields", key)
			}
		}
		slices.Sort(keys)
		objects[t] = keys
		v.progress.advance()
	}
	return objects, nil
}

// readObjects reads all objects that exist now, the settled ones first.
func (v *verifier) readObjects(ctx context.Context, settled, all map[*table][]string) error {
	var total int
	for t, keys := range all {
		v.tallies[t].objects, total = len(keys), total+len(keys)
	}
	v.progress.begin("Reading the files", "objects", int64(total))
	for _, t := range v.compared {
		subjects := map[[3]string]*subject{}
		for _, u := range v.subjects {
			if u.of == t {
				subjects[t.landedIdentity(u.shard)] = u
			}
		}
		for _, from := range []origin{fromSettled, fromFresh} {
			group, ctx := errgroup.WithContext(ctx)
			group.SetLimit(maxReads)
			for _, key := range all[t] {
				if _, wasThere := slices.BinarySearch(settled[t], key); wasThere == (from == fromSettled) && ctx.Err() == nil {
					group.Go(func() error { return v.readObject(ctx, t, subjects, key, from) })
				}
			}
			if err := group.Wait(); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (v *verifier) readObject(ctx context.Context, t *table, subjects map[[3]string]*subject, key string, from origin) error {
	defer v.progress.advance()
	return v.sink.Lines(ctx, key, func(line []byte) error {
		r, err := parseRow(line)
		if err != nil {
			return err
		}
		u := subjects[[3]string{r.text(t.identity[0]), r.text(t.identity[1]), r.text(t.identity[2])}]
		if u == nil {
			v.tallies[t].strangers.Add(1)
			return nil
		}
		return v.ledger.add(u.entryOf(r, u.planOf(r), from))
	})
}
