package config

import (
	"regexp"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
)

// Shadow returns the settings of a task that runs beside the live connector. It only reads the binlog, under a replica id of its own.
func (c *Config) Shadow() *Config {
	shadow := &Config{Flavor: c.Flavor}
	_ = connect.Parse(shadow, c.Props) // They have been parsed before.
	shadow.Connection.readOnly = true
	shadow.Stream = Stream{Silence: c.Stream.Silence, IgnoreGTIDs: c.Stream.IgnoreGTIDs}
	shadow.Signals, shadow.Notifications = Signals{}, Notifications{}
	shadow.Snapshot = Snapshot{Mode: NoData, Locking: LockNone, Threads: 1, ChunkRows: 1}
	if c.Snapshot.Mode == Never {
		shadow.Snapshot.Mode = Never
	}
	shadow.Failures.SetAside = false
	return shadow
}

var (
	setStatement = regexp.MustCompile(`(?i)^\s*SET\s`)
	// beyondSession matches the forms of SET that outlast the session. MariaDB's SET STATEMENT runs any other statement.
	beyondSession = regexp.MustCompile(`(?i)\b(GLOBAL|PERSIST|PERSIST_ONLY|PASSWORD|DEFAULT\s+ROLE|STATEMENT)\b`)
)

// readOnlyStatements keeps those of database.initial.statements that only set up the session, and has the server refuse any write.
func readOnlyStatements(statements []string) []string {
	kept := slices.DeleteFunc(statements, func(s string) bool { return !setStatement.MatchString(s) || beyondSession.MatchString(s) })
	return slices.Concat([]string{"SET SESSION TRANSACTION READ ONLY"}, kept)
}
