//go:build servers

package mysql_test

import (
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

var accessScenarios = []scenario{
	{"wrong password", wrongPassword, anyServer},
	{"missing grants", missingGrants, anyServer},
	{"server settings", unfitSettings, anyServer},
	{"server that is down", serverDown, anyServer},
	{"killed connection", killedConnection, anyServer},
	{"silent connection", silentConnection, anyServer},
	{"two readers with one id", sharedReplicaID, anyServer},
}

const captureGrants = "SELECT, RELOAD, REPLICATION SLAVE, REPLICATION CLIENT ON *.*"

func wrongPassword(h *harness) {
	h.Props["database.password"] = "mistyped-word"
	h.Launch()
	if err := h.AwaitEnd("ERROR 1045", "database.password"); strings.Contains(err.Error()+h.LogText(), "mistyped-word") {
		h.Error("the password shows in the error or the log")
	}
	h.Launch()
	h.ExpectFailure()
}

func missingGrants(h *harness) {
	for missing, grants := range map[string][]string{
		"REPLICATION SLAVE":  {"SELECT, RELOAD, REPLICATION CLIENT ON *.*"},
		"REPLICATION CLIENT": {"SELECT, RELOAD, REPLICATION SLAVE ON *.*"},
		"RELOAD":             {"SELECT, REPLICATION CLIENT, REPLICATION SLAVE ON *.*"},
		"SELECT":             {"RELOAD, SHOW DATABASES, REPLICATION CLIENT, REPLICATION SLAVE ON *.*"},
	} {
		h.UseAccount(grants...)
		h.Launch()
		h.ExpectFailure("GRANT "+missing+" ON ", "TO 'limited'@'%'")
	}
}

func unfitSettings(h *harness) {
	h.SetGlobal("binlog_format", "STATEMENT")
	h.SetGlobal("binlog_row_image", "MINIMAL")
	h.Launch()
	h.ExpectFailure("binlog_format=STATEMENT", "SET GLOBAL binlog_format='ROW'", "binlog_row_image=MINIMAL")
}

func serverDown(h *harness) {
	h.Props["database.port"] = strconv.Itoa(testenv.FreePort(h))
	h.Launch()
	h.ExpectRetry("cannot reach MySQL", "database.hostname")
}

func killedConnection(h *harness) {
	h.UseAccount(captureGrants)
	h.Start()
	for _, row := range h.Query("SELECT id FROM information_schema.processlist WHERE user = 'limited'") {
		_ = h.DB.Exec("KILL " + row[0]) // It may have ended by itself.
	}
	h.ExpectRetry()
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.Start()
	h.Expect("c items id=1 name=pen")
}

func silentConnection(h *harness) {
	relay := testenv.StartRelay(h, h.db.Addr())
	h.Props["database.port"] = strconv.Itoa(relay.Port)
	h.Props["millrace.binlog.silence.timeout.ms"] = "2000"
	h.Exec("INSERT INTO items VALUES (0, 'nib')")
	h.Start()
	h.Exec("DELETE FROM items")
	h.Drain()
	relay.StallAfter(60_000) // in the midst of the transaction
	h.fillItems()
	h.ExpectRetry("silent for 2s")
	if h.LastOffset()["event"] == nil {
		h.Errorf("the offset %v is not inside the transaction", h.LastOffset())
	}
	relay.Release()
	delete(h.Props, "millrace.binlog.silence.timeout.ms")
	h.Start()
	long := strings.Repeat("x", mysqltest.ShownLength)
	h.Expect("c items id=1 name=pen", "c items id=2 name="+long, "c items id=3 name="+long, "c items id=4 name=ink", "c items id=5 name=cap")
}

func sharedReplicaID(h *harness) {
	h.Props["database.server.id"] = "5401"
	h.Start()
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.Drain()
	other := mysqltest.New(h.T, h.DB, h.db.Port)
	other.Props = h.Props
	other.Start()
	defer other.Stop()
	h.ExpectFailure("database.server.id")
}
