// Package tabledef holds the definitions of a MySQL server's tables at one binlog
// position. Package ddl changes them, and package history restores them after a restart.
package tabledef

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Catalog holds the known databases and tables. One goroutine at a time may use
// it; the tables that it hands out may be shared freely.
type Catalog struct {
	// ServerCharset is character_set_server, the default for a new database.
	ServerCharset string

	lowerCaseTableNames int
	charsets            map[string]string
	tables              map[TableID]*Table
	undefined           map[TableID]bool
}

// New returns an empty catalog for a server with the given character_set_server
// and lower_case_table_names. Unless the latter is 0, names of databases and
// tables match in any letter case.
func New(serverCharset string, lowerCaseTableNames int) *Catalog {
	return &Catalog{
		ServerCharset:       serverCharset,
		lowerCaseTableNames: lowerCaseTableNames,
		charsets:            map[string]string{},
		tables:              map[TableID]*Table{},
		undefined:           map[TableID]bool{},
	}
}

// LowerCaseTableNames returns the server's setting of that name.
func (c *Catalog) LowerCaseTableNames() int { return c.lowerCaseTableNames }

// Fold returns id in lower case if the server ignores case in names, so that it can be compared or used as a map key.
func (c *Catalog) Fold(id TableID) TableID {
	return TableID{c.fold(id.Database), c.fold(id.Name)}
}

func (c *Catalog) fold(name string) string {
	if c.lowerCaseTableNames == 0 {
		return name
	}
	return strings.ToLower(name)
}

// Table returns the table's present structure, or nil if it is unknown.
func (c *Catalog) Table(id TableID) *Table { return c.tables[c.Fold(id)] }

// Len returns the number of tables.
func (c *Catalog) Len() int { return len(c.tables) }

// Tables returns every table, ordered by database and name.
func (c *Catalog) Tables() []*Table {
	return slices.SortedFunc(maps.Values(c.tables), compareTables)
}

// TablesIn returns one database's tables, ordered by name.
func (c *Catalog) TablesIn(database string) []*Table {
	database = c.fold(database)
	var tables []*Table
	for id, t := range c.tables {
		if id.Database == database {
			tables = append(tables, t)
		}
	}
	slices.SortFunc(tables, compareTables)
	return tables
}

func compareTables(a, b *Table) int {
	return cmp.Or(strings.Compare(a.ID.Database, b.ID.Database), strings.Compare(a.ID.Name, b.ID.Name))
}

// Put adds or replaces a table, which must not change afterwards.
func (c *Catalog) Put(t *Table) {
	c.tables[c.Fold(t.ID)] = t
	delete(c.undefined, c.Fold(t.ID))
}

// MarkUndefined records that a table exists but its definition is unknown, since DDL copied or renamed it from an unknown table.
func (c *Catalog) MarkUndefined(id TableID) { c.undefined[c.Fold(id)] = true }

// IsUndefined reports whether a table was given to MarkUndefined, and to neither Put nor Remove since.
func (c *Catalog) IsUndefined(id TableID) bool { return c.undefined[c.Fold(id)] }

// Remove forgets a table, if it is known.
func (c *Catalog) Remove(id TableID) {
	delete(c.tables, c.Fold(id))
	delete(c.undefined, c.Fold(id))
}

// Database returns a database's default charset, if the database is known.
func (c *Catalog) Database(name string) (charset string, known bool) {
	charset, known = c.charsets[c.fold(name)]
	return charset, known
}

// DatabaseCharset returns the default charset for a database's new tables: its
// own, else the server's.
func (c *Catalog) DatabaseCharset(name string) string {
	return cmp.Or(c.charsets[c.fold(name)], c.ServerCharset)
}

// PutDatabase adds a database or changes its default charset.
func (c *Catalog) PutDatabase(name, charset string) { c.charsets[c.fold(name)] = charset }

// RemoveDatabase forgets a database, but not its known tables.
func (c *Catalog) RemoveDatabase(name string) {
	delete(c.charsets, c.fold(name))
	maps.DeleteFunc(c.undefined, func(id TableID, _ bool) bool { return id.Database == c.fold(name) })
}

// Clone returns a catalog that changes independently of c. Tables are shared.
func (c *Catalog) Clone() *Catalog {
	clone := *c
	clone.charsets = maps.Clone(c.charsets)
	clone.tables = maps.Clone(c.tables)
	clone.undefined = maps.Clone(c.undefined)
	return &clone
}
