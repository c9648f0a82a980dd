package detect

import (
	"iter"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Cascades says which captured tables the server changes, without rows in the binlog, when a parent's rows change.
type Cascades struct {
	OnDelete []tabledef.TableID
	OnUpdate []UpdateCascade
}

// UpdateCascade is the effect of an update through one foreign key.
type UpdateCascade struct {
	// Columns are the indexes of the parent's columns, of which one must change. Nil means that they are unknown.
	Columns []int
	Tables  []tabledef.TableID
}

// CascadesOf follows the foreign keys from a table, which need not be captured or known. It returns nil if they reach no captured table.
func (r *Rules) CascadesOf(parent tabledef.TableID, catalog *tabledef.Catalog) *Cascades {
	if len(catalog.Children(parent)) == 0 {
		return nil
	}
	var c Cascades
	deletes := newCascadeWalk(catalog)
	deletes.delete(parent)
	c.OnDelete = r.config.Filter.Captured(deletes.reached)
	for child, key := range deletes.keysTo(parent) {
		updates := newCascadeWalk(catalog)
		if key.OnUpdate != "" {
			updates.update(child, key.Columns)
		}
		if tables := r.config.Filter.Captured(updates.reached); len(tables) > 0 {
			c.OnUpdate = append(c.OnUpdate, UpdateCascade{Columns: indexesOf(key.ParentColumns, catalog.Table(parent)), Tables: tables})
		}
	}
	if len(c.OnDelete)+len(c.OnUpdate) == 0 {
		return nil
	}
	return &c
}

func indexesOf(names []string, t *tabledef.Table) (indexes []int) {
	for _, name := range names {
		if t == nil || t.ColumnIndex(name) < 0 {
			return nil
		}
		indexes = append(indexes, t.ColumnIndex(name))
	}
	return indexes
}

// cascadeWalk finds the tables that a change reaches. Foreign keys may form cycles.
type cascadeWalk struct {
	catalog *tabledef.Catalog
	reached []tabledef.TableID
	// deleted and updated hold the tables and the foreign keys that have been followed.
	deleted map[tabledef.TableID]bool
	updated map[*tabledef.ForeignKey]bool
}

func newCascadeWalk(catalog *tabledef.Catalog) *cascadeWalk {
	return &cascadeWalk{catalog: catalog, deleted: map[tabledef.TableID]bool{}, updated: map[*tabledef.ForeignKey]bool{}}
}

// keysTo yields each cascading foreign key to a parent, with its table.
func (w *cascadeWalk) keysTo(parent tabledef.TableID) iter.Seq2[tabledef.TableID, *tabledef.ForeignKey] {
	return func(yield func(tabledef.TableID, *tabledef.ForeignKey) bool) {
		for _, child := range w.catalog.Children(parent) {
			for i := range child.Cascades {
				key := &child.Cascades[i]
				if w.catalog.Fold(key.Parent) == w.catalog.Fold(parent) && !yield(child.ID, key) {
					return
				}
			}
		}
	}
}

func (w *cascadeWalk) delete(table tabledef.TableID) {
	if w.deleted[table] {
		return
	}
	w.deleted[table] = true
	for child, key := range w.keysTo(table) {
		switch key.OnDelete {
		case "CASCADE":
			w.reach(child)
			w.delete(child)
		case "SET NULL":
			w.update(child, key.Columns)
		}
	}
}

// update follows a cascade that has changed some columns of a table.
func (w *cascadeWalk) update(table tabledef.TableID, columns []string) {
	w.reach(table)
	isChanged := func(name string) bool { return containsFold(columns, name) }
	for child, key := range w.keysTo(table) {
		if key.OnUpdate != "" && !w.updated[key] && (len(key.ParentColumns) == 0 || slices.ContainsFunc(key.ParentColumns, isChanged)) {
			w.updated[key] = true
			w.update(child, key.Columns)
		}
	}
}

func (w *cascadeWalk) reach(table tabledef.TableID) {
	if !slices.Contains(w.reached, table) {
		w.reached = append(w.reached, table)
	}
}
