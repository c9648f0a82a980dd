package warehouse

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/inspect"
)

// convert turns a value that was written as own, and is held as held, into a column's encoding.
func (s *script) convert(value string, held, own, to encoding) string {
	if held.kind == text && held.booleans && to.kind != text && to.kind != boolean {
		value = fmt.Sprintf("CASE %[1]s WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE %[1]s END", value)
	}
	if s.typeOf(held) != s.typeOf(to) {
		value = "CAST(" + value + " AS " + s.typeOf(to) + ")"
	}
	if factor := own.factorTo(to); factor > 1 {
		value = fmt.Sprintf("%s * %d", value, factor)
	}
	return value
}

func (s *script) null(c *column) string { return "CAST(NULL AS " + s.typeOf(c.encoding) + ")" }

// fill is a column's value in a shard's rows from before it was added.
func (s *script) fill(c *column, sh *shard) string {
	f := c.fillIn(sh)
	if f == nil || f.kind == nested {
		return s.null(c)
	}
	value := textOf(f.fill)
	if f.wraps() {
		value = unwrap(value)
	}
	return s.convert(s.literal(value), encoding{kind: text, booleans: f.kind == boolean}, f.encoding, c.encoding)
}

// reading is how one version of one shard gives a column its value.
type reading struct {
	*version
	value string
	// field is nil if the version lacks the column.
	field *field
}

func (s *script) readings(c *column, sh *shard) []reading {
	readings, fill := make([]reading, len(sh.versions)), s.fill(c, sh)
	for i, v := range sh.versions {
		readings[i] = reading{version: v, value: fill}
		if f := c.in(sh, v); f != nil && s.storedAs(f.name) != nil {
			held := s.storedAs(f.name)
			readings[i].field, readings[i].value = f, s.convert(s.name(held.name), held.encoding, f.encoding, c.encoding)
			if s.unwraps(c, sh, f, held.encoding) {
				readings[i].value = s.unwrapped(s.name(held.name), held.encoding, c.encoding)
			}
		}
	}
	return readings
}

// valueOf returns a column's value in any row of the files.
func (s *script) valueOf(c *column) (string, error) {
	var all []reading
	for _, sh := range s.shards {
		all = append(all, s.readings(c, sh)...)
	}
	if value, ok := s.byName(c, all, true); ok {
		return value, nil
	}
	if err := s.checkShards(); err != nil {
		return "", fmt.Errorf("its shards differ in the column %s, and %w", c.name, err)
	}
	values := make([]string, len(s.shards))
	for i, sh := range s.shards {
		readings := s.readings(c, sh)
		var ok bool
		values[i], ok = s.byName(c, readings, true)
		if ok {
			continue
		}
		if s.hasPosition() {
			values[i] = s.byPosition(readings)
		} else if values[i], ok = s.byName(c, readings, false); ok {
			s.note("rows from before %s was added show NULL for its default; add file and pos to add.fields", c.name)
		} else {
			return "", fmt.Errorf("a name of the column %s has meant two things, and the rows do not say when they were written; "+
				"add file, pos and source.ts_ms to add.fields, and take a new snapshot", c.name)
		}
	}
	return s.byShard(s.shards, values), nil
}

// byName works if a row's fields alone tell which reading is its own.
func (s *script) byName(c *column, readings []reading, withFill bool) (value string, ok bool) {
	var values, fills []string
	nullable := false
	for _, r := range slices.Backward(readings) {
		if r.field == nil {
			fills = append(fills, r.value)
			continue
		}
		nullable = nullable || r.field.column == nil || r.field.column.Nullable()
		if slices.Contains(values, r.value) {
			continue
		}
		values = append(values, r.value)
		if slices.ContainsFunc(readings, func(other reading) bool { return other.value != r.value && other.has(r.field.name) }) {
			return "", false
		}
	}
	if withFill && slices.ContainsFunc(fills, func(fill string) bool { return fill != s.null(c) }) {
		if nullable || len(slices.Compact(fills)) > 1 {
			return "", false
		}
		values = append(values, fills[0])
	}
	if len(values) == 0 {
		return s.null(c), true
	}
	return coalesce(values), true
}

func (s *script) byPosition(readings []reading) string {
	var value strings.Builder
	for i, r := range readings[1:] {
		if earlier := readings[i].value; earlier != r.value {
			fmt.Fprintf(&value, "\n      WHEN %s THEN %s", s.precedes(r.Change), earlier)
		}
	}
	return "CASE" + value.String() + "\n      ELSE " + readings[len(readings)-1].value + " END"
}

// precedes tests whether a row was written before a change. Its time decides where it can, since that outlasts a failover.
// [roles.precedes] is the same test.
func (s *script) precedes(change inspect.Change) string {
	file, name := s.name(s.file), s.literal(change.File)
	test := fmt.Sprintf("(length(%[1]s) < %[2]d OR length(%[1]s) = %[2]d AND %[1]s < %[3]s OR %[1]s = %[3]s AND %[4]s < %[5]d)",
		file, len([]rune(change.File)), name, s.name(s.pos), change.Pos)
	if s.time == "" || change.From.IsZero() {
		s.note("a failover would mix up the old and new columns of one name; add source.ts_ms to add.fields")
		return test
	}
	return fmt.Sprintf("%[1]s < %[2]d OR %[1]s < %[3]d AND %[4]s", s.name(s.time), change.From.UnixMilli(), change.Until.UnixMilli(), test)
}

// byShard gives each shard's rows its own value.
func (s *script) byShard(shards []*shard, values []string) string {
	var cases strings.Builder
	last := values[len(values)-1]
	for i, sh := range shards {
		if values[i] == last {
			continue
		}
		var tests []string
		for part, name := range s.identity {
			if name != "" {
				tests = append(tests, s.name(name)+" = "+s.literal(sh.identity[part]))
			}
		}
		fmt.Fprintf(&cases, "\n    WHEN %s THEN %s", strings.Join(tests, " AND "), values[i])
	}
	if cases.Len() == 0 {
		return last
	}
	return "CASE" + cases.String() + "\n    ELSE " + last + " END"
}
