//go:build servers

package mysql_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
)

var signalScenarios = []scenario{
	{"signal table", signalTable, anyServer},
	{"notifications", notifications, anyServer},
	{"source blocks of requested snapshots", requestedSourceBlocks, anyServer},
	{"modes by flags", modesByFlags, anyServer},
	{"signal topic", signalTopic, anyServer},
	{"pause, resume and stop", pauseAndStop, anyServer},
	{"requests that are refused", refusedRequests, anyServer},
	{"Debezium's unfinished incremental snapshot", debeziumsUnfinishedSnapshot, anyServer},
	{"new tables", func(h *harness) { newTables(h, "false") }, anyServer},
	{"new tables that the history lacks", func(h *harness) { newTables(h, "true") }, anyServer},
	{"return of a table that was set aside", tableCapturedAgain, anyServer},
}

func (h *harness) threeItems() {
	h.Exec("INSERT INTO items VALUES (1, 'pen'), (2, 'ink'), (3, 'cap')")
	h.Props["snapshot.mode"] = "no_data"
}

func signalTable(h *harness) {
	h.threeItems()
	h.Exec("CREATE TABLE signals (id VARCHAR(42) PRIMARY KEY, type VARCHAR(32) NOT NULL, data VARCHAR(2048))")
	h.Props["signal.data.collection"] = "shop.signals"
	h.Props["table.include.list"] = "shop.items"
	h.Props["skipped.operations"] = "c"
	h.Start()
	h.Exec(`INSERT INTO signals VALUES ('a', 'execute-snapshot', '{"data-collections": ["shop.it.*"], ` +
		`"additional-conditions": [{"data-collection": "shop.items", "filter": "id = 1 OR id = 3"}]}'), ('b', 'execute-snapshot', '{')`)
	h.Expect("r items id=1 name=pen", "r items id=3 name=cap")
	h.ExpectLog("ignored_signal", "its data cannot be read")
	h.Exec(`INSERT INTO signals VALUES ('c', 'execute-snapshot', '{"type": "BLOCKING", "data-collections": ["shop.items"], ` +
		`"additional-conditions": [{"data-collection": "shop.items", "filter": "SELECT * FROM shop.items WHERE id = 2"}]}')`)
	h.Expect("r items id=2 name=ink")
}

func signalTopic(h *harness) {
	h.threeItems()
	h.Props["signal.enabled.channels"] = "source, Kafka"
	h.Props["signal.kafka.bootstrap.servers"] = "unused:9092"
	send := func(key, id string) {
		h.Check(h.Signals.Append(h.Context(), connect.LogRecord{Key: []byte(key), Value: []byte(
			`{"type":"execute-snapshot","data":{"data-collections":["shop.items"],"additional-condition":"id = ` + id + `"}}`)}))
	}
	awaitRow := func(want string) {
		h.Await(want, func() bool { return slices.Contains(h.AllLines(), want) })
		h.Expect(want)
	}
	send("east", "1")
	h.Start()
	send("west", "1")
	send("east", "2")
	awaitRow("r items id=2 name=ink")
	h.Stop()
	send("east", "3")
	h.Start()
	awaitRow("r items id=3 name=cap")
}

func pauseAndStop(h *harness) {
	h.threeItems()
	h.Exec("CREATE TABLE more LIKE items", "INSERT INTO more VALUES (1, 'nib')")
	h.StartServing()
	h.Exec("LOCK TABLES items WRITE")
	h.Call("POST", "snapshot", `{"data-collections":["shop.items","shop.more"]}`, 200, `"waiting":["shop.items","shop.more"]`)
	h.Call("POST", "signal", `{"type":"pause-snapshot"}`, 200, `"paused":true`)
	h.Exec("UNLOCK TABLES")
	h.Stop()
	h.Start()
	h.Exec("INSERT INTO more VALUES (2, 'tip')")
	h.Await("the insert", func() bool { return len(h.AllLines()) > 0 })
	h.Call("POST", "signal", `{"type":"stop-snapshot","data":{"data-collections":["shop.items"]}}`, 200, `"waiting":["shop.more"]`)
	h.Compare(h.Take(), []string{"c more id=2 name=tip"})
	h.Call("POST", "signal", `{"type":"resume-snapshot"}`, 200, `"paused":false`)
	h.Expect("r more id=1 name=nib", "r more id=2 name=tip")
}

func refusedRequests(h *harness) {
	h.threeItems()
	h.StartServing()
	h.Call("POST", "snapshot", `{"data-collections":["mysql.user"]}`, 400, "match no captured table")
	h.Call("POST", "snapshot", `{"data-collections":["("]}`, 400)
	h.Call("POST", "snapshot", `{"data-collections":[".*"],"type":"full"}`, 400, "neither incremental nor blocking")
	h.Call("POST", "snapshot", `{"data-collections":[".*"],"additional-conditions":[{"data-collection":"items"}]}`, 400, "matches none")
	h.Call("POST", "signal", `{"type":"set-binlog-position"}`, 400, "is none of")
	h.Call("POST", "signal", strings.Repeat(" ", 1<<20), 413)
	h.Call("GET", "signal", "", 405)
	h.Call("POST", "snapshot", `{"data-collections":[".*"],"additional-condition":"colour = 1"}`, 200)
	h.Exec("INSERT INTO items VALUES (4, 'nib')")
	h.Expect("c items id=4 name=nib")
	h.ExpectWarning("skipped_snapshot", "shop.items")
}

func debeziumsUnfinishedSnapshot(h *harness) {
	h.threeItems()
	h.Start()
	h.Stop()
	h.Store(h.Head(), connect.SourceOffset{"incremental_snapshot_collections": `[{"incremental_snapshot_collections_id":"shop.items",` +
		`"incremental_snapshot_collections_additional_condition":"id > 2","incremental_snapshot_collections_surrogate_key":null}]`})
	h.Start()
	h.Expect("r items id=3 name=cap")
}

func newTables(h *harness, onlyCaptured string) {
	h.Exec("CREATE TABLE pairs (id INT PRIMARY KEY, a TEXT, b TEXT)", "INSERT INTO pairs VALUES (1, 'a', 'b')", "INSERT INTO items VALUES (1, 'pen')")
	h.Props["table.include.list"] = "shop.items"
	h.Props["schema.history.internal.store.only.captured.tables.ddl"] = onlyCaptured
	h.Start()
	h.Expect("r items id=1 name=pen")
	h.Stop()
	h.Store(h.LastOffset(), connect.SourceOffset{"millrace_lists": nil}) // as Debezium leaves it
	h.Start()
	h.Await("the lists in the offset", func() bool { return h.LastOffset()["millrace_lists"] != nil })
	h.Stop()
	h.Exec(swapNames, "INSERT INTO items VALUES (2, 'ink')")
	h.Props["table.include.list"] = "shop.items, shop.pairs"
	h.Start()
	h.Expect("c items id=2 name=ink", "r pairs id=1 b=a a=b")
	h.Stop()
	h.Exec("INSERT INTO pairs VALUES (2, 'b', 'a')")
	h.Start()
	h.Expect("c pairs id=2 b=b a=a")
	h.Stop()
	h.Props["table.include.list"] = "shop.items"
	h.Start()
	h.Exec(swapNames)
	h.Expect()
	h.Stop()
	h.Props["table.include.list"] = "shop.items, shop.pairs"
	h.Start()
	h.Await("the load", func() bool { return h.Metric("millrace_mysql_snapshot_rows", "table", "shop.pairs") == 2 })
	h.Exec("INSERT INTO pairs VALUES (3, 'a', 'b')")
	h.Expect("r pairs id=1 a=a b=b", "r pairs id=2 a=b b=a", "c pairs id=3 a=a b=b")
}

func tableCapturedAgain(h *harness) {
	h.Props["millrace.set.aside.bad.tables"] = "true"
	h.StartServing()
	h.Exec("SET sql_log_bin = 0", "ALTER TABLE items ADD price INT FIRST", "SET sql_log_bin = 1", "INSERT INTO items VALUES (5, 1, 'pen')")
	h.Expect()
	h.Call("GET", "set-aside", "", 200, "shop.items")
	h.Call("POST", "snapshot", `{"data-collections":["shop.items"]}`, 200)
	h.Expect("r items price=5 id=1 name=pen")
	h.Call("GET", "set-aside", "", 200, "[]")
	h.Stop()
	h.Exec("INSERT INTO items VALUES (6, 2, 'ink')")
	h.Start()
	h.Expect("c items price=6 id=2 name=ink")
}

// notifications wants the steps that Debezium announces for the same tables.
func notifications(h *harness) {
	h.Exec("INSERT INTO items VALUES (1, 'pen'), (2, 'ink'), (3, 'cap')", "CREATE TABLE none LIKE items")
	h.Props["notification.enabled.channels"] = "sink,log"
	h.Props["notification.sink.topic.name"] = "steps"
	h.Props["incremental.snapshot.chunk.size"] = "2"
	h.Deliver = func(record *connect.Record) (string, error) {
		if record.Topic != "steps" {
			return "", nil
		}
		value := record.Value.Struct()
		line := value.Get("aggregate_type").Text() + " " + value.Get("type").Text()
		for _, name := range []string{"current_collection_in_progress", "last_processed_key", "scanned_collection", "total_rows_scanned", "status"} {
			if text, found := value.Get("additional_data").Lookup(name); found {
				line += " " + text.Text()
			}
		}
		return strings.Replace(line, " Snapshot", "", 1), connecttest.CheckValue(record.ValueSchema, record.Value)
	}
	h.StartServing()
	h.Call("POST", "snapshot", `{"data-collections":["shop.*"]}`, 200)
	h.Drain()
	h.Compare(h.AllLines(), []string{
		"Initial STARTED", "Initial DATA_COLLECTIONS_RESOLVED",
		"Initial IN_PROGRESS shop.items", "Initial TABLE_SCAN_COMPLETED shop.items 3 SUCCEEDED",
		"Initial IN_PROGRESS shop.none", "Initial TABLE_SCAN_COMPLETED shop.none 0 SUCCEEDED", "Initial COMPLETED",
		"Incremental STARTED", "Incremental DATA_COLLECTIONS_RESOLVED",
		"Incremental IN_PROGRESS shop.items 2", "Incremental IN_PROGRESS shop.items 3", "Incremental TABLE_SCAN_COMPLETED shop.items 3 SUCCEEDED",
		"Incremental TABLE_SCAN_COMPLETED shop.none 0 EMPTY", "Incremental COMPLETED",
	})
	h.ExpectLog("msg=notification", "type=COMPLETED")
}

func modesByFlags(h *harness) {
	const prefix = "snapshot.mode.configuration.based."
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.Props["snapshot.mode"] = "configuration_based"
	h.Props[prefix+"snapshot.schema"] = "true"
	h.Props[prefix+"start.stream"] = "true"
	h.Start()
	h.Exec("INSERT INTO items VALUES (2, 'ink')")
	h.Expect("c items id=2 name=ink")
	h.Stop()
	h.History.Records = nil
	h.Exec("DELETE FROM items WHERE id = 2", "INSERT INTO items VALUES (2, 'ink')")
	h.Launch()
	h.ExpectFailure("holds no definitions")
	h.Props[prefix+"snapshot.on.schema.error"] = "true"
	h.Start()
	h.Expect("d items id=2 name=ink", "tombstone items id=2", "c items id=2 name=ink")
	h.Stop()
	h.Props[prefix+"snapshot.data"] = "true"
	h.Props[prefix+"start.stream"] = "false"
	h.Launch()
	h.Check(h.AwaitEnd())
	h.Expect("r items id=1 name=pen", "r items id=2 name=ink")
}

func requestedSourceBlocks(h *harness) {
	h.Exec("CREATE TABLE keyless (a INT)", "INSERT INTO keyless VALUES (1)", "INSERT INTO items VALUES (1, 'pen')")
	h.Props["snapshot.mode"] = "no_data"
	h.Deliver = func(record *connect.Record) (string, error) {
		source := record.Value.Struct().Get("source").Struct()
		return fmt.Sprintf("%s %s %d %v %d", source.Get("table").Text(), source.Get("snapshot").Text(),
			source.Get("server_id").Int(), source.Get("gtid"), source.Get("ts_ms").Int()%1000), nil
	}
	h.StartServing()
	h.Call("POST", "snapshot", `{"data-collections":["shop.*"]}`, 200)
	h.Call("POST", "snapshot", `{"data-collections":["shop.items"],"type":"blocking"}`, 200)
	h.Expect("items incremental 0 null 0", "keyless incremental 0 null 0", "items true 0 null 0")
}
