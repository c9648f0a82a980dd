package ddl

import (
	"regexp"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// A server logs text of its own in place of CREATE ... SELECT, of CREATE ... LIKE a
// temporary table, and of a CREATE to which it adds an invisible key. That text is
// UTF-8 with backslash escapes, whatever charset and sql_mode its event names.

var serverLayout = regexp.MustCompile("^CREATE (OR REPLACE )?TABLE (IF NOT EXISTS )?[`\"].*[`\"] \\(\n  [`\"]")

// SpelledOut reports whether a query event holds a CREATE TABLE that the server wrote. No
// flag says so, but a client's statement in another charset is hardly ever both
// valid UTF-8 and laid out as SHOW CREATE TABLE does.
func SpelledOut(sql []byte) bool { return serverLayout.Match(sql) && utf8.Valid(sql) }

func markLabelsAsShown(t *tabledef.Table) {
	for i := range t.Columns {
		t.Columns[i].LabelsAsShown = len(t.Columns[i].Labels) > 0
	}
}

// InTransaction returns the context of DDL that a binlog holds inside a transaction.
// That is a CREATE ... SELECT as the server spelled it out, with backslash escapes
// whatever the session's mode.
func (c Context) InTransaction() Context {
	c.SQLMode &^= NoBackslashEscapes
	return c
}

// Readings returns the table that a CREATE TABLE makes if a backslash is an ordinary
// character, and the one that it makes if that is an escape. Either may be nil.
func Readings(sql string, ctx Context, databaseCharset string) (plain, escaped *tabledef.Table) {
	read := func(mode SQLMode) *tabledef.Table {
		ctx.SQLMode = mode
		changes, err := Apply(tabledef.New(databaseCharset, 0), sql, ctx)
		if err != nil || len(changes) == 0 {
			return nil
		}
		return changes[0].Table
	}
	return read(ctx.SQLMode | NoBackslashEscapes), read(ctx.SQLMode &^ NoBackslashEscapes)
}
