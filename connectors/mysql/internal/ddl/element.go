package ddl

import "github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"

// element reads one item of a table's definition: a column, key or constraint.
func (p *parser) element(e *edit, lenient bool) {
	if !p.constraint(e) {
		p.columnDefinition(e, definition{Column: tabledef.Column{Name: p.columnName()}, lenient: lenient})
	}
}

// elements reads a list of elements, after its opening parenthesis.
func (p *parser) elements(e *edit, lenient bool) {
	for more := true; more; more = p.accept(",") {
		p.element(e, lenient)
	}
	p.expect(")")
}

// constraint reads a key or constraint, if one comes next.
func (p *parser) constraint(e *edit) bool {
	named := p.at("CONSTRAINT")
	name := p.constraintName()
	switch {
	case p.accept("PRIMARY", "KEY"):
		p.keyDefinition(e, tabledef.Primary, primaryKey)
	case p.accept("UNIQUE"):
		p.keyDefinition(e, name, uniqueKey)
	case p.accept("FOREIGN", "KEY"):
		p.foreignKey(e, name)
	case named, p.at("CHECK"):
	case p.at("PERIOD", "FOR"), p.at("PERIOD", "IF"):
		p.next()
		p.period(e)
	case p.atIndex():
		if !p.peek().isAny("KEY", "INDEX") {
			p.next()
		}
		var index addedIndex
		p.indexHead(&index)
		p.indexBody(e, index)
	default:
		return false
	}
	p.skipItem()
	return true
}

// atIndex finds an index that is not unique. A word before KEY or INDEX is a kind
// of index, such as VECTOR, since no type has those names.
func (p *parser) atIndex() bool {
	return p.peek().isAny("KEY", "INDEX", "FULLTEXT", "SPATIAL") ||
		p.peek().kind == tokWord && p.ahead(1).isAny("KEY", "INDEX") || p.at("VECTOR", "(")
}

func (p *parser) constraintName() string {
	if !p.accept("CONSTRAINT") {
		return ""
	}
	p.accept("IF", "NOT", "EXISTS")
	if p.peek().isAny("PRIMARY", "UNIQUE", "FOREIGN", "CHECK", "REFERENCES") {
		return ""
	}
	return p.columnName()
}

func (p *parser) keyDefinition(e *edit, name string, kind keyKind) {
	index := addedIndex{Index: tabledef.Index{Name: name, Unique: true}}
	p.indexHead(&index)
	if index.lenient && kind == primaryKey {
		kind = primaryKeyIfNone
	}
	if columns := p.indexBody(e, index); columns != nil {
		e.keys = append(e.keys, key{kind: kind, columns: columns, order: e.clauses})
	}
}
