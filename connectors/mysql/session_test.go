//go:build servers

package mysql_test

import (
	"fmt"
	"strings"
	"time"
)

var sessionScenarios = []scenario{
	{"global limits and modes", globalLimits, anyServer},
	{"limits on idle transactions", idleTransactions, isMariaDB},
	{"heartbeat query without autocommit", heartbeatWithoutAutocommit, anyServer},
	{"heartbeat query of several statements", heartbeatOfSeveralStatements, anyServer},
	{"a query that waits", waitingQuery, anyServer},
	{"a table with no key and no view", tableWithoutView, anyServer},
}

func globalLimits(r *rig) {
	r.exec("CREATE TABLE codes (id INT PRIMARY KEY, code CHAR(4))", "INSERT INTO codes VALUES (1, 'a'), (2, 'b')")
	r.useAccount(captureGrants)
	r.props["database.initial.statements"] = "SET NAMES latin1; SET autocommit=0"
	r.resumable("1")
	head := r.head()
	for name, value := range map[string]string{
		"sql_select_limit": "1", "max_join_size": "1", "completion_type": "'RELEASE'", "autocommit": "0",
		"sql_mode": "'PAD_CHAR_TO_FULL_LENGTH,ANSI_QUOTES'",
	} {
		r.setGlobal(name, value)
	}
	r.start()
	r.await("the snapshot", func() bool { return len(r.allLines()) == 2 })
	r.compare(r.take(), []string{"r codes id=1 code=a", "r codes id=2 code=b"})
	if r.offset()["file"] != head["file"] {
		r.Errorf("the offset is %v, and the binlog ends at %v", r.offset(), head)
	}
}

func idleTransactions(r *rig) {
	r.fillItems()
	r.exec("CREATE TABLE later (id INT)", "INSERT INTO later VALUES (1)")
	r.setGlobal("idle_transaction_timeout", "1")
	r.setGlobal("idle_readonly_transaction_timeout", "1")
	r.setGlobal("max_statement_time", "1")
	r.whenRowArrives("r items id=1", func() error { time.Sleep(2 * time.Second); return nil })
	r.start()
	if lines := r.drain(); len(lines) != 6 {
		r.Errorf("got %q", lines)
	}
}

func (r *rig) expectHeartbeatRows(query string, rows int) {
	r.useAccount("SELECT, INSERT, RELOAD, REPLICATION SLAVE, REPLICATION CLIENT ON *.*")
	r.props["heartbeat.interval.ms"], r.props["heartbeat.action.query"] = "3600000", query
	r.start()
	r.await(fmt.Sprint(rows, " rows"), func() bool { return strings.Count(strings.Join(r.allLines(), "\n"), "name=beat") == rows })
}

func heartbeatWithoutAutocommit(r *rig) {
	r.setGlobal("autocommit", "0")
	r.expectHeartbeatRows("INSERT INTO shop.items VALUES (1, 'beat')", 1)
}

func heartbeatOfSeveralStatements(r *rig) {
	r.props["database.allowMultiQueries"] = "true"
	r.expectHeartbeatRows("BEGIN; INSERT INTO shop.items VALUES (1, 'beat'); SELECT 1; INSERT INTO shop.items VALUES (2, 'beat');", 2)
}

func waitingQuery(r *rig) {
	r.unlocked()
	r.exec("INSERT INTO items VALUES (1, 'pen')", "LOCK TABLES items WRITE")
	r.props["snapshot.lock.timeout.ms"] = "600000"
	r.launch()
	r.await("the task to say what it waits for", func() bool { return r.waitsFor("`shop`.`items`") })
	r.exec("UNLOCK TABLES")
	r.expect("r items id=1 name=pen")
	r.await("the wait to end", func() bool { return !r.waitsFor("") })
}

func tableWithoutView(r *rig) {
	r.fillItems()
	r.exec("CREATE TABLE log (n INT) ENGINE=MyISAM", "CREATE TABLE keyed (n INT PRIMARY KEY) ENGINE=MyISAM", "INSERT INTO log VALUES (1)")
	r.whenRowArrives("r items id=1", func() error {
		return r.db.Server().Exec(r.Context(), "INSERT INTO shop.keyed VALUES (1)", "INSERT INTO shop.log VALUES (2)")
	})
	r.launch()
	r.expectFailure("shop.log", "snapshot.locking.mode=extended")
	if lines := strings.Join(r.take(), "\n"); strings.Contains(lines, "log") {
		r.Errorf("rows of the table were delivered: %s", lines)
	}
	r.start() // While nothing changes it, the table is read.
	if lines := r.drain(); lines[len(lines)-1] != "r log n=2" {
		r.Errorf("got %q", lines)
	}
}
