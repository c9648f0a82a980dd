package ddl

import (
	"cmp"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

func (a *applier) serverCharset() string { return cmp.Or(a.ctx.ServerCharset, a.cat.ServerCharset) }

// addDatabaseUndo adds an undo step that restores a database's charset.
func (a *applier) addDatabaseUndo(name string) {
	charset, known := a.cat.Database(name)
	a.undo = append(a.undo, func() {
		if known {
			a.cat.PutDatabase(name, charset)
		} else {
			a.cat.RemoveDatabase(name)
		}
	})
}

func (a *applier) setDatabaseOptions(name, presentCharset string) {
	var o options
	for !a.atStatementEnd() {
		a.option(&o)
	}
	a.addDatabaseUndo(name)
	a.cat.PutDatabase(name, o.charsetOr(presentCharset, a.serverCharset()))
}

func (a *applier) createDatabase(replace bool) {
	ifMissing := a.accept("IF", "NOT", "EXISTS")
	name := a.name()
	var removed []tabledef.TableID
	if replace {
		removed = a.removeDatabase(name)
	}
	if _, known := a.cat.Database(name); !known || !ifMissing {
		a.setDatabaseOptions(name, a.serverCharset())
	}
	a.record(Change{Kind: CreateDatabase, Database: name, Removed: removed, SQL: a.finish()})
}

func (a *applier) alterDatabase() {
	name := a.ctx.Database
	if a.databaseNameFollows() {
		name = a.name()
	}
	a.setDatabaseOptions(name, a.cat.DatabaseCharset(name))
	a.fallback.Kind = AlterDatabase
}

// databaseNameFollows reports whether ALTER DATABASE goes on with a name, which is optional, or with its first option.
func (a *applier) databaseNameFollows() bool {
	if a.peek().isAny("CHARSET", "ENCRYPTION", "COMMENT") {
		return a.ahead(1).isAny("DEFAULT", "CHARACTER", "CHARSET", "COLLATE") && a.ahead(2).kind != tokEnd
	}
	return !a.peek().isAny("DEFAULT", "CHARACTER", "CHAR", "COLLATE", "READ")
}

func (a *applier) dropDatabase() {
	a.accept("IF", "EXISTS")
	name := a.name()
	removed := a.removeDatabase(name)
	a.record(Change{Kind: DropDatabase, Database: name, Removed: removed, SQL: a.finish()})
}

func (a *applier) removeDatabase(name string) (removed []tabledef.TableID) {
	for _, t := range a.cat.TablesIn(name) {
		a.remove(t.ID)
		removed = append(removed, t.ID)
	}
	a.addDatabaseUndo(name)
	a.cat.RemoveDatabase(name)
	return removed
}

func (a *applier) use() {
	a.ctx.Database = a.name()
	a.record(Change{Kind: UseDatabase, Database: a.ctx.Database, SQL: a.finish()})
}

// set applies SET character_set_server, with which a snapshot records the server's charset.
func (a *applier) set() {
	for !a.atStatementEnd() {
		if !a.accept("character_set_server", "=") || a.peek().kind == tokSymbol {
			a.skip()
			continue
		}
		old := a.cat.ServerCharset
		a.undo = append(a.undo, func() { a.cat.ServerCharset = old })
		a.cat.ServerCharset = options{charset: a.name()}.charsetOr(old, old)
	}
	a.record(Change{Kind: SetVariable, Database: a.ctx.Database, SQL: a.finish()})
}
