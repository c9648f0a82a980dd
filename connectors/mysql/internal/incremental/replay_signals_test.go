package incremental_test

import (
	"fmt"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

func TestSignals(t *testing.T) {
	mysqltest.Run(t, mysqltest.MySQL, mysqltest.Scenarios{
		"route":                   signalByRoute,
		"table":                   signalByTable,
		"topic":                   signalByTopic,
		"pause and stop":          pauseAndStop,
		"table that is set aside": snapshotOfTableSetAside,
		"left by Debezium":        snapshotLeftByDebezium,
	})
}

func TestRepairs(t *testing.T) {
	mysqltest.Run(t, mysqltest.MySQL, mysqltest.Scenarios{"rows and deletes": repairRows, "types of key": repairByTypesOfKey})
}

// withoutInitialRows gives the table three rows that only a requested snapshot reads, and returns their lines.
func withoutInitialRows(h *mysqltest.Replay) []string {
	h.Props["snapshot.mode"] = "no_data"
	return fill(h, 3)
}

func signalByRoute(h *mysqltest.Replay) {
	rows := withoutInitialRows(h)
	h.StartServing()
	h.Call("POST", "snapshot", `{"data-collections":["shop.it.*"]}`, 200)
	h.Expect(rows...)
	h.Call("POST", "snapshot", `{"data-collections":["shop.items"],"type":"blocking","additional-condition":"SELECT * FROM shop.items WHERE id = 2"}`, 200)
	h.Expect(rows[1])
	h.Call("POST", "snapshot", `{"data-collections":["shop.items"],"additional-condition":"absent = 2"}`, 200)
	h.Expect()
	h.ExpectWarning("skipped_snapshot", "shop.items")

	h.Call("POST", "snapshot", `{"data-collections":["shop.absent"]}`, 400, "match no captured table")
	h.Call("POST", "signal", `{"type":"dance"}`, 400, "is none of")
	h.Call("POST", "signal", `{`, 400, "cannot be read")
	h.Call("GET", "repair", "", 405)
	h.Stop()
	h.Call("POST", "signal", `{"type":"log"}`, 503, "not reading the binlog")
}

func signalByTable(h *mysqltest.Replay) {
	rows := withoutInitialRows(h)
	h.Props["signal.data.collection"] = "shop.signals"
	h.Props["skipped.operations"] = "c"
	h.Exec("CREATE TABLE signals (id VARCHAR(42) PRIMARY KEY, type VARCHAR(32), data TEXT)")
	h.Start()
	h.Exec(`INSERT INTO signals VALUES ('broken', 'execute-snapshot', '[]'), ('good', 'execute-snapshot', '{"data-collections": ["shop.items"], ` +
		`"additional-conditions": [{"data-collection": "shop.items", "filter": "id > 1"}]}')`)
	h.Expect(rows[1:]...)
	h.ExpectLog("ignored_signal", "broken")
}

func signalByTopic(h *mysqltest.Replay) {
	rows := withoutInitialRows(h)
	h.Props["signal.enabled.channels"] = "kafka"
	h.Props["signal.kafka.bootstrap.servers"] = "unused:9092"
	requestRow := func(prefix string, id int) {
		value := fmt.Appendf(nil, `{"type":"execute-snapshot","data":{"data-collections":["shop.items"],"additional-condition":"id = %d"}}`, id)
		h.Check(h.Signals.Append(h.Context(), connect.LogRecord{Key: []byte(prefix), Value: value}))
	}
	requestRow("east", 1) // A signal from before the connector's first start is not meant for it.
	h.StartServing()
	h.Stop()
	requestRow("west", 2)
	requestRow("east", 3)
	h.Start()
	h.Await("a row", func() bool { return len(h.AllLines()) > 0 })
	h.Expect(rows[2])
}

// pauseAndStop starts from an offset that holds a paused snapshot, since a running one would race with the signals.
func pauseAndStop(h *mysqltest.Replay) {
	withoutInitialRows(h)
	h.Exec("CREATE TABLE parts (id INT PRIMARY KEY)", "INSERT INTO parts VALUES (1)")
	h.Start()
	h.Stop()
	h.Store(h.LastOffset(), connect.SourceOffset{
		"millrace_snapshot": `{"paused":true,"requests":[{"id":"x","kind":"incremental","tables":[{"db":"shop","table":"items"},{"db":"shop","table":"parts"}]}]}`,
	})
	h.Start()
	h.Exec("INSERT INTO parts VALUES (2)")
	h.Await("the insert", func() bool { return len(h.AllLines()) > 0 })
	h.Call("POST", "signal", `{"type":"stop-snapshot","data":{"data-collections":["shop.items"]}}`, 200, `"paused":true`, `"waiting":["shop.parts"]`)
	h.Equal("the snapshot", h.Reporter.Report().Snapshot, &connect.SnapshotProgress{State: connect.SnapshotPaused, Tables: 1})
	h.Call("POST", "signal", `{"type":"resume-snapshot"}`, 200, `"paused":false`)
	h.Expect("c parts id=2", "r parts id=1", "r parts id=2")
}

func snapshotOfTableSetAside(h *mysqltest.Replay) {
	h.Props["millrace.set.aside.bad.tables"] = "true"
	h.StartServing()
	h.ExecUnlogged("ALTER TABLE items ADD size INT")
	h.Exec("INSERT INTO items VALUES (1, 'pen', 10)")
	h.Expect()
	h.Equal("the remedy", h.Reporter.Report().Notices[0].Remedies, []connect.Remedy{{Action: connect.ActionReload, Tables: []string{"shop.items"}}})
	h.Call("POST", "snapshot", `{"data-collections":["shop.items"]}`, 200)
	h.Expect("r items id=1 name=pen size=10")
	h.Exec("INSERT INTO items VALUES (2, 'ink', 20)")
	h.Expect("c items id=2 name=ink size=20")
	table := h.Reporter.ReportTables()[0]
	h.Equal("the table", []any{table.Name, table.Topics, table.Records, table.CompleteUntil.IsZero()}, []any{"shop.items", []string{"east.shop.items"}, int64(2), false})
}

func snapshotLeftByDebezium(h *mysqltest.Replay) {
	rows := withoutInitialRows(h)
	h.Start()
	h.Stop()
	h.Store(h.Head(), connect.SourceOffset{"incremental_snapshot_collections": `[{"incremental_snapshot_collections_id":"shop.items"}]`})
	h.Start()
	h.Expect(rows...)
}

func repairRows(h *mysqltest.Replay) {
	rows := withoutInitialRows(h)
	h.Props["tombstones.on.delete"] = "false"
	h.StartServing()
	h.ExecAfter("`id` IN (1,", "UPDATE items SET name = 'new' WHERE id = 2", "INSERT INTO items VALUES (5, 'new')")
	h.Call("POST", "repair", `{"table":"shop.items","keys":[{"id":1},{"id":2},{"id":4},{"id":5}]}`, 200)
	// The keys 2 and 5 changed as they were read, so the binlog has the last word on them.
	h.Expect("u items id=2 name=new", "c items id=5 name=new", "d items id=4 name=null", rows[0])

	h.Call("POST", "repair", `{"table":"shop.items","keys":[]}`, 400, "from 1 to 50000")
	h.Call("POST", "repair", `{"table":"shop.absent","keys":[{"id":1}]}`, 400, "not captured")
	h.Call("POST", "repair", `{"table":"shop.items","keys":[{"id":"1; DROP TABLE items"}]}`, 400, "no whole number")
}

func repairByTypesOfKey(h *mysqltest.Replay) {
	h.Props["decimal.handling.mode"] = "string"
	h.Props["binary.handling.mode"] = "hex"
	h.Deliver = func(r *connect.Record) (string, error) { return mysqltest.DescribeFields(r.Key), nil }
	h.Exec("CREATE TABLE t (a VARCHAR(9), b DECIMAL(4, 2), c DATE, d BINARY(2), e BIGINT UNSIGNED, PRIMARY KEY (a, b, c, d, e))")
	h.StartServing()
	h.Call("POST", "repair", `{"table":"shop.t","keys":[{"a":"o'é","b":1.5,"c":"1970-01-03","d":{"hex":"ff"},"e":7}]}`, 200, `"deletes":1`)
	const key = " a=o'é b=1.50 c=2 d=ff00 e=7"
	h.Expect(key, key) // a delete and its tombstone
}
