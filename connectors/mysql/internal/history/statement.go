package history

import (
	"fmt"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
)

// Statement is a history record as a reader needs it that runs every statement again, to see what each one changed.
type Statement struct {
	// Server is the topic prefix of the connector that stored it.
	Server string
	SQL    string
	// Session lacks MariaDB, which the record does not say.
	Session ddl.Context
	// File, Pos and GTIDs are its place in the binlog.
	File, GTIDs string
	Pos         int64
	// Ran is the second in which the server ran it, and Recorded when the connector read it. Either is zero if unknown.
	Ran, Recorded time.Time
	// HasDefinition means that the record also holds a table's definition after the statement.
	HasDefinition bool

	inSnapshot bool
	repeat     int
}

// Statement reads the value of a history record. It reports false for anything else.
func (d *Decoder) Statement(value []byte) (s Statement, ok bool) {
	r, ok := d.decode(value)
	if !ok {
		return s, false
	}
	s = Statement{
		Server: r.Server, SQL: strings.Clone(r.DDL), Pos: integer(r.Position["pos"]),
		Session:       ddl.Context{Database: r.DatabaseName, SQLMode: r.Millrace.SQLMode, ServerCharset: r.Millrace.ServerCharset},
		HasDefinition: len(r.TableChanges) > 0 && r.TableChanges[0].Type != typeDrop,
		inSnapshot:    isInSnapshot(r.Position),
		repeat:        r.Millrace.Repeat,
	}
	file, _ := r.Position["file"].(string)
	gtids, _ := r.Position["gtids"].(string)
	s.File, s.GTIDs = strings.Clone(file), strings.Clone(gtids)
	if seconds := integer(r.Position["ts_sec"]); seconds > 0 {
		s.Ran = time.Unix(seconds, 0)
	}
	if r.Millis != 0 {
		s.Recorded = time.UnixMilli(r.Millis)
	}
	return s, true
}

// SeenStatements finds the statements that were stored a second time, after a restart or a rewind.
type SeenStatements map[string]bool

// Add notes a statement, and reports whether it was there already.
func (seen SeenStatements) Add(s *Statement) (isRepeat bool) {
	if s.inSnapshot {
		return false
	}
	for _, place := range []string{fmt.Sprint(s.File, ":", s.Pos), s.GTIDs} {
		if place != "" {
			identity := fmt.Sprintln(place, s.repeat, s.Session.Database, s.SQL)
			isRepeat = isRepeat || seen[identity]
			seen[identity] = true
		}
	}
	return isRepeat
}
