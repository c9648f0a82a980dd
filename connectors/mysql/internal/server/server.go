package server

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// Server is one server as it was when a task started.
type Server struct {
	Options
	Facts
}

// Facts are the server's settings that matter to capture.
type Facts struct {
	ID uint32
	// Account is the one that the login matched, quoted for GRANT.
	Account string
	// Version is a number such as 80402.
	Version int
	MariaDB bool
	// GTIDs means that every transaction has one.
	GTIDs               bool
	Charset, Collation  string
	LowerCaseTableNames int

	variables map[string]string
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

// Dial opens another session, and makes sure that the address still leads to
// the same server, on which alone the task's positions have a meaning. The session
// then runs the given statements.
func (s *Server) Dial(ctx context.Context, statements ...string) (*Conn, error) {
	return s.dial(ctx, s.Options, statements)
}

// DialForUser opens a session for the user's own SQL. It keeps the server's sql_mode, and takes several statements at once.
func (s *Server) DialForUser(ctx context.Context) (*Conn, error) {
	opts := s.Options
	opts.forUser = true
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

func readFacts(conn *Conn) (Facts, error) {
	rows, err := conn.Query("SHOW GLOBAL VARIABLES WHERE Variable_name IN ('version', 'server_id', 'server_uuid', 'log_bin', " +
		"'binlog_format', 'binlog_row_image', 'gtid_mode', 'character_set_server', 'collation_server', " +
		"'lower_case_table_names', 'log_slave_updates', 'log_replica_updates', " +
		"'binlog_expire_logs_seconds', 'expire_logs_days', 'binlog_expire_logs_auto_purge', 'binlog_order_commits')")
	if err != nil {
		return Facts{}, err
	}
	v := map[string]string{}
	for _, row := range rows {
		v[strings.ToLower(row[0])] = row[len(row)-1]
	}
	account, err := conn.Row("SELECT CURRENT_USER()", 1)
	if err != nil {
		return Facts{}, err
	}
	at := max(strings.LastIndexByte(account[0], '@'), 0)
	f := Facts{
		Account: fmt.Sprintf("'%s'@'%s'", account[0][:at], strings.TrimPrefix(account[0][at:], "@")),
		MariaDB: strings.Contains(v["version"], "MariaDB"),
		Charset: v["character_set_server"], Collation: v["collation_server"], variables: v,
	}
	f.GTIDs = f.MariaDB || v["gtid_mode"] == "ON"
	var major, minor, patch int
	_, err1 := fmt.Sscanf(v["version"], "%d.%d.%d", &major, &minor, &patch)
	id, err2 := strconv.ParseUint(v["server_id"], 10, 32)
	f.Version, f.ID = major*10000+minor*100+patch, uint32(id)
	f.LowerCaseTableNames, err = strconv.Atoi(v["lower_case_table_names"])
	if err := errors.Join(err, err1, err2); err != nil {
		return f, fmt.Errorf("%s does not describe itself as MySQL does; connect to the server and not a proxy: %w", conn.addr, err)
	}
	return f, nil
}

// IsOrigin reports whether a [position.GTID.Origin] names this server.
func (s *Server) IsOrigin(origin string) bool {
	if s.MariaDB {
		return strings.HasSuffix(origin, "-"+s.variables["server_id"])
	}
	return origin == s.variables["server_uuid"]
}

// CheckSettings returns an error for each setting that prevents capture.
func (s *Server) CheckSettings() error {
	if s.variables["log_bin"] != "ON" {
		return fmt.Errorf("MySQL at %s keeps no binlog; restart it with log_bin set and a server_id", s.Addr)
	}
	var problems []error
	if format := s.variables["binlog_format"]; format != "ROW" {
		problems = append(problems, fmt.Errorf("MySQL at %s has binlog_format=%s, which leaves rows out of the binlog; "+
			"run SET GLOBAL binlog_format='ROW', put binlog_format=ROW in its option file, and reconnect its clients", s.Addr, format))
	}
	if image := s.variables["binlog_row_image"]; image != "FULL" && image != "NOBLOB" {
		problems = append(problems, fmt.Errorf("MySQL at %s has binlog_row_image=%s, which leaves columns out of the binlog; "+
			"run SET GLOBAL binlog_row_image='FULL', put binlog_row_image=FULL in its option file, and reconnect its clients", s.Addr, image))
	}
	return errors.Join(problems...)
}

// MissingGrant explains err if it is a refusal, and otherwise returns it as it is.
func (s *Server) MissingGrant(err error, purpose, grant, on string) error {
	if !IsDenied(err) {
		return err
	}
	return fmt.Errorf("the account needs the %s grant to %s; run GRANT %s ON %s TO %s (%w)", grant, purpose, grant, on, s.Account, err)
}
