package ddl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// slot is a column of the new table.
type slot struct {
	tabledef.Column
	// oldName is empty for an added column.
	oldName string
	// definition is nil for a column that the statement does not define.
	definition *definition
}

// layout is the columns of the new table, in order.
type layout []*slot

func (l layout) named(name string) int {
	return slices.IndexFunc(l, func(s *slot) bool { return strings.EqualFold(s.Name, name) })
}

func (l layout) formerlyNamed(name string) int {
	return slices.IndexFunc(l, func(s *slot) bool { return strings.EqualFold(s.oldName, name) })
}

func (l layout) definedBy(d *definition) int {
	return slices.IndexFunc(l, func(s *slot) bool { return s.definition == d })
}

// successor finds what became of an old column. Like the server, it treats an
// added column as the successor of a dropped one of the same name.
func (l layout) successor(oldName string) int {
	if i := l.formerlyNamed(oldName); i >= 0 {
		return i
	}
	return slices.IndexFunc(l, func(s *slot) bool { return s.oldName == "" && strings.EqualFold(s.Name, oldName) })
}

// keySuccessor is successor for a part of a key. The server picks the first column that
// had the name or is added under it, even if the old column still exists under a new name.
func (l layout) keySuccessor(oldName string) int {
	return slices.IndexFunc(l, func(s *slot) bool { return strings.EqualFold(cmp.Or(s.oldName, s.Name), oldName) })
}

// follow returns the new names of the old columns for which successor finds one.
func (l layout) follow(oldNames []string, successor func(string) int) []string {
	var names []string
	for _, name := range oldNames {
		i := successor(name)
		if i < 0 {
			continue
		}
		// Debezium changes the spelling only for CHANGE and RENAME COLUMN.
		if s := l[i]; s.definition != nil && s.definition.isChange || s.definition == nil && s.Name != s.oldName {
			name = s.Name
		}
		names = append(names, name)
	}
	return names
}

func (l layout) tweak(t tweak, i int) bool {
	if i >= 0 {
		t.apply(&l[i].Column)
	}
	return i >= 0
}

// place adds or finds the column that d defines, and moves it as d asks.
func (l *layout) place(d *definition) error {
	i := l.definedBy(d)
	if i < 0 {
		i = l.successor(cmp.Or(d.replaces, d.Name))
		if i >= 0 && d.replaces == "" && !strings.EqualFold((*l)[i].Name, d.Name) {
			i = -1 // The name is free, since its owner was renamed.
		}
	}
	switch {
	case i >= 0 && (*l)[i].definition != d && (*l)[i].oldName == "" && d.replaces != "":
		// MariaDB redefines a column that the same statement adds by adding it anew.
		*l = append(slices.Delete(*l, i, i+1), &slot{Column: d.Column, definition: d})
		i = len(*l) - 1
	case i >= 0 && (*l)[i].definition != d:
		(*l)[i].Column, (*l)[i].definition = d.Column, d
	case i >= 0:
	case d.replaces != "" && d.lenient:
		return nil
	case d.replaces != "":
		return unknownColumn(d.replaces)
	case len(*l) == maxColumns:
		return fmt.Errorf("the table has more than %d columns", maxColumns)
	default:
		i = len(*l)
		*l = append(*l, &slot{Column: d.Column, definition: d})
	}
	if !d.first && d.after == "" {
		return nil
	}
	moved := (*l)[i]
	*l = slices.Delete(*l, i, i+1)
	previous := -1
	if !d.first {
		previous = l.named(d.after)
		if previous < 0 {
			return unknownColumn(d.after)
		}
	}
	*l = slices.Insert(*l, previous+1, moved)
	return nil
}

func (l layout) checkNames() error {
	seen := make(map[string]bool, len(l))
	for _, s := range l {
		name := strings.ToLower(s.Name)
		if seen[name] {
			return fmt.Errorf("column %s would appear twice, so the tracked structure is not the server's", backticked(s.Name))
		}
		seen[name] = true
	}
	return nil
}
