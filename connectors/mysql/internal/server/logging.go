package server

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/remedy"
)

// LogsReplication reports whether the server would put what it replicates into its own binlog.
func (s *Server) LogsReplication() bool {
	return cmp.Or(s.variables["log_replica_updates"], s.variables["log_slave_updates"]) != "OFF"
}

// CheckLogsReplication refuses a replica that keeps what it replicates out of its own binlog.
func (s *Server) CheckLogsReplication(conn *Conn) error {
	if s.LogsReplication() {
		return nil
	}
	replication, err := s.Replication(conn)
	replicates := len(replication.Received) > 0 || replication.Unknown != ""
	if replication.Denied { // Without the status, only the count of replication threads tells a replica from a promoted one.
		var running int64
		running, err = conn.Number("SHOW GLOBAL STATUS LIKE 'Slaves_running'")
		replicates = running > 0
	}
	if err != nil || !replicates {
		return err
	}
	option, reset := "log_replica_updates", "RESET REPLICA ALL"
	if s.variables[option] == "" {
		option, reset = "log_slave_updates", "RESET SLAVE ALL"
	}
	return remedy.NewSnapshot(fmt.Errorf("%s is a replica that keeps replicated changes out of its binlog. Restart it with %s=ON and take a new snapshot, "+
		"or connect to its source. If it has been promoted, run %s", s.Addr, option, reset))
}

// BinlogFilter holds the options that choose the databases whose changes are logged.
type BinlogFilter struct {
	only, ignored string
	foldsCase     bool
}

// BinlogFilter reads the server's binlog-do-db and binlog-ignore-db.
func (s *Server) BinlogFilter(conn *Conn) (BinlogFilter, error) {
	row, err := s.binlogStatus(conn)
	if err != nil {
		return BinlogFilter{}, err
	}
	return BinlogFilter{only: row[2], ignored: row[3], foldsCase: s.LowerCaseTableNames != 0}, nil
}

// IsEmpty reports whether every database is logged.
func (f BinlogFilter) IsEmpty() bool { return f.only == "" && f.ignored == "" }

// LeavesOut returns the option that keeps a database out of the binlog, or "".
func (f BinlogFilter) LeavesOut(database string) string {
	lists := func(names string) bool {
		return slices.ContainsFunc(strings.Split(names, ","), func(name string) bool {
			return name == database || f.foldsCase && strings.EqualFold(name, database)
		})
	}
	switch {
	case f.only != "" && !lists(f.only):
		return "binlog-do-db=" + f.only
	case f.only == "" && lists(f.ignored): // The server applies binlog-ignore-db only if binlog-do-db is empty.
		return "binlog-ignore-db=" + f.ignored
	}
	return ""
}
