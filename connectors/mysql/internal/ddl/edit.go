package ddl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// edit is all that one CREATE or ALTER TABLE asks for. The server does not run
// the clauses in turn: DROP, CHANGE and RENAME name columns of the old table,
// while AFTER and keys name columns of the new one.
type edit struct {
	creates bool
	clauses int

	drops       []string
	definitions []*definition
	tweaks      []tweak

	dropsPrimaryKey bool
	keys            []key
	indexes         indexEdit
	// droppedOfAnyKind are the names after DROP CONSTRAINT.
	droppedOfAnyKind []string
	dropsVersioning  bool

	droppedConstraints []string
	foreignKeys        []tabledef.ForeignKey

	options   options
	convertTo options
	// convertsJSON is set on MariaDB, whose JSON is a LONGTEXT.
	convertsJSON bool

	// formerNames is set by applyTo; see [Change.FormerNames].
	formerNames []string
}

// tweak changes a column without redefining it.
type tweak struct {
	column  string
	lenient bool
	apply   func(*tabledef.Column)
}

func (p *parser) countClause(e *edit) int {
	e.clauses++
	if e.clauses > maxClauses {
		p.fail("the statement has more than %d clauses", maxClauses)
	}
	return e.clauses
}

// slot is a column of the new table.
type slot struct {
	tabledef.Column
	// oldName is empty for an added column.
	oldName string
	// definition is nil for a column that the statement does not define.
	definition *definition
}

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

// successor finds what became of an old column. Like the server, it takes a new
// column for a dropped one of the same name.
func (l layout) successor(oldName string) int {
	if i := l.formerlyNamed(oldName); i >= 0 {
		return i
	}
	return slices.IndexFunc(l, func(s *slot) bool { return s.oldName == "" && strings.EqualFold(s.Name, oldName) })
}

// keySuccessor is successor for a part of a key. The server gives it to the first
// column that had its name or is added under it, even if the old one is only renamed.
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

// applyTo returns the table that the edit makes of old.
func (e *edit) applyTo(old *tabledef.Table, databaseCharset string, ctx Context) (*tabledef.Table, error) {
	t := old.Clone()
	converted := e.convertTo.charsetOr("", databaseCharset)
	t.Charset = e.options.charsetOr(cmp.Or(converted, old.Charset), databaseCharset)
	if e.options.hasComment {
		t.Comment, t.HasComment = e.options.comment, true
	}
	for _, d := range e.definitions {
		if converted != "" && d.Labels != nil && !strings.EqualFold(d.Debezium.Charset, "binary") {
			d.Debezium.Charset = converted
		}
		d.resolve(t.Charset, ctx)
	}
	columns, err := e.arrange(old)
	if err != nil {
		return nil, err
	}
	e.sortDroppedConstraints(old)
	e.changeTraits(t, columns)
	t.Key, err = e.chooseKey(t, columns)
	if err != nil {
		return nil, err
	}
	e.changeForeignKeys(t, columns)
	t.Columns, e.formerNames = make([]tabledef.Column, len(columns)), make([]string, len(columns))
	for i, s := range columns {
		if s.Type == tabledef.JSON && e.convertsJSON && !strings.HasPrefix(strings.ToLower(converted), "utf8") {
			s.Type, s.TypeName, s.JDBCType = tabledef.LongText, "LONGTEXT", tabledef.JDBCVarChar
		}
		if converted != "" && s.Type.HasCharset() && s.Charset != "binary" {
			if err := convertLabels(&s.Column, converted); err != nil {
				return nil, err
			}
			setCharset(&s.Column, converted)
		}
		t.Columns[i], e.formerNames[i] = s.Column, s.oldName
	}
	replaceLostKey(t)
	return t, nil
}

// arrange lays out the new table's columns. As in Debezium, dropping a missing
// column or adding a present one is no error: a schema read without a lock may
// show the statement's effect already.
func (e *edit) arrange(old *tabledef.Table) (layout, error) {
	l := make(layout, 0, len(old.Columns)+len(e.definitions))
	for _, c := range old.Columns {
		if !containsFold(e.drops, c.Name) {
			l = append(l, &slot{Column: c, oldName: c.Name})
		}
	}
	for _, d := range e.definitions {
		if i := l.formerlyNamed(d.replaces); d.replaces != "" && i >= 0 {
			d.inherit(&l[i].Column)
			l[i].Column, l[i].definition = d.Column, d
		}
	}
	tweaksLeft := e.tweakKept(l)
	for _, d := range e.definitions {
		if d.lenient && d.replaces == "" && (old.ColumnIndex(d.Name) >= 0 || l.named(d.Name) >= 0) {
			continue
		}
		if err := l.place(d); err != nil {
			return nil, err
		}
		// MariaDB lets a clause alter a column that the same statement adds or moves.
		i := slices.IndexFunc(tweaksLeft, func(t tweak) bool { return strings.EqualFold(t.column, d.Name) })
		if i >= 0 && l.tweak(tweaksLeft[i], l.definedBy(d)) {
			tweaksLeft = slices.Delete(tweaksLeft, i, i+1)
		}
	}
	for _, t := range tweaksLeft {
		if !l.tweak(t, l.named(t.column)) && !t.lenient {
			return nil, unknownColumn(t.column)
		}
	}
	return l, l.checkNames()
}

// tweakKept applies the tweaks that are meant for columns which keep their
// definitions, and returns the rest.
func (e *edit) tweakKept(l layout) (rest []tweak) {
	tweaked := map[int]bool{}
	for _, t := range e.tweaks {
		i := l.formerlyNamed(t.column)
		takesItsName := func(d *definition) bool { return strings.EqualFold(d.Name, t.column) }
		if i < 0 || l[i].definition != nil || tweaked[i] && slices.ContainsFunc(e.definitions, takesItsName) {
			rest = append(rest, t)
		} else {
			tweaked[i] = l.tweak(t, i)
		}
	}
	return rest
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
		i, *l = len(*l), append(*l, &slot{Column: d.Column, definition: d})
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

func unknownColumn(name string) error {
	return fmt.Errorf("column %s is unknown, so the tracked structure is not the server's", backticked(name))
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}
