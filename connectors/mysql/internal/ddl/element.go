package ddl

import "github.com/millrace-cdc/millrace/connectors/mysql/internal/catalog"

// element reads one item of a table's definition: a column, key or constraint.
func (p *parser) element(e *edit, lenient bool) {
	if !p.constraint(e) {
		p.columnDefinition(e, definition{Column: catalog.Column{Name: p.columnName()}, lenient: lenient})
	}
}

// elements reads a list of them, after its opening parenthesis.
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
		kind := primaryKey
		if p.accept("IF", "NOT", "EXISTS") {
			kind = primaryKeyIfNone
		}
		p.keyDefinition(e, kind)
	case p.accept("UNIQUE"):
		p.keyDefinition(e, uniqueKey)
	case p.accept("FOREIGN", "KEY"):
		p.foreignKey(e, name)
	case named, p.atIndex():
	default:
		return false
	}
	p.skipItem()
	return true
}

// atIndex finds what is neither a column nor of interest. A word before KEY or
// INDEX is a kind of index, such as VECTOR, since no type has those names.
func (p *parser) atIndex() bool {
	return p.peek().isAny("KEY", "INDEX", "FULLTEXT", "SPATIAL", "CHECK") ||
		p.peek().kind == tokWord && p.ahead(1).isAny("KEY", "INDEX") ||
		p.at("VECTOR", "(") || p.at("PERIOD", "FOR") || p.at("PERIOD", "IF")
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

func (p *parser) keyDefinition(e *edit, kind keyKind) {
	for !p.atItemEnd() && !p.at("(") {
		p.next()
	}
	if columns, plain := p.keyParts(); plain {
		e.keys = append(e.keys, key{kind: kind, columns: columns, order: p.countClause(e)})
	}
}

// keyParts reads a key's columns. plain is false if a part is an expression.
func (p *parser) keyParts() (columns []string, plain bool) {
	p.expect("(")
	plain = true
	for more := true; more; more = p.accept(",") {
		if p.at("(") {
			plain = false
		} else if name := p.name(); !p.at("WITHOUT", "OVERLAPS") {
			columns = append(columns, name)
		}
		if len(columns) > maxColumns {
			p.fail("a key has more than %d columns", maxColumns)
		}
		p.skipItem()
	}
	p.expect(")")
	return columns, plain
}
