package config

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/patterns"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
)

// Filter holds the include and exclude lists, and the other settings that are regexes.
// It is safe for concurrent use. Check [Filter.Err] before storing or emitting anything based on its answers.
type Filter struct {
	// DropsForeignRows means that rows from a GTID source that is filtered out are dropped.
	DropsForeignRows bool

	databases, tables, sources includeExclude
	snapshotTables, keyColumns javaregex.List
	ignoreBuiltIn              bool
	signalTable                string
	err                        atomic.Pointer[error]
}

type includeExclude struct{ include, exclude javaregex.List }

func (f *Filter) define(d *connect.ConfigDef) {
	f.databases.define(d, "database.include.list", "database.exclude.list", "databases", "database.whitelist", "database.blacklist")
	f.tables.define(d, "table.include.list", "table.exclude.list", "tables, as database.table,", "table.whitelist", "table.blacklist")
	f.sources.define(d, "gtid.source.includes", "gtid.source.excludes", "GTID sources")
	d.Bool(&f.ignoreBuiltIn, "table.ignore.builtin", "Leave out the server's own databases.").Default("true")
	d.Bool(&f.DropsForeignRows, "gtid.source.filter.dml.events", "Drop the rows from servers that gtid.source.includes or gtid.source.excludes leaves out.").Default("true")
	connect.Parsed(d, &f.snapshotTables, "snapshot.include.collection.list",
		"Regexes of the captured tables whose rows a snapshot reads. Default: all.", patterns.Parse)
	connect.Parsed(d, &f.keyColumns, "message.key.columns",
		"Key columns for some tables, as database.table:column,column;... with regexes.", parseKeyColumns)
}

func (c *includeExclude) define(d *connect.ConfigDef, include, exclude, what string, oldNames ...string) {
	included := connect.Parsed(d, &c.include, include, "Regexes of the "+what+" to capture.", patterns.Parse)
	excluded := connect.Parsed(d, &c.exclude, exclude, "Regexes of the "+what+" to leave out.", patterns.Parse)
	if len(oldNames) > 0 {
		included.Alias(oldNames[0])
		excluded.Alias(oldNames[1])
	}
	d.Rule(func() {
		if len(c.include) > 0 && len(c.exclude) > 0 {
			d.Reject(exclude, "cannot be combined with "+include+"; remove one of them")
		}
	})
}

func parseKeyColumns(text string) (javaregex.List, error) {
	var expressions []string
	for _, entry := range patterns.Split(text, ";", `\;`) {
		table, columns, found := strings.Cut(entry, ":")
		if !found {
			return nil, errors.New("expected database.table:column,column, with semicolons between tables")
		}
		for _, name := range patterns.Split(columns, ",", `\,`) {
			expressions = append(expressions, strings.TrimSpace(table)+"."+name)
		}
	}
	return javaregex.CompileList(expressions)
}

// Err returns an error if a regex has timed out. The filter then treated the name as not matching.
func (f *Filter) Err() error {
	if err := f.err.Load(); err != nil {
		return *err
	}
	return nil
}

func (f *Filter) index(list javaregex.List, name string) int {
	i, err := list.Index(name)
	if err != nil {
		f.err.CompareAndSwap(nil, new(err))
	}
	return i
}

func (f *Filter) includes(c includeExclude, name string) bool {
	return (len(c.include) == 0 || f.index(c.include, name) >= 0) && f.index(c.exclude, name) < 0
}

// IsIgnored reports whether a database is the server's own, and left out for that.
func (f *Filter) IsIgnored(database string) bool {
	return f.ignoreBuiltIn &&
		slices.Contains([]string{"mysql", "performance_schema", "sys", "information_schema"}, strings.ToLower(database))
}

// CapturesDatabase applies the lists of databases.
func (f *Filter) CapturesDatabase(name string) bool { return f.includes(f.databases, name) }

// Captures reports whether a table's changes are wanted.
func (f *Filter) Captures(id tabledef.TableID) bool {
	name := id.String()
	listed := !f.IsIgnored(id.Database) && f.CapturesDatabase(id.Database) && f.includes(f.tables, name)
	return listed || f.signalTable != "" && strings.EqualFold(name, f.signalTable) // The signal table needs no listing.
}

// CapturesSource applies gtid.source.includes and gtid.source.excludes.
func (f *Filter) CapturesSource(origin string) bool { return f.includes(f.sources, origin) }

// Snapshots reports whether a snapshot reads a captured table's rows.
func (f *Filter) Snapshots(id tabledef.TableID) bool {
	return !strings.EqualFold(id.String(), f.signalTable) && f.includes(includeExclude{include: f.snapshotTables}, id.String())
}

// Captured returns the captured tables in Debezium's order: by the first regex of
// the include list that matches, then by name.
func (f *Filter) Captured(ids []tabledef.TableID) []tabledef.TableID {
	rank := map[tabledef.TableID]int{}
	var chosen []tabledef.TableID
	for _, id := range ids {
		if f.Captures(id) {
			chosen = append(chosen, id)
			rank[id] = f.index(f.tables.include, id.String())
		}
	}
	slices.SortFunc(chosen, func(a, b tabledef.TableID) int {
		return cmp.Or(cmp.Compare(rank[a], rank[b]), strings.Compare(a.String(), b.String()))
	})
	return chosen
}

// KeyColumns returns the indexes of the columns that make a table's record key.
func (f *Filter) KeyColumns(t *tabledef.Table) []int {
	var key []int
	for p := range f.keyColumns {
		for i := range t.Columns {
			if !slices.Contains(key, i) && f.index(f.keyColumns[p:p+1], t.ID.String()+"."+t.Columns[i].Name) == 0 {
				key = append(key, i)
			}
		}
	}
	if len(key) > 0 {
		return key
	}
	for _, name := range t.Key {
		if i := t.ColumnIndex(name); i >= 0 {
			key = append(key, i)
		}
	}
	return key
}
