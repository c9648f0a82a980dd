//go:build servers

package mysql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// server is a running server, with its kind and release.
type server struct {
	*testenv.MySQLServer
	mariaDB, gtids bool
	// release is 57 for 5.7, 84 for 8.4, and 0 for MariaDB.
	release int
}

func startServer(t *testing.T, options ...testenv.MySQLOption) server {
	s := server{MySQLServer: testenv.StartMySQL(t, options...)}
	version := s.Query(t, "SELECT VERSION()")[0][0]
	s.mariaDB = strings.Contains(version, "MariaDB")
	if !s.mariaDB {
		s.release = int(version[0]-'0')*10 + int(version[2]-'0')
	}
	s.gtids = s.mariaDB || s.Query(t, "SELECT @@gtid_mode")[0][0] == "ON"
	return s
}

// session is a connection of the test's own.
type session struct {
	t    *testing.T
	db   server
	conn *client.Conn
}

func (s server) newSession(t *testing.T) session { return session{t, s, s.Conn(t)} }

func (s session) Exec(statements ...string) error {
	for _, statement := range statements {
		if _, err := s.conn.Execute(statement); err != nil {
			return fmt.Errorf("%.200s: %w", statement, err)
		}
	}
	return nil
}

// Query uses a new connection, so that the session's locks and open transaction do not affect it.
func (s session) Query(query string) ([][]string, error) { return s.db.Query(s.t, query), nil }

// harness is a connector on a real server.
type harness struct {
	*mysqltest.Harness
	db server
}

func newHarness(t *testing.T, db server) *harness {
	h := &harness{mysqltest.New(t, db.newSession(t), db.Port), db}
	h.Patience = *patience
	h.Exec("DROP DATABASE IF EXISTS shop", "CREATE DATABASE shop", "USE shop", "FLUSH BINARY LOGS",
		"CREATE TABLE items (id INT PRIMARY KEY, name TEXT)")
	return h
}
