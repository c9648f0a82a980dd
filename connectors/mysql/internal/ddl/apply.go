package ddl

import (
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Apply makes the changes to cat that sql made on the server, and returns one [Change]
// for each record that Debezium would write. sql must be UTF-8. An error is an
// [*Error], and leaves cat as it was.
func Apply(cat *tabledef.Catalog, sql string, ctx Context) ([]Change, error) {
	a := applier{parser: newParser(sql, ctx), cat: cat, fallback: Change{Kind: Other}}
	a.tokens = slices.Grow(a.tokens, min(len(sql)/4, 1<<10))
	for a.peek().kind != tokEnd {
		if !a.accept(";") && !a.statement() {
			break
		}
	}
	if a.err != nil {
		for _, undo := range slices.Backward(a.undo) {
			undo()
		}
		return nil, a.err
	}
	if len(a.changes) == 0 && a.pos > 0 {
		c := a.fallback
		c.Database, c.SQL, c.Session = ctx.Database, a.wholeText(0), ctx
		a.changes = []Change{c}
	}
	for _, c := range a.changes {
		if c.Undefined.Name != "" {
			cat.MarkUndefined(c.Undefined)
		}
	}
	return a.changes, nil
}

// applier runs statements against a catalog, and can undo them.
type applier struct {
	*parser
	cat *tabledef.Catalog
	// first is the present statement's first token.
	first   int
	changes []Change
	undo    []func()
	// fallback is the change that Apply returns if no statement has recorded one.
	fallback Change
}

// statement applies the next statement. It returns false for a kind that it does not know.
// Parsing must then stop, since a semicolon in a routine's body does not end the statement.
func (a *applier) statement() bool {
	a.skipSetStatement()
	a.first = a.pos
	a.subject = tabledef.TableID{}
	switch verb := a.next(); {
	case verb.is("CREATE"):
		return a.create()
	case verb.is("ALTER"):
		return a.alter()
	case verb.is("DROP"):
		return a.drop()
	case verb.is("RENAME") && a.acceptAny("TABLE", "TABLES"):
		a.renameTables()
	case verb.is("UNIQUE") && a.at("INDEX"): // Debezium records some CREATE UNIQUE INDEX without CREATE.
		a.pos--
		a.createIndex(false)
	case verb.is("TRUNCATE"):
		a.truncate()
	case verb.is("USE"):
		a.use()
	case verb.is("SET") && !a.at("DEFAULT", "ROLE"):
		a.set()
	default:
		return false
	}
	return true
}

func (a *applier) create() bool {
	replace := a.accept("OR", "REPLACE")
	a.acceptAny("ONLINE", "OFFLINE")
	switch {
	case a.accept("TABLE"):
		a.createTable()
	case a.acceptAny("DATABASE", "SCHEMA"):
		a.createDatabase(replace)
	case a.peek().isAny("INDEX", "UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR"):
		a.createIndex(replace)
	case replace && a.accept("SEQUENCE"):
		a.remove(a.subjectName())
		a.skipStatement()
	case a.at("TEMPORARY"):
		// A temporary table has no row events, and may hide a real one.
		a.skipStatement()
	default:
		return false
	}
	return true
}

func (a *applier) alter() bool {
	ignores := false
	for a.peek().isAny("ONLINE", "OFFLINE", "IGNORE") {
		ignores = a.next().is("IGNORE") || ignores
	}
	switch {
	case a.accept("TABLE"):
		a.alterTable(ignores)
	case a.acceptAny("DATABASE", "SCHEMA"):
		a.alterDatabase()
	default:
		return false
	}
	return true
}

func (a *applier) drop() bool {
	switch {
	case a.acceptAny("TABLE", "TABLES"):
		a.dropTables()
	case a.acceptAny("DATABASE", "SCHEMA"):
		a.dropDatabase()
	case a.accept("INDEX"):
		a.dropIndexStatement()
	case a.at("TEMPORARY"):
		a.skipStatement()
	default:
		return false
	}
	return true
}

// finish skips the rest of the statement and returns its text.
func (a *applier) finish() string {
	a.skipStatement()
	return a.recordedText(a.first)
}

func (a *applier) record(c Change) {
	if c.ID != (tabledef.TableID{}) {
		c.Database = c.ID.Database
	}
	c.Session = a.ctx
	a.changes = append(a.changes, c)
}

func (a *applier) put(t *tabledef.Table) {
	a.remove(t.ID)
	a.undo = append(a.undo, func() { a.cat.Remove(t.ID) })
	t.ShareColumns()
	a.cat.Put(t)
}

func (a *applier) remove(id tabledef.TableID) {
	if old := a.cat.Table(id); old != nil {
		a.undo = append(a.undo, func() { a.cat.Put(old) })
	} else if a.cat.IsUndefined(id) {
		a.undo = append(a.undo, func() { a.cat.MarkUndefined(id) })
	}
	a.cat.Remove(id)
}

// edited returns the result of applying e to old, or nil if the statement has failed.
func (a *applier) edited(old *tabledef.Table, e *edit) *tabledef.Table {
	if a.err != nil {
		return nil
	}
	t, err := e.applyTo(old, a.cat.DatabaseCharset(old.ID.Database), a.ctx)
	if err != nil {
		a.fail("%v", err)
	}
	return t
}
