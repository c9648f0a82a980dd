package testenv

import (
	"testing"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// Null stands for SQL's NULL in the result of a query.
const Null = servers.Null

// MySQLServer is a server in UTC with a row-based binlog. Its methods work as root, which has no password.
type MySQLServer struct {
	process
	Host string
	Port int
	// User and Password are cdc and cdc: an account with the grants that Debezium documents and no others.
	User, Password string

	server *servers.MySQL
}

// MySQLOption adjusts a server before it starts.
type MySQLOption func(*servers.MySQLOptions)

// MySQLVersion chooses a release, such as "5.7", "8.0", "9" or "mariadb". The default is 8.4.
func MySQLVersion(version string) MySQLOption {
	return func(o *servers.MySQLOptions) { o.Version = version }
}

// MySQLFlags adds flags to mysqld's command line, where they override the defaults.
func MySQLFlags(flags ...string) MySQLOption {
	return func(o *servers.MySQLOptions) { o.Flags = append(o.Flags, flags...) }
}

// GTIDs turns GTIDs on or off. The default is on.
func GTIDs(on bool) MySQLOption {
	return func(o *servers.MySQLOptions) { o.NoGTID = !on }
}

// StartMySQL starts a server for this test alone, with no user tables and an empty binlog.
func StartMySQL(t testing.TB, options ...MySQLOption) *MySQLServer {
	t.Helper()
	var opts servers.MySQLOptions
	for _, apply := range options {
		apply(&opts)
	}
	m, err := servers.StartMySQL(t.Context(), opts)
	check(t, err)
	return &MySQLServer{
		process: own(t, m.Process), server: m,
		Host: m.Host, Port: m.Port, User: servers.MySQLUser, Password: servers.MySQLPassword,
	}
}

// Addr returns the server's host:port.
func (m *MySQLServer) Addr() string { return m.server.Addr() }

// Server returns the same server with methods that return errors, for use outside the test's goroutine.
func (m *MySQLServer) Server() *servers.MySQL { return m.server }

// Exec runs statements in order, in one new session: USE, SET and BEGIN last to the end of the call.
func (m *MySQLServer) Exec(t testing.TB, statements ...string) {
	t.Helper()
	check(t, m.server.Exec(t.Context(), statements...))
}

// Query returns a result's rows in the server's own text.
func (m *MySQLServer) Query(t testing.TB, query string) [][]string {
	t.Helper()
	_, rows, err := m.server.Query(t.Context(), query)
	check(t, err)
	return rows
}

// QueryMaps is Query with each row keyed by column name.
func (m *MySQLServer) QueryMaps(t testing.TB, query string) []map[string]string {
	t.Helper()
	rows, err := m.server.QueryMaps(t.Context(), query)
	check(t, err)
	return rows
}

// Conn opens a session that is closed when the test ends.
func (m *MySQLServer) Conn(t testing.TB) *client.Conn {
	t.Helper()
	conn, err := m.server.Connect(t.Context())
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}
