package history

import (
	"encoding/json"
	"fmt"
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

// ParseStatement reads the value of a history record. It reports false for anything else.
func ParseStatement(value []byte) (s Statement, ok bool) {
	var stored struct {
		Source   struct{ Server string }
		Position struct {
			File, GTIDs string
			Pos         int64
			Seconds     int64 `json:"ts_sec"`
			Snapshot    any
		}
		Millis       int64 `json:"ts_ms"`
		DatabaseName string
		DDL          string
		TableChanges []struct{ Type string }
		Millrace     struct {
			SQLMode       ddl.SQLMode
			ServerCharset string
			Repeat        int
		}
	}
	if json.Unmarshal(value, &stored) != nil {
		return s, false
	}
	at := stored.Position
	s = Statement{
		Server: stored.Source.Server, SQL: stored.DDL, File: at.File, Pos: at.Pos, GTIDs: at.GTIDs,
		Session:       ddl.Context{Database: stored.DatabaseName, SQLMode: stored.Millrace.SQLMode, ServerCharset: stored.Millrace.ServerCharset},
		HasDefinition: len(stored.TableChanges) > 0 && stored.TableChanges[0].Type != "DROP",
		inSnapshot:    at.Snapshot != nil && at.Snapshot != false && at.Snapshot != "false",
		repeat:        stored.Millrace.Repeat,
	}
	if at.Seconds > 0 {
		s.Ran = time.Unix(at.Seconds, 0)
	}
	if stored.Millis != 0 {
		s.Recorded = time.UnixMilli(stored.Millis)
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
