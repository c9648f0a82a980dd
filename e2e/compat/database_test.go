//go:build servers || compat

package compat

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/millrace-cdc/millrace/e2e/compat/internal/cases"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

const (
	documentedGrants = "SELECT, RELOAD, SHOW DATABASES, REPLICATION SLAVE, REPLICATION CLIENT"
	password         = "compat"
	// firstSecond starts each case's clock. With the clock and the thread ids fixed, every run writes the same binlog.
	firstSecond = 1700000000
)

// database is a MySQL server that cases use one at a time.
type database struct {
	*servers.MySQL
	key, version, uuid string
	admin              *client.Conn // Its statements stay out of the binlog.
	globals            map[string]string
	accounts           int
}

func startDatabase(t *testing.T, want cases.Server) *database {
	t.Helper()
	server, err := servers.StartMySQL(t.Context(), servers.MySQLOptions{
		Version: want.Version, NoGTID: !want.GTIDs, Flags: append([]string{"--server-id=1"}, want.Flags...),
	})
	must(t, err)
	db := &database{MySQL: server, key: want.Key()}
	defer func() {
		if t.Failed() {
			db.close(t)
		}
	}()
	db.admin, err = server.Connect(t.Context())
	must(t, err)
	db.exec(t, "SET sql_log_bin = 0, sql_mode = '', lock_wait_timeout = 60")
	db.globals = db.readGlobals(t)
	db.version, db.uuid = db.globals["version"], db.globals["server_uuid"]
	return db
}

func (db *database) close(t *testing.T) {
	if db.admin != nil {
		_ = db.admin.Close() // The server ends next.
	}
	if err := db.Close(); err != nil {
		t.Error(err)
	}
}

func (db *database) exec(t *testing.T, format string, args ...any) [][]string {
	t.Helper()
	statement := fmt.Sprintf(format, args...)
	result, err := db.admin.Execute(statement)
	if err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
	if result.Resultset == nil {
		return nil
	}
	rows := make([][]string, result.RowNumber())
	for r := range rows {
		for c := range result.Fields {
			text, err := result.GetString(r, c)
			must(t, err)
			rows[r] = append(rows[r], strings.Clone(text))
		}
	}
	return rows
}

func (db *database) readGlobals(t *testing.T) map[string]string {
	globals := map[string]string{}
	for _, row := range db.exec(t, "SHOW GLOBAL VARIABLES WHERE Variable_name NOT LIKE 'gtid%%'") {
		globals[row[0]] = row[1]
	}
	return globals
}

// reset takes the server back to how it started.
func (db *database) reset(t *testing.T) {
	t.Helper()
	const builtIn = "('mysql', 'sys', 'information_schema', 'performance_schema')"
	for _, row := range db.exec(t, "SELECT user, host FROM mysql.user WHERE user NOT RLIKE '^(root|cdc|(mysql|mariadb)[.].*)$'") {
		db.exec(t, "DROP USER '%s'@'%s'", row[0], row[1])
	}
	db.endSessions(t, "user NOT IN ('event_scheduler', 'system user')")
	for _, row := range db.exec(t, "XA RECOVER") {
		n, err := strconv.Atoi(row[1])
		must(t, err)
		db.exec(t, "XA ROLLBACK X'%x', X'%x', %s", row[3][:n], row[3][n:], row[0])
	}
	db.restoreGlobals(t)
	db.exec(t, "SET foreign_key_checks = 0")
	for _, row := range db.exec(t, "SELECT schema_name FROM information_schema.schemata WHERE schema_name NOT IN "+builtIn) {
		db.exec(t, "DROP DATABASE `%s`", strings.ReplaceAll(row[0], "`", "``"))
	}
	db.exec(t, "%s", db.since84("RESET BINARY LOGS AND GTIDS", "RESET MASTER"))
}

func (db *database) restoreGlobals(t *testing.T) {
	now := db.readGlobals(t)
	var changed []string
	for name, value := range db.globals {
		// The two database variables follow the server's, and the system's zone follows the seasons.
		if now[name] != value && !strings.HasSuffix(name, "_database") && name != "system_time_zone" {
			changed = append(changed, name)
		}
	}
	slices.Sort(changed) // A character_set_ resets its collation_, so it goes first.
	for _, name := range changed {
		if _, err := strconv.ParseFloat(db.globals[name], 64); err == nil {
			db.exec(t, "SET GLOBAL %s = %s", name, db.globals[name])
		} else {
			db.exec(t, "SET GLOBAL %s = '%s'", name, db.globals[name])
		}
	}
}

func (db *database) since84(statement, older string) string {
	if db.version >= "8.4" && !strings.Contains(db.version, "MariaDB") {
		return statement
	}
	return older
}

func (db *database) sessions(t *testing.T, where string) [][]string {
	return db.exec(t, "SELECT id FROM information_schema.processlist WHERE id != CONNECTION_ID() AND %s", where)
}

func (db *database) endSessions(t *testing.T, where string) {
	await(t, func() error {
		left := db.sessions(t, where)
		for _, row := range left {
			_, _ = db.admin.Execute("KILL " + row[0]) // It may have ended by itself.
		}
		if len(left) > 0 {
			return fmt.Errorf("%d sessions have not ended", len(left))
		}
		return nil
	})
}

// newAccount gives each connector a name of its own, by which its sessions can be told apart.
func (db *database) newAccount(t *testing.T, grants string) (user string, serverID int) {
	db.accounts++
	user = fmt.Sprint("connector", db.accounts)
	db.exec(t, "CREATE USER %s IDENTIFIED BY '%s'", user, password)
	db.exec(t, "GRANT %s ON *.* TO %s", cmp.Or(grants, documentedGrants), user)
	return user, 5400 + db.accounts
}

// isStreamingTo looks at the session's state, since Millrace also asks for a dump before its snapshot, to check its grant.
func (db *database) isStreamingTo(t *testing.T, user string) bool {
	return len(db.sessions(t, "state LIKE '%has sent all binlog%' AND user = '"+user+"'")) > 0
}

// position is a place in the binlog, as an offset gives it.
type position struct {
	File string `json:"file"`
	Pos  int64  `json:"pos"`
}

func (p position) compare(other position) int {
	return cmp.Or(cmp.Compare(p.File, other.File), cmp.Compare(p.Pos, other.Pos))
}

func (db *database) position(t *testing.T) position {
	row := db.exec(t, "%s", db.since84("SHOW BINARY LOG STATUS", "SHOW MASTER STATUS"))[0]
	pos, err := strconv.ParseInt(row[1], 10, 64)
	must(t, err)
	return position{row[0], pos}
}

// session runs a case's statements on the case's clock.
type session struct{ conn *client.Conn }

func (db *database) openSession(t *testing.T, thread int) session {
	conn, err := db.Connect(t.Context())
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = conn.Execute(fmt.Sprintf("SET timestamp = %d, pseudo_thread_id = %d", firstSecond, thread))
	must(t, err)
	return session{conn}
}

func (s session) run(statement string) error {
	// The commit time is over a second after the statement's, to show which of the two a record carries.
	const tick = "SET timestamp = @@timestamp + 1" +
		"/*!80001 , original_commit_timestamp = CAST(@@timestamp * 1000000 AS UNSIGNED) + 2234567 */"
	if _, err := s.conn.Execute(tick); err != nil {
		return fmt.Errorf("advance the clock: %w", err)
	}
	if _, err := s.conn.Execute(statement); err != nil {
		return fmt.Errorf("%.300s: %w", statement, err)
	}
	return nil
}
