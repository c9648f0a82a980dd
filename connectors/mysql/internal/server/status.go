package server

import (
	"fmt"
	"strconv"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
)

const firstWithBinaryLogStatus = 80200

// Head returns the end of the binlog. Unless writes are locked out, its GTIDs may
// lag behind its file position.
func (s *Server) Head(conn *Conn) (position.Position, error) {
	var head position.Position
	var err error
	head.GTIDs, err = s.gtids(conn, "gtid_executed", "gtid_binlog_state")
	if err != nil {
		return head, err
	}
	row, err := s.binlogStatus(conn)
	if err != nil {
		return head, err
	}
	head.File = row[0]
	head.Pos, err = strconv.ParseInt(row[1], 10, 64)
	return head, err
}

// binlogStatus returns the file, the position, and the lists of binlog-do-db and binlog-ignore-db.
func (s *Server) binlogStatus(conn *Conn) ([]string, error) {
	query := "SHOW BINARY LOG STATUS"
	if s.MariaDB || s.Version < firstWithBinaryLogStatus {
		query = "SHOW MASTER STATUS"
	}
	row, err := conn.Row(query, 4)
	return row, s.MissingGrant(err, "read the binlog's position", "REPLICATION CLIENT", "*.*")
}

// Purged returns the transactions that have been purged from MySQL's binlog.
func (s *Server) Purged(conn *Conn) (position.GTIDSet, error) {
	return s.gtids(conn, "gtid_purged", "")
}

func (s *Server) gtids(conn *Conn, variable, mariaDBVariable string) (position.GTIDSet, error) {
	if !s.GTIDs {
		return nil, nil
	}
	if s.MariaDB {
		variable = mariaDBVariable
	}
	row, err := conn.Row("SELECT @@GLOBAL."+variable, 1)
	if err != nil {
		return nil, err
	}
	return position.ParseGTIDState(row[0])
}

// File is one binlog file.
type File struct {
	Name string
	Size int64
}

// Files lists the binlog's files, oldest first. There is at least one.
func (s *Server) Files(conn *Conn) ([]File, error) {
	rows, err := conn.Query("SHOW BINARY LOGS")
	if err != nil {
		return nil, s.MissingGrant(err, "list the binlog's files", "REPLICATION CLIENT", "*.*")
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("MySQL at %s lists no binlog file; run FLUSH BINARY LOGS", s.Addr)
	}
	files := make([]File, len(rows))
	for i, row := range rows {
		files[i].Name = row[0]
		files[i].Size, err = strconv.ParseInt(row[1], 10, 64)
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}
