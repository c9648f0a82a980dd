package mysqltest

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

// Release is the kind of server that scenarios are recorded on.
type Release int

// The releases. MySQL is 8.4 with GTIDs, and MySQL57 has none.
const (
	MySQL Release = iota
	MySQLWithoutGTIDs
	MySQL57
	MariaDB
)

// Scenarios are subtests by name. Each begins with a new binlog, and with the empty table
// shop.items (id INT PRIMARY KEY, name TEXT).
//
// A scenario must run the same statements every time. It must not run them while the task is
// querying the server, except through [Replay.ExecAfter]: wait with Start, Expect or Drain first.
type Scenarios map[string]func(*Replay)

// Replay is a harness whose server replays a recording.
type Replay struct {
	*Harness
	listener *listener
	pending  atomic.Pointer[pendingExec]
}

// pendingExec is a call of ExecAfter whose query has not come yet.
type pendingExec struct {
	queryPart  string
	statements []string
}

func newReplay(t *testing.T, release Release, b backend) *Replay {
	reset := "RESET BINARY LOGS AND GTIDS"
	if release == MySQL57 || release == MariaDB {
		reset = "RESET MASTER"
	}
	err := b.exec([]string{"DROP DATABASE IF EXISTS shop", reset, "CREATE DATABASE shop", "USE shop", "CREATE TABLE items (id INT PRIMARY KEY, name TEXT)"})
	if err != nil {
		t.Fatal(err)
	}
	r := &Replay{}
	r.listener = listen(t, b, r.runPendingExec)
	db := &replayedDatabase{backend: b}
	db.conn, err = server.Dial(t.Context(), r.serverOptions("root"))
	if err != nil {
		t.Fatal(err)
	}
	r.Harness = New(t, db, r.listener.port)
	r.checksSchemas = true
	t.Cleanup(func() {
		if p := r.pending.Load(); p != nil {
			t.Errorf("no query had %q", p.queryPart)
		}
	})
	return r
}

// Open logs in with the connector's account, for a test that starts no task.
func (r *Replay) Open() (*server.Server, *server.Conn) {
	r.Helper()
	srv, conn, err := server.Open(r.Context(), r.serverOptions(r.Props["database.user"]))
	r.Check(err)
	return srv, conn
}

func (r *Replay) serverOptions(user string) server.Options {
	return server.Options{Addr: fmt.Sprint("127.0.0.1:", r.listener.port), User: user, ConnectTimeout: time.Minute}
}

// ExecAfter runs statements once: after the server has worked out its answer to the next query
// that holds a text, and before the task gets that answer.
func (r *Replay) ExecAfter(queryPart string, statements ...string) {
	r.pending.Store(&pendingExec{queryPart, statements})
}

func (r *Replay) runPendingExec(query string) {
	p := r.pending.Load()
	if p == nil || !strings.Contains(query, p.queryPart) || !r.pending.CompareAndSwap(p, nil) {
		return
	}
	if err := r.DB.Exec(p.statements...); err != nil {
		r.Error(err)
	}
}

// Disconnect closes the connections on which the task reads the binlog.
func (r *Replay) Disconnect() { r.listener.disconnectDumps() }

// replayedDatabase sends the test's queries through the listener, so that they are recorded too.
type replayedDatabase struct {
	backend backend
	conn    *server.Conn
}

func (db *replayedDatabase) Exec(statements ...string) error { return db.backend.exec(statements) }

// Query marks the query, as the connector's account may get another answer to the same text.
func (db *replayedDatabase) Query(query string) ([][]string, error) {
	return db.conn.Query("/* test */ " + query)
}
