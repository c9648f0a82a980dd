package ddl

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// atDML also counts a SELECT, since one is logged only if a function in it wrote.
func (p *parser) atDML() bool {
	return p.peek().isAny("INSERT", "REPLACE", "UPDATE", "DELETE", "LOAD", "WITH", "SELECT", "DO", "CALL")
}

// writtenTables reads no further than it must, so that a bulk INSERT costs little.
func (p *parser) writtenTables() []tabledef.TableID {
	if p.accept("WITH") {
		for !p.atStatementEnd() && !p.peek().isAny("UPDATE", "DELETE", "SELECT") {
			p.skip()
		}
	}
	verb := p.next()
	for p.acceptAny("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "QUICK", "IGNORE") {
	}
	var tables []tabledef.TableID
	switch {
	case verb.isAny("INSERT", "REPLACE"):
		p.accept("INTO")
		tables = append(tables, p.tableName())
	case verb.is("LOAD"):
		for !p.atStatementEnd() && !p.accept("INTO", "TABLE") {
			p.skip()
		}
		tables = append(tables, p.tableName())
	case verb.is("UPDATE"):
		sources := p.tableReferences()
		tables = sources.resolve(p.assignedAliases(len(sources)))
	case verb.is("DELETE"):
		tables = p.deletedTables()
	}
	if p.err != nil {
		return nil
	}
	return tables
}

func (p *parser) deletedTables() []tabledef.TableID {
	if p.at("HISTORY", "FROM") {
		p.next()
	}
	p.accept("FROM")
	targets := p.tableReferences()
	if !p.acceptAny("FROM", "USING") {
		return targets.resolve(nil)
	}
	var aliases []string
	for _, target := range targets {
		aliases = append(aliases, target.alias)
	}
	return p.tableReferences().resolve(aliases)
}

// assignedAliases returns the tables whose columns an UPDATE's SET names, or nil
// if it may be any.
func (p *parser) assignedAliases(tables int) []string {
	if tables == 1 || !p.accept("SET") {
		return nil
	}
	var aliases []string
	for more := true; more; more = p.accept(",") {
		qualifier, name := "", p.name()
		for p.accept(".") {
			qualifier, name = name, p.name()
		}
		if qualifier == "" {
			return nil
		}
		aliases = append(aliases, qualifier)
		for !p.atItemEnd() && !p.at("WHERE") {
			p.skip()
		}
	}
	return aliases
}

type reference struct {
	id    tabledef.TableID
	alias string
}

type references []reference

// resolve returns the tables with the given aliases, or all if there are none.
func (refs references) resolve(aliases []string) []tabledef.TableID {
	var tables []tabledef.TableID
	for _, ref := range refs {
		if (aliases == nil || containsFold(aliases, ref.alias)) && !slices.Contains(tables, ref.id) {
			tables = append(tables, ref.id)
		}
	}
	return tables
}

// tableReferences reads a list or join of tables.
func (p *parser) tableReferences() references {
	const maxJoined = 64 // The server's limit is 61.
	var refs references
	for wantTable := true; !p.atReferencesEnd(); {
		switch {
		case len(refs) > maxJoined:
			p.fail("more than %d tables are joined", maxJoined)
		case p.acceptAny(",", "JOIN", "STRAIGHT_JOIN"):
			wantTable = true
		case p.accept("FOR"): // As in USE INDEX FOR JOIN.
			p.next()
		case !wantTable:
			p.skip()
		case p.at("(") && !p.ahead(1).isAny("SELECT", "WITH", "VALUES", "TABLE"):
			p.next()
		case p.at("("):
			wantTable = false
		default:
			refs = append(refs, p.tableReference())
			wantTable = false
		}
	}
	return refs
}

func (p *parser) atReferencesEnd() bool {
	return p.atStatementEnd() || p.peek().isAny("SET", "WHERE", "FROM", "ORDER", "LIMIT", "RETURNING") ||
		p.at("USING") && !p.ahead(1).is("(")
}

func (p *parser) tableReference() reference {
	id := p.tableName()
	if p.accept("PARTITION") {
		p.skip()
	}
	const keywords = " JOIN INNER CROSS LEFT RIGHT NATURAL STRAIGHT_JOIN ON USING USE IGNORE FORCE FOR "
	t := p.peek()
	bareAlias := t.kind == tokWord && !p.atReferencesEnd() && !strings.Contains(keywords, " "+strings.ToUpper(t.text)+" ")
	if p.accept("AS") || t.kind == tokName || bareAlias {
		return reference{id, p.name()}
	}
	return reference{id, id.Name}
}
