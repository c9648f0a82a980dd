package warehouse

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// merged selects the newest rows among those of a table and the changes that meet a condition.
// Deletes stay, so that hours may be merged again, and in any order.
func (s *script) merged(values []string, from, condition string) string {
	return s.newest(fmt.Sprintf("(\n    SELECT %s, 0 AS millrace_fresh\n    FROM %s\n    UNION ALL\n    SELECT %s, 1 AS millrace_fresh\n    FROM %s%s\n  ) merged",
		strings.Join(values, ", "), from, s.columnList(), s.named("changes"), condition), "millrace_fresh")
}

// job merges one directory into the full table.
func (s *script) job() {
	s.addPartition(s)
	tests := make([]string, len(s.levels))
	for i, l := range s.levels {
		tests[i] = s.name(l.column) + " = " + s.variable(l)
	}
	values := make([]string, len(s.shown))
	for i, c := range s.shown {
		byShard := make([]string, len(s.shards))
		for k, sh := range s.shards {
			byShard[k] = s.fromFull(c, sh, c.encoding)
		}
		values[i] = s.aliased(s.byShard(s.shards, byShard), c)
	}
	s.replaceFull(s, s.merged(values, s.named("full"), " WHERE "+strings.Join(tests, " AND ")))
}

// full creates the full table, or brings it up to date.
func (s *script) full() error {
	var old *table
	if !s.options.Since.IsZero() {
		old = s.asOf(s.options.Since)
	}
	switch {
	case old != nil:
		return s.migrate(old)
	case s.options.From != "":
		s.seed()
	default:
		s.createFull(s, s.newest(s.named("changes")))
	}
	return nil
}

// seed starts from a table that has today's columns. Its rows rank below every change.
func (s *script) seed() {
	values, live := make([]string, len(s.shown)), s.live()
	for i, c := range s.shown {
		value, first := s.name(c.name), live[0]
		part := slices.Index(s.identity[:], c.name)
		switch {
		case part >= 0 && !slices.ContainsFunc(live, func(sh *shard) bool { return sh.identity[part] != first.identity[part] }):
			value = s.literal(first.identity[part])
		case part >= 0:
			s.note("%s must have the column %s, which says what shard a row is from", s.options.From, c.name)
		case c.name == s.deleted:
			value = s.literal(map[string]string{"true": "false", "d": "r"}[s.deletedText])
		case strings.HasPrefix(c.ids[first.identity], addedField):
			value = "NULL"
		case c.kind == decimal && !slices.ContainsFunc(live, func(sh *shard) bool { return !c.in(sh, sh.today()).wraps() }):
			value = s.unwrapped(value, encoding{kind: text}, c.encoding) // the load's type is not known
		case c.unit > 0:
			s.note("%s must have %s as %s, in units of %s; the transform HiveText lands it as text", s.options.From, c.name, c.form, c.unit)
		}
		values[i] = s.aliased("CAST("+value+" AS "+s.typeOf(c.encoding)+")", c)
	}
	parts := strings.Split(s.options.From, ".")
	for i, part := range parts {
		parts[i] = s.name(part)
	}
	s.createFull(s, s.merged(values, strings.Join(parts, "."), ""))
}

// migrate rewrites a full table that has the columns of old. It merges all changes again,
// since the job has meanwhile read new files with the old names.
func (s *script) migrate(old *table) error {
	before := &script{dialect: s.dialect, table: old}
	if err := before.prepare(); err != nil {
		return errors.Join(errors.New("no full table can have been made at that time"), err)
	}
	byShard := make([][]string, len(s.shown))
	for _, then := range old.shards {
		now := s.shards[slices.IndexFunc(s.shards, func(sh *shard) bool { return sh.identity == then.identity })]
		former := map[string]*column{}
		for _, was := range before.shown {
			if id := was.ids[then.identity]; id != "" {
				former[id] = was
			}
		}
		for i, c := range s.shown {
			value := s.fill(c, now)
			if was := former[c.ids[now.identity]]; was != nil {
				value = s.fromFull(was, then, c.encoding)
			}
			byShard[i] = append(byShard[i], value)
		}
	}
	values := make([]string, len(s.shown))
	for i, c := range s.shown {
		values[i] = s.aliased(s.byShard(old.shards, byShard[i]), c)
	}
	s.replaceFull(s, s.merged(values, s.named("full"), ""))
	return nil
}
