package ddl

import (
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

func (a *applier) renameTables() {
	ifExists := a.accept("IF", "EXISTS")
	prefix := a.prefix()
	first := len(a.changes)
	// exists holds the names that are certain to have a table after the statement.
	exists := map[tabledef.TableID]bool{}
	for more := true; more; more = a.accept(",") {
		pair := a.pos
		from, to := a.renamePair()
		exists[a.cat.Fold(from)] = false
		exists[a.cat.Fold(to)] = !ifExists
		old := a.cat.Table(from)
		if old != nil {
			a.remove(from)
			a.put(renamed(old, to))
		} else if !ifExists {
			a.remove(from)
			a.remove(to)
		}
		if old != nil || !ifExists {
			a.followParent(&tabledef.Table{ID: from}, &tabledef.Table{ID: to}, nil)
		}
		a.record(Change{Kind: RenameTable, PreviousID: from, ID: to, Before: old, Conditional: ifExists, SQL: prefix + a.recordedText(pair)})
	}
	a.skipStatement()
	for i := first; i < len(a.changes); i++ {
		c := &a.changes[i]
		c.Table = a.cat.Table(c.ID)
		if c.Table == nil && exists[a.cat.Fold(c.ID)] {
			c.Undefined = c.ID
		}
	}
}

func (p *parser) renamePair() (from, to tabledef.TableID) {
	from = p.subjectName()
	p.skipWait()
	p.expect("TO")
	return from, p.tableName()
}

// Renaming returns the first table that sql renames, and its new name. Each has a
// database only if the statement spells it out.
func Renaming(sql string, ctx Context) (from, to tabledef.TableID, found bool) {
	if !mayRename(sql) {
		return from, to, false
	}
	ctx.Database = ""
	p := newParser(sql, ctx)
	verb := p.next()
	for p.acceptAny("ONLINE", "OFFLINE", "IGNORE") {
	}
	if !verb.isAny("RENAME", "ALTER") || !p.acceptAny("TABLE", "TABLES") {
		return from, to, false
	}
	p.accept("IF", "EXISTS")
	if verb.is("RENAME") {
		from, to = p.renamePair()
	} else {
		from, to = p.subjectName(), p.alterClauses().newID
	}
	return from, to, p.err == nil && to.Name != ""
}

func mayRename(sql string) bool {
	const keyword = "RENAME"
	for i := range len(sql) - len(keyword) + 1 {
		if sql[i]|0x20 == 'r' && sql[i+2]|0x20 == 'n' && strings.EqualFold(sql[i:i+len(keyword)], keyword) {
			return true
		}
	}
	return false
}
