package tabledef

import (
	"slices"
	"strings"
)

// TableID names a table.
type TableID struct {
	Database, Name string
}

// String returns db.table, the form that include lists match.
func (id TableID) String() string {
	if id.Database == "" {
		return id.Name
	}
	return id.Database + "." + id.Name
}

// Table is one version of a table's structure. It never changes once it is in a
// [Catalog]: DDL puts a new *Table in its place, so plans can be cached by
// pointer and read from any goroutine.
type Table struct {
	ID TableID
	// Charset is the default for text columns added later, as the DDL spelled it.
	Charset string
	// Columns are in the order of a row event's values.
	Columns []Column
	// Key names the columns of a record's key: the primary key, else a unique key
	// whose columns are never NULL, else none. Letter case may differ from the
	// columns', so use [Table.ColumnIndex].
	Key []string
	Traits
	// Cascades are the foreign keys through which the server changes this
	// table's rows without writing them to the binlog.
	Cascades []ForeignKey
	// OtherForeignKeys names the remaining foreign keys. They affect the number in the next name that the server generates.
	OtherForeignKeys []string
	// Comment keeps its SQL escapes, as in Debezium.
	Comment    string
	HasComment bool
}

// Traits are the parts of a table's definition for which Debezium's history records have no member.
type Traits struct {
	// Indexes lacks those that the server adds for foreign keys.
	Indexes []Index `json:"indexes,omitempty"`
	// Versioned means that MariaDB keeps the rows' earlier versions in the table. Unless a
	// column is declared AS ROW END, each row ends in two hidden columns: when the version starts and ends.
	Versioned bool `json:"versioned,omitempty"`
	// Period names the end and the start of MariaDB's application-time period.
	Period []string `json:"period,omitempty"`
	// InMemory means the MEMORY engine, whose rows a restart of the server deletes.
	InMemory bool `json:"inMemory,omitempty"`
}

// ForeignKey is a foreign key with CASCADE or SET NULL as one of its actions.
type ForeignKey struct {
	// Name is the constraint's, given or generated as the server would.
	Name    string
	Columns []string
	Parent  TableID
	// ParentColumns is empty if the DDL does not name them.
	ParentColumns []string
	// OnDelete and OnUpdate are "CASCADE", "SET NULL", or empty for an action
	// that changes no row.
	OnDelete, OnUpdate string
}

// ColumnIndex returns the position, from 0, of the named column, or -1. Like
// MySQL, it ignores letter case.
func (t *Table) ColumnIndex(name string) int {
	for i := range t.Columns {
		if strings.EqualFold(t.Columns[i].Name, name) {
			return i
		}
	}
	return -1
}

// HasPrimaryKey reports whether one of the table's indexes is its primary key.
func (t *Table) HasPrimaryKey() bool {
	return slices.ContainsFunc(t.Indexes, func(index Index) bool { return index.Name == Primary })
}

// Clone returns a copy whose fields, columns, indexes and keys may be
// replaced without affecting t.
func (t *Table) Clone() *Table {
	c := *t
	c.Columns = slices.Clone(t.Columns)
	c.Key = slices.Clone(t.Key)
	c.Indexes = slices.Clone(t.Indexes)
	c.Cascades = slices.Clone(t.Cascades)
	c.OtherForeignKeys = slices.Clone(t.OtherForeignKeys)
	return &c
}
