//go:build servers

package mysql_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// server is a running server and what it can do.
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

// rig is one connector that captures the database shop.
type rig struct {
	*testing.T
	*worker
	db      server
	session *client.Conn
	props   connect.Props

	cancel context.CancelFunc
	ended  chan error
	// taken counts the lines that the test has looked at.
	taken int
}

func newRig(t *testing.T, db server) *rig {
	r := &rig{T: t, worker: newWorker(), db: db, session: db.Conn(t), props: connect.Props{
		"database.hostname": db.Host, "database.port": strconv.Itoa(db.Port),
		"database.user": db.User, "database.password": db.Password, "database.ssl.mode": "disabled",
		"topic.prefix": "east", "database.include.list": "shop", "include.schema.changes": "false",
		"schema.history.internal.kafka.topic": "history", "schema.history.internal.kafka.bootstrap.servers": "unused:9092",
	}}
	r.exec("DROP DATABASE IF EXISTS shop", "CREATE DATABASE shop", "USE shop", "FLUSH BINARY LOGS",
		"CREATE TABLE items (id INT PRIMARY KEY, name TEXT)")
	t.Cleanup(func() {
		if r.cancel != nil {
			r.stop()
		}
		if t.Failed() {
			t.Log(r.log.String())
		}
	})
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) exec(statements ...string) {
	r.Helper()
	for _, statement := range statements {
		if _, err := r.session.Execute(statement); err != nil {
			r.Fatalf("%.200s: %v", statement, err)
		}
	}
}

func (r *rig) setGlobal(name, value string) {
	r.exec(fmt.Sprintf("SET @old_%[1]s = @@GLOBAL.%[1]s, GLOBAL %[1]s = %s", name, value))
	r.Cleanup(func() { r.exec(fmt.Sprintf("SET GLOBAL %[1]s = @old_%[1]s", name)) })
}

// useAccount makes the connector log in with no other grants than these.
func (r *rig) useAccount(grants ...string) {
	r.exec("DROP USER IF EXISTS limited", "CREATE USER limited IDENTIFIED BY 'secret-word'")
	for _, grant := range grants {
		r.exec("GRANT " + grant + " TO limited")
	}
	r.props["database.user"], r.props["database.password"] = "limited", "secret-word"
}

// launch starts a task and does not wait for it.
func (r *rig) launch() {
	r.Helper()
	connector := mysql.Plugins()[0].Instance().(connect.SourceConnector)
	r.check(connect.Parse(connector, r.props))
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	ended := make(chan error, 1)
	r.cancel, r.ended = cancel, ended
	task, err := connector.StartTask(ctx, r.env())
	if err != nil {
		ended <- err
		return
	}
	r.handler, _ = task.(connect.RecordFaultHandler)
	go func() { ended <- errors.Join(task.Run(ctx, r.worker), task.Close()) }()
}

// start starts a task and waits until it reads the binlog.
func (r *rig) start() {
	r.Helper()
	r.launch()
	r.await("the task to read the binlog", func() bool { return r.metric("millrace_mysql_connected") == 1 })
}

func (r *rig) stop() {
	r.Helper()
	r.cancel()
	r.cancel = nil
	if err := <-r.ended; err != nil {
		r.Errorf("the task ended with: %v", err)
	}
}

func (r *rig) await(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(*patience); !holds(); {
		select {
		case err := <-r.ended:
			r.cancel()
			r.cancel = nil
			r.Fatalf("waiting for %s, the task ended with: %v", what, err)
		case <-time.After(5 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			r.Fatalf("waited in vain for %s; the offset is %v", what, r.offset())
		}
	}
}

// awaitEnd returns the error with which the task ends, which must hold each text.
func (r *rig) awaitEnd(texts ...string) error {
	r.Helper()
	select {
	case err := <-r.ended:
		r.cancel()
		r.cancel = nil
		for _, text := range texts {
			if err == nil || !strings.Contains(err.Error(), text) {
				r.Fatalf("the task ended with %q, which lacks %q", err, text)
			}
		}
		return err
	case <-time.After(*patience):
		r.Fatalf("the task did not end with %q", texts)
		return nil
	}
}

func (r *rig) expectFailure(texts ...string) {
	r.Helper()
	if err := r.awaitEnd(texts...); connect.IsRetriable(err) {
		r.Errorf("the worker would try again after: %v", err)
	}
}

func (r *rig) expectRetry(texts ...string) {
	r.Helper()
	if err := r.awaitEnd(texts...); !connect.IsRetriable(err) {
		r.Errorf("the worker would give up after: %v", err)
	}
}

// head returns the end of the binlog as a person would write it in an offset.
func (r *rig) head() connect.SourceOffset {
	r.Helper()
	query := "SHOW MASTER STATUS"
	if r.db.release >= 84 {
		query = "SHOW BINARY LOG STATUS"
	}
	row := r.db.Query(r, query)[0]
	pos, err := strconv.ParseInt(row[1], 10, 64)
	r.check(err)
	return connect.SourceOffset{"file": row[0], "pos": pos}
}

// drain waits for the task's own offset to reach the end of the binlog, and returns the lines that are new.
func (r *rig) drain() []string {
	r.Helper()
	head := r.head()
	r.await(fmt.Sprint("the offset ", head), func() bool {
		if locked(r.worker, func() bool { return len(r.commits) == 0 || r.commits[len(r.commits)-1].edited }) {
			return false
		}
		o := r.offset()
		return o["file"] == head["file"] && o["pos"].(int64) >= head["pos"].(int64) && o["snapshot"] == nil && !r.isLoading(o)
	})
	return r.take()
}

func (r *rig) allLines() []string {
	return locked(r.worker, func() []string { return slices.Clone(r.lines) })
}

func (r *rig) take() []string {
	lines := locked(r.worker, func() []string { return slices.Clone(r.lines[r.taken:]) })
	r.taken += len(lines)
	return lines
}

func (r *rig) expect(want ...string) {
	r.Helper()
	r.compare(r.drain(), want)
}

func (r *rig) compare(got, want []string) {
	r.Helper()
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			r.Fatalf("%d lines, and %d wanted; from line %d on:\n got %q\nwant %q",
				len(got), len(want), i, got[i:min(i+5, len(got))], want[i:min(i+5, len(want))])
		}
	}
}

// store puts an offset in place of the committed one, with some keys replaced, or removed by nil.
func (r *rig) store(offset, edits connect.SourceOffset) {
	offset = maps.Clone(offset)
	maps.Copy(offset, edits)
	maps.DeleteFunc(offset, func(_ string, value any) bool { return value == nil })
	r.commits = append(r.commits, commit{offset: offset, edited: true})
}

func (r *rig) metric(name string, labels ...string) float64 {
	return locked(r.worker, func() float64 {
		if compute := r.computed[seriesName(name, labels)]; compute != nil {
			return compute()
		}
		return r.series[seriesName(name, labels)]
	})
}

func (r *rig) expectLog(texts ...string) {
	r.Helper()
	for line := range strings.Lines(locked(r.worker, r.log.String)) {
		if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(line, text) }) {
			return
		}
	}
	r.Errorf("no line of the log has %q", texts)
}

func (r *rig) expectWarning(kind, table string) {
	r.Helper()
	if r.metric("millrace_mysql_warnings_total", "kind", kind, "table", table) == 0 {
		r.Errorf("no %s of %q was counted", kind, table)
	}
	r.expectLog("level=WARN", "kind="+kind, "table="+table)
}
