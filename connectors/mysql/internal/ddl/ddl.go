// Package ddl applies a MySQL or MariaDB server's DDL statements to a catalog of table
// definitions. It parses only what affects a table's definition and skips the rest, since the
// server has already accepted the statement. It also produces each statement's text as Debezium
// records it, which this package calls the recorded text.
package ddl

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Context is the session in which a statement ran.
type Context struct {
	// Database is the session's default database, if any.
	Database string
	SQLMode  SQLMode
	// ServerCharset is the session's character_set_server. If it is empty, the
	// catalog's is used.
	ServerCharset string
	// LiteralCharsets are character_set_client and character_set_connection, through
	// which the server converts a label or a default. They are empty if unknown.
	LiteralCharsets [2]string
	// DoubtfulEscapes means that it is not known whether a backslash is an escape.
	DoubtfulEscapes bool
	// Version, such as 80402, decides which /*!80023 ... */ comments count. With
	// 0 they all do.
	Version int
	MariaDB bool
}

// SQLMode is the sql_mode bit set of a query event. A zero SQLMode reads the
// output of SHOW CREATE TABLE correctly, unless the session had ANSI_QUOTES.
type SQLMode uint64

// The modes that change how DDL is read.
const (
	RealAsFloat        SQLMode = 1 << 0
	ANSIQuotes         SQLMode = 1 << 2
	NoBackslashEscapes SQLMode = 1 << 20
	// Oracle changes the names of types on MariaDB.
	Oracle SQLMode = 1 << 9
)

// Kind says what a [Change] did.
type Kind uint8

// The kinds of change.
const (
	CreateTable Kind = iota + 1
	AlterTable
	// RenameTable is one pair of a RENAME TABLE, or an ALTER TABLE that renames.
	RenameTable
	DropTable
	// TruncateTable is no schema change to Debezium: it belongs in neither the
	// history nor the schema-change topic.
	TruncateTable
	// CreateIndex is a CREATE UNIQUE INDEX that gave its table a key.
	CreateIndex
	CreateDatabase
	AlterDatabase
	DropDatabase
	// SetVariable and UseDatabase are statements that a snapshot records.
	SetVariable
	UseDatabase
	// Other changed no known table. Debezium records it all the same, under the
	// session's database, unless it stores only captured tables' DDL.
	Other
)

// Change is one effect of a statement, and one record for Debezium's schema
// history and schema-change topic.
type Change struct {
	Kind Kind
	// Database is the record's databaseName.
	Database string
	// SQL is the record's ddl: the statement, or its part for this table.
	SQL string
	// ID is the table after the change. It is zero if no table is concerned.
	ID tabledef.TableID
	// PreviousID is a renamed table's old name.
	PreviousID tabledef.TableID
	// ByAlter is set for a rename by ALTER TABLE.
	ByAlter bool
	// Table is the structure under ID after the whole statement. It is nil for a
	// table that is gone by then, or that the catalog does not know.
	Table *tabledef.Table
	// Before is the structure that an ALTER TABLE, a rename or a change of an index began with, or nil if the catalog did not know it.
	Before *tabledef.Table
	// Redefined names the columns that an ALTER TABLE gave a whole definition.
	Redefined []string
	// MayDropRows marks an ALTER TABLE with IGNORE, or to an engine that keeps no rows.
	MayDropRows bool
	// Conditional marks a CREATE TABLE IF NOT EXISTS or a RENAME TABLE IF EXISTS, which may have done nothing.
	Conditional bool
	// Removed lists the known tables of a database that was dropped or replaced.
	Removed []tabledef.TableID
	// FormerNames has, for each column after an ALTER TABLE, its name before, or "" if it is new.
	FormerNames []string
	// Partitions is "DROP", "TRUNCATE", "EXCHANGE", "DISCARD", "IMPORT" or
	// "CONVERT" if an ALTER TABLE removed or added rows without row events.
	Partitions string
	// Exchanged is the other table of an EXCHANGE or CONVERT.
	Exchanged tabledef.TableID
	// Copied means that a new table's columns are not in SQL, as it is LIKE another.
	Copied bool
	// Undefined is a table whose definition is unknown, because it was renamed from a table
	// that the catalog does not know, or created LIKE one. In the second case that one is Model.
	Undefined, Model tabledef.TableID
	// Reindexed is the table whose unique indexes an [Other] change has altered.
	Reindexed tabledef.TableID
	// Unpublished means that the server ran no such statement: the change is only for the history.
	Unpublished bool
	// Session is where the statement ran.
	Session Context
}

// Error says why a statement could not be applied.
type Error struct {
	// Table is zero if the statement failed before it named one.
	Table tabledef.TableID
	Cause string
	// marked is the error behind Cause, if that carries a remedy.
	marked error
}

func (e *Error) Unwrap() error { return e.marked }

func (e *Error) Error() string {
	if e.Table == (tabledef.TableID{}) {
		return "cannot follow DDL: " + e.Cause
	}
	return fmt.Sprintf("cannot follow DDL for table %s: %s", e.Table, e.Cause)
}
