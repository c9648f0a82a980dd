package server

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// Server is one server as it was when a task started.
type Server struct {
	Options
	Facts
}

// Open logs in and learns about the server. The caller closes the connection.
func Open(ctx context.Context, opts Options) (*Server, *Conn, error) {
	conn, err := Dial(ctx, opts)
	if err != nil {
		return nil, nil, err
	}
	facts, err := readFacts(conn)
	if err != nil {
		conn.Close()
		return nil, nil, err
	}
	return &Server{Options: opts, Facts: facts}, conn, nil
}

// Dial opens another session and runs the given statements in it. It fails if the address
// has come to lead to another server, where the task's binlog positions would mean nothing.
func (s *Server) Dial(ctx context.Context, statements ...string) (*Conn, error) {
	return s.dial(ctx, s.Options, statements)
}

// DialForUser opens a session for the user's own SQL. It keeps the server's sql_mode, and takes several statements at once.
func (s *Server) DialForUser(ctx context.Context) (*Conn, error) {
	opts := s.Options
	opts.forUserSQL = true
	return s.dial(ctx, opts, nil)
}

func (s *Server) dial(ctx context.Context, opts Options, statements []string) (*Conn, error) {
	conn, err := Dial(ctx, opts)
	if err != nil {
		return nil, err
	}
	row, err := conn.Row("SELECT @@server_id", 1)
	if err == nil && row[0] != s.variables["server_id"] {
		err = connect.Retriable(fmt.Errorf("%s now leads to server %s and not to server %d; "+
			"database.hostname must lead to one server at a time", s.Addr, row[0], s.ID))
	}
	if err == nil {
		err = conn.Exec(statements...)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// IsOrigin reports whether a [position.GTID.Origin] names this server.
func (s *Server) IsOrigin(origin string) bool {
	if s.MariaDB {
		return strings.HasSuffix(origin, "-"+s.variables["server_id"])
	}
	return origin == s.variables["server_uuid"]
}

// KeepsBinlog reports whether log_bin is on.
func (s *Server) KeepsBinlog() bool { return s.variables["log_bin"] == "ON" }

// WrongSetting is a setting under which the binlog lacks something.
type WrongSetting struct{ Name, Value, Wanted, lacks string }

func (w WrongSetting) String() string {
	return fmt.Sprintf("%s=%s leaves %s out of the binlog", w.Name, w.Value, w.lacks)
}

// WrongSettings lists the settings that keep the binlog from having every change whole.
func (s *Server) WrongSettings() (wrong []WrongSetting) {
	for _, w := range []WrongSetting{{Name: "binlog_format", Wanted: "ROW", lacks: "rows"}, {Name: "binlog_row_image", Wanted: "FULL", lacks: "columns"}} {
		w.Value = s.variables[w.Name]
		if w.Value != w.Wanted {
			wrong = append(wrong, w)
		}
	}
	return wrong
}

// CheckSettings returns an error for each setting that prevents capture.
func (s *Server) CheckSettings() error {
	if !s.KeepsBinlog() {
		return fmt.Errorf("MySQL at %s keeps no binlog; restart it with log_bin set and a server_id", s.Addr)
	}
	var problems []error
	for _, w := range s.WrongSettings() {
		if w.Value != "NOBLOB" { // Only a row that lacks a value stops the task.
			problems = append(problems, fmt.Errorf("MySQL at %s has %s=%s, which leaves %s out of the binlog; run SET GLOBAL %[2]s='%[5]s', "+
				"put %[2]s=%[5]s in its option file, and reconnect its clients", s.Addr, w.Name, w.Value, w.lacks, w.Wanted))
		}
	}
	return errors.Join(problems...)
}

// MissingGrant adds the GRANT statement that would mend err, if the server denied access. It returns other errors as they are.
func (s *Server) MissingGrant(err error, purpose, grant, on string) error {
	if !IsDenied(err) {
		return err
	}
	return fmt.Errorf("the account needs the %s grant to %s; run GRANT %s ON %s TO %s (%w)", grant, purpose, grant, on, s.Account, err)
}
