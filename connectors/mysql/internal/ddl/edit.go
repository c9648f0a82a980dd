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
	// droppedConstraints are the names after DROP CONSTRAINT.
	droppedConstraints []string
	dropsVersioning    bool

	droppedForeignKeys []string
	foreignKeys        []tabledef.ForeignKey

	options   options
	convertTo options
	// convertsJSON is set on MariaDB, whose JSON is a LONGTEXT.
	convertsJSON bool

	// formerNames is set by applyTo; see [Change.FormerNames].
	formerNames []string
}

// tweak is an ALTER COLUMN or RENAME COLUMN, which changes a column without redefining it.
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
	e.resolveDroppedConstraints(old)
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

// resolveDroppedConstraints finds whether each DROP CONSTRAINT names a foreign key or a unique key. Any other name is a check's.
func (e *edit) resolveDroppedConstraints(old *tabledef.Table) {
	for _, name := range e.droppedConstraints {
		if slices.ContainsFunc(foreignKeyNames(old), func(other *string) bool { return strings.EqualFold(*other, name) }) {
			e.droppedForeignKeys = append(e.droppedForeignKeys, name)
		} else if i := findIndex(old.Indexes, name); i >= 0 && old.Indexes[i].Unique {
			e.dropIndex(name)
		}
	}
}

func (e *edit) changeTraits(t *tabledef.Table, l layout) {
	t.Versioned = t.Versioned && !e.dropsVersioning || e.options.versioned
	if e.options.engine != "" {
		t.InMemory = containsFold([]string{"MEMORY", "HEAP"}, e.options.engine)
	}
	t.Period = l.follow(t.Period, l.successor)
	if e.indexes.period != nil {
		t.Period = e.indexes.period
	}
	e.changeIndexes(t, l)
}

func unknownColumn(name string) error {
	return fmt.Errorf("column %s is unknown, so the tracked structure is not the server's", backticked(name))
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}
