package tabledef

import (
	"slices"
	"strings"
)

// Primary is the name of a primary key's index.
const Primary = "PRIMARY"

// Index is one index of a table.
type Index struct {
	// Name is empty for an index that is only inferred from the table's Key, since its DDL is not known.
	Name string `json:"name"`
	// Columns is empty if a part is an expression.
	Columns []string `json:"columns"`
	Unique  bool     `json:"unique,omitempty"`
	// Prefixed means that it holds only the start of some column.
	Prefixed  bool `json:"prefixed,omitempty"`
	UsingHash bool `json:"usingHash,omitempty"`
}

// TellsRowsApart reports whether no two rows can have the same values in the index's columns.
// A unique index does not ensure that if one of its columns may be NULL.
func (t *Table) TellsRowsApart(index Index) bool {
	mayBeNull := func(name string) bool {
		i := t.ColumnIndex(name)
		if i < 0 {
			return true
		}
		c := &t.Columns[i]
		impliedNotNull := c.AutoIncrement && !c.KeptNullable || c.RowEnd
		return c.Optional && !impliedNotNull
	}
	if !index.Unique || len(index.Columns) == 0 {
		return false
	}
	return index.Name == Primary || index.Name == "" || !slices.ContainsFunc(index.Columns, mayBeNull)
}

// IsKey reports whether some index ensures that no two rows have the same values in the named columns.
func (t *Table) IsKey(names []string) bool {
	outside := func(part string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, part) })
	}
	return slices.ContainsFunc(t.Indexes, func(index Index) bool {
		return t.TellsRowsApart(index) && !slices.ContainsFunc(index.Columns, outside)
	})
}

// RowEndIndex returns the position of the column that is declared AS ROW END, or -1.
func (t *Table) RowEndIndex() int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.RowEnd })
}
