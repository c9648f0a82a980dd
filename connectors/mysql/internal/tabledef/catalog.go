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
	undefined           map[TableID]bool
	// tables is by database, and then by name.
	tables map[string]map[string]*Table
	// children holds, by parent, the tables that have a cascading foreign key to it.
	children map[TableID]map[TableID]*Table
}

// New returns an empty catalog for a server with the given character_set_server
// and lower_case_table_names. Unless the latter is 0, names of databases and
// tables match in any letter case.
func New(serverCharset string, lowerCaseTableNames int) *Catalog {
	return &Catalog{
		ServerCharset:       serverCharset,
		lowerCaseTableNames: lowerCaseTableNames,
		charsets:            map[string]string{},
		tables:              map[string]map[string]*Table{},
		children:            map[TableID]map[TableID]*Table{},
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
func (c *Catalog) Table(id TableID) *Table { return c.tables[c.fold(id.Database)][c.fold(id.Name)] }

// Len returns the number of tables.
func (c *Catalog) Len() (n int) {
	for _, tables := range c.tables {
		n += len(tables)
	}
	return n
}

// Tables returns every table, ordered by database and name.
func (c *Catalog) Tables() []*Table {
	var all []*Table
	for _, tables := range c.tables {
		all = slices.AppendSeq(all, maps.Values(tables))
	}
	slices.SortFunc(all, compareTables)
	return all
}

// TablesIn returns one database's tables, ordered by name.
func (c *Catalog) TablesIn(database string) []*Table {
	return slices.SortedFunc(maps.Values(c.tables[c.fold(database)]), compareTables)
}

// TablesNamed returns the tables that have a name in any database, ordered by database.
func (c *Catalog) TablesNamed(name string) (named []*Table) {
	for _, tables := range c.tables {
		if t := tables[c.fold(name)]; t != nil {
			named = append(named, t)
		}
	}
	slices.SortFunc(named, compareTables)
	return named
}

// Children returns the tables that have one of their [Table.Cascades] to a parent, ordered by database and name.
func (c *Catalog) Children(parent TableID) []*Table {
	return slices.SortedFunc(maps.Values(c.children[c.Fold(parent)]), compareTables)
}

func compareTables(a, b *Table) int {
	return cmp.Or(strings.Compare(a.ID.Database, b.ID.Database), strings.Compare(a.ID.Name, b.ID.Name))
}

// Put adds or replaces a table, which must not change afterwards.
func (c *Catalog) Put(t *Table) {
	c.Remove(t.ID)
	id := c.Fold(t.ID)
	putNested(c.tables, id.Database, id.Name, t)
	for _, key := range t.Cascades {
		putNested(c.children, c.Fold(key.Parent), id, t)
	}
}

// MarkUndefined records that a table exists but its definition is unknown, since DDL copied or renamed it from an unknown table.
func (c *Catalog) MarkUndefined(id TableID) { c.undefined[c.Fold(id)] = true }

// IsUndefined reports whether a table was given to MarkUndefined, and to neither Put nor Remove since.
func (c *Catalog) IsUndefined(id TableID) bool { return c.undefined[c.Fold(id)] }

// Remove forgets a table, if it is known.
func (c *Catalog) Remove(id TableID) {
	id = c.Fold(id)
	delete(c.undefined, id)
	t := c.Table(id)
	if t == nil {
		return
	}
	deleteNested(c.tables, id.Database, id.Name)
	for _, key := range t.Cascades {
		deleteNested(c.children, c.Fold(key.Parent), id)
	}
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
	clone.tables = cloneNested(c.tables)
	clone.children = cloneNested(c.children)
	clone.undefined = maps.Clone(c.undefined)
	return &clone
}

func putNested[K, L comparable](m map[K]map[L]*Table, outer K, inner L, t *Table) {
	if m[outer] == nil {
		m[outer] = map[L]*Table{}
	}
	m[outer][inner] = t
}

func deleteNested[K, L comparable](m map[K]map[L]*Table, outer K, inner L) {
	delete(m[outer], inner)
	if len(m[outer]) == 0 {
		delete(m, outer)
	}
}

func cloneNested[K, L comparable](m map[K]map[L]*Table) map[K]map[L]*Table {
	clone := make(map[K]map[L]*Table, len(m))
	for key, inner := range m {
		clone[key] = maps.Clone(inner)
	}
	return clone
}
