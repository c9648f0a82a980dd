//go:build servers

package mysql_test

import (
	"strconv"
	"strings"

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

func wrongPassword(r *rig) {
	r.props["database.password"] = "mistyped-word"
	r.launch()
	if err := r.awaitEnd("ERROR 1045", "database.password"); strings.Contains(err.Error()+r.log.String(), "mistyped-word") {
		r.Error("the password shows in the error or the log")
	}
	r.launch()
	r.expectFailure()
}

func missingGrants(r *rig) {
	for missing, grants := range map[string][]string{
		"REPLICATION SLAVE":  {"SELECT, RELOAD, REPLICATION CLIENT ON *.*"},
		"REPLICATION CLIENT": {"SELECT, RELOAD, REPLICATION SLAVE ON *.*"},
		"RELOAD":             {"SELECT, REPLICATION CLIENT, REPLICATION SLAVE ON *.*"},
		"SELECT":             {"RELOAD, SHOW DATABASES, REPLICATION CLIENT, REPLICATION SLAVE ON *.*"},
	} {
		r.useAccount(grants...)
		r.launch()
		r.expectFailure("GRANT "+missing+" ON ", "TO 'limited'@'%'")
	}
}

func unfitSettings(r *rig) {
	r.setGlobal("binlog_format", "STATEMENT")
	r.setGlobal("binlog_row_image", "MINIMAL")
	r.launch()
	r.expectFailure("binlog_format=STATEMENT", "SET GLOBAL binlog_format='ROW'", "binlog_row_image=MINIMAL")
}

func serverDown(r *rig) {
	r.props["database.port"] = strconv.Itoa(testenv.FreePort(r))
	r.launch()
	r.expectRetry("cannot reach MySQL", "database.hostname")
}

func killedConnection(r *rig) {
	r.useAccount(captureGrants)
	r.start()
	for _, row := range r.db.Query(r, "SELECT id FROM information_schema.processlist WHERE user = 'limited'") {
		_, _ = r.session.Execute("KILL " + row[0]) // It may have ended by itself.
	}
	r.expectRetry()
	r.exec("INSERT INTO items VALUES (1, 'pen')")
	r.start()
	r.expect("c items id=1 name=pen")
}

func silentConnection(r *rig) {
	relay := testenv.StartRelay(r, r.db.Addr())
	r.props["database.port"] = strconv.Itoa(relay.Port)
	r.props["millrace.binlog.silence.timeout.ms"] = "2000"
	r.exec("INSERT INTO items VALUES (0, 'nib')")
	r.start()
	r.exec("DELETE FROM items")
	r.drain()
	relay.StallAfter(60_000) // in the midst of the transaction
	r.fillItems()
	r.expectRetry("silent for 2s")
	if r.offset()["event"] == nil {
		r.Errorf("the offset %v is not inside the transaction", r.offset())
	}
	relay.Release()
	delete(r.props, "millrace.binlog.silence.timeout.ms")
	r.start()
	long := strings.Repeat("x", shownLength)
	r.expect("c items id=1 name=pen", "c items id=2 name="+long, "c items id=3 name="+long, "c items id=4 name=ink", "c items id=5 name=cap")
}

func sharedReplicaID(r *rig) {
	r.props["database.server.id"] = "5401"
	r.start()
	r.exec("INSERT INTO items VALUES (1, 'pen')")
	r.drain()
	other := &rig{T: r.T, worker: newWorker(), db: r.db, props: r.props}
	other.start()
	defer other.stop()
	r.expectFailure("database.server.id")
}
