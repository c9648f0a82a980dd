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

func globalLimits(h *harness) {
	h.Exec("CREATE TABLE codes (id INT PRIMARY KEY, code CHAR(4))", "INSERT INTO codes VALUES (1, 'a'), (2, 'b')")
	h.UseAccount(captureGrants)
	h.Props["database.initial.statements"] = "SET NAMES latin1; SET autocommit=0"
	h.resumable("1")
	head := h.Head()
	for name, value := range map[string]string{
		"sql_select_limit": "1", "max_join_size": "1", "completion_type": "'RELEASE'", "autocommit": "0",
		"sql_mode": "'PAD_CHAR_TO_FULL_LENGTH,ANSI_QUOTES'",
	} {
		h.SetGlobal(name, value)
	}
	h.Start()
	h.Await("the snapshot", func() bool { return len(h.AllLines()) == 2 })
	h.Compare(h.Take(), []string{"r codes id=1 code=a", "r codes id=2 code=b"})
	if h.LastOffset()["file"] != head["file"] {
		h.Errorf("the offset is %v, and the binlog ends at %v", h.LastOffset(), head)
	}
}

func idleTransactions(h *harness) {
	h.fillItems()
	h.Exec("CREATE TABLE later (id INT)", "INSERT INTO later VALUES (1)")
	h.SetGlobal("idle_transaction_timeout", "1")
	h.SetGlobal("idle_readonly_transaction_timeout", "1")
	h.SetGlobal("max_statement_time", "1")
	h.WhenLineArrives("r items id=1", func() error { time.Sleep(2 * time.Second); return nil })
	h.Start()
	if lines := h.Drain(); len(lines) != 6 {
		h.Errorf("got %q", lines)
	}
}

func (h *harness) expectHeartbeatRows(query string, rows int) {
	h.UseAccount("SELECT, INSERT, RELOAD, REPLICATION SLAVE, REPLICATION CLIENT ON *.*")
	h.Props["heartbeat.interval.ms"] = "3600000"
	h.Props["heartbeat.action.query"] = query
	h.Start()
	h.Await(fmt.Sprint(rows, " rows"), func() bool { return strings.Count(strings.Join(h.AllLines(), "\n"), "name=beat") == rows })
}

func heartbeatWithoutAutocommit(h *harness) {
	h.SetGlobal("autocommit", "0")
	h.expectHeartbeatRows("INSERT INTO shop.items VALUES (1, 'beat')", 1)
}

func heartbeatOfSeveralStatements(h *harness) {
	h.Props["database.allowMultiQueries"] = "true"
	h.expectHeartbeatRows("BEGIN; INSERT INTO shop.items VALUES (1, 'beat'); SELECT 1; INSERT INTO shop.items VALUES (2, 'beat');", 2)
}

func waitingQuery(h *harness) {
	h.unlocked()
	h.Exec("INSERT INTO items VALUES (1, 'pen')", "LOCK TABLES items WRITE")
	h.Props["snapshot.lock.timeout.ms"] = "600000"
	h.Launch()
	h.Await("the task to say what it waits for", func() bool { return h.WaitsFor("`shop`.`items`") })
	h.Exec("UNLOCK TABLES")
	h.Expect("r items id=1 name=pen")
	h.Await("the wait to end", func() bool { return !h.WaitsFor("") })
}

func tableWithoutView(h *harness) {
	h.fillItems()
	h.Exec("CREATE TABLE log (n INT) ENGINE=MyISAM", "CREATE TABLE keyed (n INT PRIMARY KEY) ENGINE=MyISAM", "INSERT INTO log VALUES (1)")
	h.WhenLineArrives("r items id=1", func() error {
		return h.db.Server().Exec(h.Context(), "INSERT INTO shop.keyed VALUES (1)", "INSERT INTO shop.log VALUES (2)")
	})
	h.Launch()
	h.ExpectFailure("shop.log", "snapshot.locking.mode=extended")
	if lines := strings.Join(h.Take(), "\n"); strings.Contains(lines, "log") {
		h.Errorf("rows of the table were delivered: %s", lines)
	}
	h.Start() // While nothing changes it, the table is read.
	if lines := h.Drain(); lines[len(lines)-1] != "r log n=2" {
		h.Errorf("got %q", lines)
	}
}
