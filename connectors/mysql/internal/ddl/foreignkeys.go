package ddl

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

func (p *parser) foreignKey(e *edit, name string) {
	p.accept("IF", "NOT", "EXISTS")
	if !p.at("(") {
		index := p.name()
		// MariaDB and MySQL before 8.0.16 name the constraint after its index; MySQL 5.7 only in ALTER TABLE.
		indexNamesConstraint := p.ctx.MariaDB || p.ctx.Version != 0 && p.ctx.Version < 80016 && (p.ctx.Version >= 80000 || !e.creates)
		if name == "" && indexNamesConstraint {
			name = index
		}
	}
	fk := tabledef.ForeignKey{Name: name}
	fk.Columns, _ = p.keyParts()
	p.expect("REFERENCES")
	p.references(&fk)
	p.countClause(e)
	e.foreignKeys = append(e.foreignKeys, fk)
}

func (p *parser) references(fk *tabledef.ForeignKey) {
	fk.Parent = p.tableNameIn(p.subject.Database)
	if p.at("(") {
		fk.ParentColumns, _ = p.keyParts()
	}
	for {
		switch {
		case p.accept("MATCH"):
			p.next()
		case p.accept("ON", "DELETE"):
			fk.OnDelete = p.referenceAction()
		case p.accept("ON", "UPDATE"):
			fk.OnUpdate = p.referenceAction()
		default:
			return
		}
	}
}

func (p *parser) referenceAction() string {
	switch {
	case p.accept("CASCADE"):
		return "CASCADE"
	case p.accept("SET", "NULL"):
		return "SET NULL"
	}
	p.acceptAny("SET", "NO")
	p.next()
	return ""
}

// generatedInfix lies between table and number in a foreign key's generated name.
const generatedInfix = "_ibfk_"

func (e *edit) changeForeignKeys(t *tabledef.Table, l layout) {
	number := highestForeignKeyNumber(t)
	dropped := func(name string) bool { return containsFold(e.droppedForeignKeys, name) }
	t.OtherForeignKeys = slices.DeleteFunc(t.OtherForeignKeys, dropped)
	t.Cascades = slices.DeleteFunc(t.Cascades, func(fk tabledef.ForeignKey) bool { return dropped(fk.Name) })
	for i := range t.Cascades {
		t.Cascades[i].Columns = l.follow(t.Cascades[i].Columns, l.successor)
	}
	if e.options.ignoresForeignKeys {
		return
	}
	for _, fk := range e.foreignKeys {
		if fk.Name == "" {
			number++
			fk.Name = t.ID.Name + generatedInfix + strconv.Itoa(number)
		}
		if fk.OnDelete == "" && fk.OnUpdate == "" {
			t.OtherForeignKeys = append(t.OtherForeignKeys, fk.Name)
		} else {
			t.Cascades = append(t.Cascades, fk)
		}
	}
}

func foreignKeyNames(t *tabledef.Table) []*string {
	var names []*string
	for i := range t.Cascades {
		names = append(names, &t.Cascades[i].Name)
	}
	for i := range t.OtherForeignKeys {
		names = append(names, &t.OtherForeignKeys[i])
	}
	return names
}

func highestForeignKeyNumber(t *tabledef.Table) int {
	highest := 0
	for _, name := range foreignKeyNames(t) {
		if digits, ok := strings.CutPrefix(*name, t.ID.Name+generatedInfix); ok {
			n, _ := strconv.Atoi(digits)
			highest = max(highest, n)
		}
	}
	return highest
}

// renamed returns a copy of t under another name. As on the server, the generated names of its foreign keys change too.
func renamed(t *tabledef.Table, id tabledef.TableID) *tabledef.Table {
	moved := t.Clone()
	moved.ID = id
	for _, name := range foreignKeyNames(moved) {
		if number, ok := strings.CutPrefix(*name, t.ID.Name+generatedInfix); ok {
			*name = id.Name + generatedInfix + number
		}
	}
	return moved
}

// followParent makes the cascading foreign keys to a table follow its new name, and the new names
// of its columns. formerNames is that of [Change], or nil if no column has changed.
func (a *applier) followParent(before, after *tabledef.Table, formerNames []string) {
	for _, child := range a.cat.Children(before.ID) {
		followed := child.Clone()
		for i := range followed.Cascades {
			key := &followed.Cascades[i]
			if a.cat.Fold(key.Parent) != a.cat.Fold(before.ID) {
				continue
			}
			key.Parent, key.ParentColumns = after.ID, slices.Clone(key.ParentColumns)
			for k, name := range key.ParentColumns {
				column := slices.IndexFunc(formerNames, func(former string) bool { return strings.EqualFold(former, name) })
				if column >= 0 {
					key.ParentColumns[k] = after.Columns[column].Name
				}
			}
		}
		if !reflect.DeepEqual(followed.Cascades, child.Cascades) {
			a.put(followed)
		}
	}
}
