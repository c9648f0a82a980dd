package binlog

import "bytes"

const tableIDSize = 6

// TableID returns the number by which a table-map or rows event names its table.
func (e *Event) TableID() uint64 {
	c := cursor{rest: e.Body}
	return c.uint(tableIDSize)
}

// TableMap is a table-map event's content.
type TableMap struct {
	Database, Table string
	// Columns runs from the column count to the end.
	Columns []byte
}

// TableMap parses a table-map event.
func (e *Event) TableMap() (TableMap, error) {
	c := cursor{rest: e.Body}
	c.bytes(tableIDSize + 2)
	database := c.counted()
	c.bytes(1)
	table := c.counted()
	c.bytes(1)
	return TableMap{string(database), string(table), c.rest}, c.err()
}

// Rows returns a rows event's body from the column count on.
func (e *Event) Rows() ([]byte, error) {
	c := cursor{rest: e.Body}
	c.bytes(tableIDSize + 2)
	if e.Type >= TypeWriteRows {
		c.bytes(int(c.uint(2)) - 2) // extra data, whose length counts itself
	}
	return c.rest, c.err()
}

// RowsQuery returns the statement in a rows-query or annotate-rows event.
func (e *Event) RowsQuery() []byte {
	if e.Type == TypeRowsQuery && len(e.Body) > 0 {
		return e.Body[1:] // The first byte is a length, which is wrong for a long statement.
	}
	return e.Body
}

// OnePhase reports whether an XA-prepare event also commits.
func (e *Event) OnePhase() bool { return len(e.Body) > 0 && e.Body[0] != 0 }

// Query is a query event's content.
type Query struct {
	Thread        uint32
	Database, SQL []byte
	status        []byte
}

// Query parses a query event, or the one that runs a LOAD DATA statement.
func (e *Event) Query() (Query, error) {
	const loadHeaderSize = 13
	c := cursor{rest: e.Body}
	q := Query{Thread: uint32(c.uint(4))}
	c.bytes(4) // execution time
	databaseSize := int(c.uint(1))
	c.bytes(2) // error code
	statusSize := int(c.uint(2))
	if e.Type == TypeExecuteLoadQuery {
		c.bytes(loadHeaderSize)
	}
	q.status, q.Database = c.bytes(statusSize), c.bytes(databaseSize)
	c.bytes(1)
	q.SQL = c.rest
	return q, c.err()
}

// Is reports whether the statement is exactly text.
func (q *Query) Is(text string) bool { return string(q.SQL) == text }

// HasPrefix reports whether the statement starts with text. It suits statements
// that the server writes itself, whose case and spacing are fixed.
func (q *Query) HasPrefix(text string) bool { return bytes.HasPrefix(q.SQL, []byte(text)) }

// Session is the state in which a statement ran.
type Session struct {
	SQLMode uint64
	// The collation ids are 0 if the event does not give them.
	ClientCollation, ConnectionCollation, ServerCollation int
}

// Session reads the status variables that shape the meaning of DDL. Servers write
// them first, so an unknown one ends the search.
func (q *Query) Session() Session {
	const flags, sqlMode, autoIncrement, charsets, catalog = 0, 1, 3, 4, 6
	var s Session
	for c := (cursor{rest: q.status}); len(c.rest) > 0; {
		switch c.uint(1) {
		case flags, autoIncrement:
			c.bytes(4)
		case sqlMode:
			s.SQLMode = c.uint(8)
		case catalog:
			c.counted()
		case charsets:
			s.ClientCollation = int(c.uint(2))
			s.ConnectionCollation = int(c.uint(2))
			s.ServerCollation = int(c.uint(2))
		default:
			return s
		}
	}
	return s
}

// SkipsForeignKeys reports whether a rows event comes from a session with foreign_key_checks=0, in which nothing cascades.
func (e *Event) SkipsForeignKeys() bool {
	const flagsOffset, noForeignKeyChecks = 6, 2
	return len(e.Body) > flagsOffset && e.Body[flagsOffset]&noForeignKeyChecks != 0
}
