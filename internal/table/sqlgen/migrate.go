package sqlgen

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/internal/table"
)

// Since says which columns a full table has.
type Since struct {
	// Time is that of the definitions.
	Time time.Time
	// Zone is that of its TIMESTAMP columns. It is nil for a table that holds each value as it landed, such as a date as a count.
	Zone *javatime.Zone
}

// migration reads the rows of a full table that has the columns of an earlier time.
type migration struct {
	g, old *Generator
	since  Since
	stored *storedRows
	reader columnReader
	// oldColumns has, for each shard of the old table, its columns by their identity.
	oldColumns []map[table.FieldID]*table.Column
}

// MigrateFullTable rewrites a full table that has the columns of an earlier time, or creates it if the table did not exist then.
// It merges all changes again, since the job has meanwhile read new files with the old names.
func (g *Generator) MigrateFullTable(since Since) error {
	oldTable := g.table.AsOf(since.Time)
	if oldTable == nil {
		g.FullTable()
		return nil
	}
	old, err := New(oldTable, g.options)
	if err != nil {
		return errors.Join(errors.New("no full table can have been made at that time"), err)
	}
	m := &migration{g: g, old: old, since: since, stored: g.newStoredRows(g.tableName("full"))}
	m.reader = columnReader{old, m.stored.row.convert, m.stored.text}
	for _, s := range oldTable.Shards {
		byID := map[table.FieldID]*table.Column{}
		for _, c := range old.columns {
			if c.CurrentField(s) != nil && (since.Zone != nil || c.Kind != table.Irregular || g.sql == (DuckDB{})) {
				byID[c.IDIn(s)] = c
			}
		}
		m.oldColumns = append(m.oldColumns, byID)
	}
	for _, c := range g.columns {
		m.addColumn(c)
	}
	if row := &m.stored.row; since.Zone != nil {
		row.failures = append(row.failures, m.stored.read(unreadableColumn))
		if old.timesInKey() > 0 && old.timesInKey() == g.timesInKey() {
			row.keyTimes = []string{m.stored.read(keyColumn)}
		}
	}
	g.add(g.sql.replaceFull(g.tableName, g.selectMerged(m.stored.subquery(), ""))...)
	return nil
}

func (m *migration) addColumn(c *table.Column) {
	var texts []string
	for i, oldShard := range m.old.table.Shards {
		shard := m.g.table.Shards[slices.IndexFunc(m.g.table.Shards, func(s *table.Shard) bool { return s.ID == oldShard.ID })]
		old := m.oldColumns[i][c.IDIn(shard)]
		switch {
		case old == nil:
			texts = append(texts, m.g.backfill(c, shard))
		case m.oldType(old) == m.g.sql.typeOf(c.Type) && c.Type.Kind.IsNested():
			m.stored.row.addTyped(c, m.stored.read(m.g.sql.quote(old.Name)))
			return
		case m.since.Zone != nil:
			texts = append(texts, m.fromTyped(old, c.Type))
		default:
			texts = append(texts, m.fromLanded(old, oldShard, c.Type))
		}
	}
	m.stored.row.add(c, m.g.caseByShard(m.old.table.Shards, texts, m.stored.text))
}

// oldType returns a column's type in the old table.
func (m *migration) oldType(old *table.Column) string {
	if m.since.Zone != nil {
		return m.g.sql.typeOf(old.Type)
	}
	if duckDB, ok := m.g.sql.(DuckDB); ok {
		return duckDB.landedType(old.Encoding)
	}
	return hiveLandedType(old.Encoding)
}

// oldText returns a column of the old table as text. Hive can make no text of an array.
func (m *migration) oldText(old *table.Column, f *table.Field) string {
	name := m.g.sql.quote(old.Name)
	switch sqlType := m.oldType(old); {
	case sqlType == hiveGeometry && f != nil && f.Schema != nil && !f.Type.Kind.IsNested(): // a structured time
		var names, texts []string
		for _, member := range f.Schema.Fields {
			names, texts = append(names, member.Name), append(texts, name+"["+m.g.sql.literal(member.Name)+"]")
		}
		return m.stored.read(objectText(m.g.sql, names, texts))
	case strings.Contains(sqlType, "<"):
		m.g.note("%s will be NULL in the rows whose files have expired; millrace verify --repair lands them again", old.Name)
		return m.stored.read(nullText)
	}
	return m.stored.text(old.Name)
}

func (m *migration) fromTyped(old *table.Column, to table.Type) string {
	convert, name := m.stored.row.convert, m.g.sql.quote(old.Name)
	var text string
	switch old.Type.Kind {
	case table.AsBoolean:
		text = m.stored.read("CASE WHEN " + name + " THEN '1' WHEN NOT " + name + " THEN '0' END")
	case table.AsBinary:
		text = m.stored.read("hex(" + name + ")")
	case table.AsTimestamp:
		text = convert.toUTC(m.stored.text(old.Name), m.since.Zone)
	default:
		text = m.oldText(old, nil)
	}
	return convert.alter(text, old.Type, to)
}

// fromLanded reads a column that has counts in the finest unit so far. If its form has changed, each row has that of its version.
func (m *migration) fromLanded(old *table.Column, s *table.Shard, to table.Type) string {
	read := func(f table.Field) string {
		if old.Unit > 0 {
			f.CountUnit = old.Unit
		}
		return m.stored.row.convert.mysqlText(m.oldText(old, &f), &f, to)
	}
	if old.Form != table.Mixed || !m.g.table.Metadata.HasPosition() {
		return read(*old.CurrentField(s))
	}
	versions := make([]versionValue, len(s.Versions))
	for i, v := range s.Versions {
		versions[i] = versionValue{version: v, value: read(*cmp.Or(old.FieldIn(s, v), old.FirstField(s)))}
	}
	return m.reader.byPosition(versions)
}
