//go:build compat

package migrate

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// Java runs exactly once here, and MySQL has no GTIDs. The guide's test has the opposite.
func TestCompareBesideDebezium(t *testing.T) {
	kafka, db := testenv.Kafka(t), testenv.StartMySQL(t, testenv.GTIDs(false))
	db.Exec(t, "CREATE DATABASE shop", "USE shop", "GRANT INSERT ON shop.* TO cdc",
		"CREATE TABLE signals (id VARCHAR(42) PRIMARY KEY, type VARCHAR(32), data TEXT)",
		"CREATE TABLE people (id INT PRIMARY KEY, name VARCHAR(20), card VARCHAR(20), score FLOAT)", "INSERT INTO people VALUES (0, 'first', '4111', 1)",
		"SET sql_mode = ''", "CREATE TABLE odd (id INT PRIMARY KEY, born DATE NOT NULL, seen DATETIME, made YEAR, size INT DEFAULT 7)",
		"CREATE TABLE wide (id BIGINT UNSIGNED PRIMARY KEY)", "CREATE TABLE keyless (n INT)")
	worker := props(kafka.WorkerProps()).With(props{
		"exactly.once.source.support": "enabled", "session.timeout.ms": "60000", "task.shutdown.graceful.timeout.ms": "60000",
	})
	java := testenv.StartJavaConnect(t, worker)
	const json = "org.apache.kafka.connect.json.JsonConverter"
	envelopes := sourceConfig(db, kafka, "envelopes").With(props{
		"table.exclude.list": "shop.wide", "provide.transaction.metadata": "true", "heartbeat.interval.ms": "500", "signal.data.collection": "shop.signals",
		"topic.creation.default.partitions": "3", "topic.creation.default.replication.factor": "1",
	})
	rows := sourceConfig(db, kafka, "rows").With(props{
		"key.converter": json, "key.converter.schemas.enable": "false", "value.converter": json, "value.converter.schemas.enable": "false",
		"column.mask.with.4.chars": "shop.people.card", "skipped.operations": "u", "include.schema.changes": "false",
		"transforms": "unwrap,route", "transforms.unwrap.type": "io.debezium.transforms.ExtractNewRecordState",
		"transforms.unwrap.add.fields": "op,ts_ms:read_at", "transforms.unwrap.add.headers": "ts_us,source.version",
		"transforms.route.type": "org.apache.kafka.connect.transforms.RegexRouter", "transforms.route.regex": `rows\.shop\.(.*)`, "transforms.route.replacement": "plain-$1",
	})
	java.CreateConnector(t, "envelopes", envelopes)
	java.CreateConnector(t, "rows", rows)
	sh := newShell(t, worker)
	// The first comparison has to wait for the snapshot.
	early := sh.start(t, compareLine("envelopes", java.URL, "--for 10m"))
	awaitCommit(t, java, "envelopes")
	awaitCommit(t, java, "rows")
	early.await(t, "Comparing")
	check(t, early.cmd.Process.Signal(os.Interrupt))
	early.expect(t, 1, "nothing was compared")

	// Under this config, the cards are not masked, updates are not skipped, and a table is left out.
	planted := rows.With(props{"column.mask.with.4.chars": "shop.people.name", "skipped.operations": "t", "table.exclude.list": "shop.keyless"})
	const flags = "--for 40s --wait 30s"
	runs := []process{
		sh.start(t, compareLine("envelopes", java.URL, flags)), sh.start(t, compareLine("rows", java.URL, flags)),
		sh.start(t, compareLine("rows", showing(t, java, planted), flags)),
	}
	for _, run := range runs {
		run.await(t, "Comparing")
	}
	write := func(id int) {
		db.Exec(t, "USE shop", "SET sql_mode = ''",
			fmt.Sprintf("INSERT INTO people (id, name, card, score) VALUES (%d, 'Ann Example', '4111', 2.6885e11)", id),
			fmt.Sprint("UPDATE people SET score = 2 WHERE id = ", id), fmt.Sprint("DELETE FROM people WHERE id = ", id),
			"INSERT INTO keyless VALUES (1), (1)", fmt.Sprintf("INSERT INTO wide VALUES (18446744073709551615 - %d)", id),
			fmt.Sprintf("INSERT INTO odd VALUES (%d, '0000-00-00', '0042-03-01 08:00:00', 0, NULL)", id))
	}
	write(1)
	java.Call(t, http.MethodPut, "/connectors/rows/pause", nil, nil) // It lags.
	db.Exec(t, "ALTER TABLE shop.people ADD note TEXT", `INSERT INTO shop.signals VALUES ('a', 'execute-snapshot', '{"data-collections":["shop.people"]}')`)
	write(2)
	kafka.AwaitRecords(t, "envelopes.shop.people", 1+2*4+1)
	java.Call(t, http.MethodPost, "/connectors/envelopes/tasks/0/restart", nil, nil)
	java.Call(t, http.MethodPut, "/connectors/rows/resume", nil, nil)
	write(3)

	deliberate := []string{`\(zero-date\)`, `\(early-years\)`, `\(year-zero\)`, `\(null-default\)`, `shop\.odd +0 +3 +0`, `shop\.keyless +6 +0 +0`}
	runs[0].expect(t, 0, append(deliberate, `shop\.people +12 +0 +0`, `topic envelopes\.transaction +[1-9]`, "1 records of a snapshot")...)
	runs[1].expect(t, 0, append(deliberate, `shop\.people +6 +0 +0`, `\(unsigned-bigint\)`)...)
	out := runs[2].expect(t, 1, `the records differ\n  shop\.people.*\n    value\.name\n    value\.card\n[A-Z]`,
		`only Millrace has this record\n  shop\.people`, `only Java has this record\n  topic plain-keyless`)
	if strings.Contains(out, "Ann") || strings.Contains(out, "4111") {
		t.Error("the report shows a masked column")
	}

	t.Log("exactly-once sources move, but not to a cluster without it")
	move := func(from, to *testenv.Worker) process {
		return sh.start(t, fmt.Sprintf("millrace move rows --from %s --to %s --worker connect-distributed.properties --wait 20s --yes", from.URL, to.URL))
	}
	move(java, testenv.StartWorker(t, kafka.WorkerProps())).expect(t, 1, "runs exactly once")
	millrace := testenv.StartWorker(t, props(kafka.WorkerProps()).With(props{"exactly.once.source.support": "enabled"}))
	moving := move(java, millrace)
	moving.await(t, "Start the copy")
	write(4)
	moving.expect(t, 0, "gains header.converter", "It runs")
	if got := len(kafka.AwaitRecords(t, "plain-keyless", 8)); got != 8 {
		t.Errorf("the topic has %d records", got)
	}
}

func TestCompareBesideAnOlderDebezium(t *testing.T) {
	kafka, db := testenv.Kafka(t), testenv.StartMySQL(t, testenv.MySQLVersion("8.0")) // That release cannot take a snapshot of 8.4.
	db.Exec(t, "CREATE DATABASE shop", "CREATE TABLE shop.t (id INT PRIMARY KEY, small TINYINT, status VARCHAR(9) DEFAULT 'new')", "INSERT INTO shop.t (id) VALUES (0)")
	jars, err := servers.OldDebeziumJars(t.Context(), "2.7.4.Final")
	check(t, err)
	worker := props(kafka.WorkerProps()).With(props{"plugin.path": filepath.Dir(jars), "session.timeout.ms": "60000"})
	java := testenv.StartJavaConnect(t, worker)
	java.CreateConnector(t, "older", sourceConfig(db, kafka, "older"))
	awaitCommit(t, java, "older")
	run := newShell(t, worker).start(t, compareLine("older", java.URL, "--for 15s"))
	run.await(t, "Comparing")
	db.Exec(t, "USE shop", "INSERT INTO t VALUES (1, 1, 'paid')", "ALTER TABLE t ADD note TEXT", "UPDATE t SET status = NULL WHERE id = 0", "DELETE FROM t WHERE id = 1")
	run.expect(t, 0, `shop\.t +3 +1 +0`, "added to its records since 2.7")
}
