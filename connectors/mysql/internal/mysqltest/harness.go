// Package mysqltest runs the MySQL source in tests, without a worker or Kafka.
//
// A [Harness] starts and stops the real connector, and keeps its records, offsets, log and metrics.
// [Run] gives each scenario a harness on a loopback server that replays what a real MySQL answered
// to the same scenario, so that the tests need no database. "make mysql-record" makes the recordings.
package mysqltest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql"
)

// Database is the test's own access to the server, as root.
type Database interface {
	// Exec runs statements in one session, which lasts as long as the test.
	Exec(statements ...string) error
	Query(query string) ([][]string, error)
}

// The account that [Harness.UseAccount] creates.
const limitedUser, limitedPassword = "limited", "secret-word"

// Harness is one connector that captures the database shop.
type Harness struct {
	*testing.T
	*Worker
	DB Database
	// Props are the settings of the next task.
	Props connect.Props
	// Patience is how long one wait may take. Only a failing test waits that long.
	Patience time.Duration

	// Reporter is the task that started last.
	Reporter connect.Reporter

	// cancel is nil while no task runs, and ended gets the task's error.
	cancel context.CancelFunc
	ended  chan error
	// linesTaken counts the lines that Take has returned.
	linesTaken int
	headQuery  string
}

// New returns a harness for the server at a loopback port, whose account cdc has the password cdc.
func New(t *testing.T, db Database, port int) *Harness {
	h := &Harness{T: t, Worker: newWorker(), DB: db, Patience: 90 * time.Second, Props: connect.Props{
		"database.hostname": "127.0.0.1", "database.port": strconv.Itoa(port),
		"database.user": "cdc", "database.password": "cdc", "database.ssl.mode": "disabled",
		"topic.prefix": "east", "database.include.list": "shop", "include.schema.changes": "false",
		"schema.history.internal.kafka.topic": "history", "schema.history.internal.kafka.bootstrap.servers": "unused:9092",
	}}
	h.headQuery = "SHOW BINARY LOG STATUS"
	version := h.Query("SELECT VERSION()")[0][0]
	if strings.Contains(version, "MariaDB") || version < "8.2" {
		h.headQuery = "SHOW MASTER STATUS"
	}
	t.Cleanup(func() {
		if h.cancel != nil {
			h.Stop()
		}
		if t.Failed() {
			t.Log(h.LogText())
		}
	})
	return h
}

// Check ends the test if there is an error.
func (h *Harness) Check(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

// Exec runs statements in the test's session.
func (h *Harness) Exec(statements ...string) {
	h.Helper()
	h.Check(h.DB.Exec(statements...))
}

// ExecUnlogged runs statements that leave no trace in the binlog.
func (h *Harness) ExecUnlogged(statements ...string) {
	h.Helper()
	h.Exec(append(append([]string{"SET sql_log_bin = 0"}, statements...), "SET sql_log_bin = 1")...)
}

// Query returns a result's rows in the server's own text.
func (h *Harness) Query(query string) [][]string {
	h.Helper()
	rows, err := h.DB.Query(query)
	h.Check(err)
	return rows
}

// SetGlobal changes a setting of the server until the test ends.
func (h *Harness) SetGlobal(name, value string) {
	h.Exec(fmt.Sprintf("SET @old_%[1]s = @@GLOBAL.%[1]s, GLOBAL %[1]s = %s", name, value))
	h.Cleanup(func() { h.Exec(fmt.Sprintf("SET GLOBAL %[1]s = @old_%[1]s", name)) })
}

// UseAccount makes the connector log in with no other grants than these.
func (h *Harness) UseAccount(grants ...string) {
	h.Exec("DROP USER IF EXISTS "+limitedUser, "CREATE USER "+limitedUser+" IDENTIFIED BY '"+limitedPassword+"'")
	for _, grant := range grants {
		h.Exec("GRANT " + grant + " TO " + limitedUser)
	}
	h.Props["database.user"] = limitedUser
	h.Props["database.password"] = limitedPassword
}

// Head returns the end of the binlog as a person would write it in an offset.
func (h *Harness) Head() connect.SourceOffset {
	h.Helper()
	row := h.Query(h.headQuery)[0]
	pos, err := strconv.ParseInt(row[1], 10, 64)
	h.Check(err)
	return connect.SourceOffset{"file": row[0], "pos": pos}
}

// Store replaces the committed offset. The keys of edits replace the offset's, and a nil removes one.
func (h *Harness) Store(offset, edits connect.SourceOffset) {
	offset = maps.Clone(offset)
	maps.Copy(offset, edits)
	maps.DeleteFunc(offset, func(_ string, value any) bool { return value == nil })
	h.Commits = append(h.Commits, Commit{Offset: offset, byTest: true})
}

// Launch starts a task and does not wait for it.
func (h *Harness) Launch() {
	h.Helper()
	connector := mysql.Plugins()[0].Instance().(connect.SourceConnector)
	h.Check(connect.Parse(connector, h.Props))
	ctx, cancel := context.WithCancel(context.WithoutCancel(h.Context()))
	ended := make(chan error, 1)
	h.cancel, h.ended = cancel, ended
	task, err := connector.StartTask(ctx, h.env())
	if err != nil {
		ended <- err
		return
	}
	h.faultHandler, _ = task.(connect.RecordFaultHandler)
	h.Reporter = task.(connect.Reporter)
	h.skips = task.(connect.SkipObserver)
	go func() { ended <- errors.Join(task.Run(ctx, h.Worker), task.Close()) }()
}

// Start starts a task and waits until it reads the binlog.
func (h *Harness) Start() {
	h.Helper()
	h.Launch()
	h.Await("the task to read the binlog", func() bool { return h.Metric("millrace_mysql_connected") == 1 })
}

// StartServing starts a task, and waits until its routes take requests and it has read the whole binlog.
func (h *Harness) StartServing() {
	h.Helper()
	h.Start()
	h.Await("the routes", func() bool { return h.request("POST", "signal", `{"type":"log"}`).Code == 200 })
	h.Drain()
}

// Stop ends the task, which must not report an error.
func (h *Harness) Stop() {
	h.Helper()
	h.cancelTask()
	if err := <-h.ended; err != nil {
		h.Errorf("the task ended with: %v", err)
	}
}

// Restart stops the task and starts another.
func (h *Harness) Restart() {
	h.Helper()
	h.Stop()
	h.Start()
}

func (h *Harness) cancelTask() {
	h.cancel()
	h.cancel = nil
}

// Call uses a route of the task, whose answer must have a status and hold each text.
func (h *Harness) Call(method, route, body string, status int, texts ...string) {
	h.Helper()
	answer := h.request(method, route, body)
	if answer.Code != status || !containsAll(answer.Body.String(), texts) {
		h.Fatalf("%s %.200s gave %d %s; want %d and %q", route, body, answer.Code, answer.Body, status, texts)
	}
}

func (h *Harness) request(method, route, body string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	h.routes[route].ServeHTTP(answer, httptest.NewRequestWithContext(h.Context(), method, "/", strings.NewReader(body)))
	return answer
}
