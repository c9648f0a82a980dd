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
	{"Debezium's unfinished incremental snapshot", takenOverSnapshot, anyServer},
	{"new tables", func(r *rig) { newTables(r, "false") }, anyServer},
	{"new tables that the history lacks", func(r *rig) { newTables(r, "true") }, anyServer},
	{"return of a table that was set aside", returnOfTable, anyServer},
}

func (r *rig) threeItems() {
	r.exec("INSERT INTO items VALUES (1, 'pen'), (2, 'ink'), (3, 'cap')")
	r.props["snapshot.mode"] = "no_data"
}

func signalTable(r *rig) {
	r.threeItems()
	r.exec("CREATE TABLE signals (id VARCHAR(42) PRIMARY KEY, type VARCHAR(32) NOT NULL, data VARCHAR(2048))")
	r.props["signal.data.collection"], r.props["table.include.list"], r.props["skipped.operations"] = "shop.signals", "shop.items", "c"
	r.start()
	r.exec(`INSERT INTO signals VALUES ('a', 'execute-snapshot', '{"data-collections": ["shop.it.*"], ` +
		`"additional-conditions": [{"data-collection": "shop.items", "filter": "id = 1 OR id = 3"}]}'), ('b', 'execute-snapshot', '{')`)
	r.expect("r items id=1 name=pen", "r items id=3 name=cap")
	r.expectLog("ignored_signal", "its data cannot be read")
	r.exec(`INSERT INTO signals VALUES ('c', 'execute-snapshot', '{"type": "BLOCKING", "data-collections": ["shop.items"], ` +
		`"additional-conditions": [{"data-collection": "shop.items", "filter": "SELECT * FROM shop.items WHERE id = 2"}]}')`)
	r.expect("r items id=2 name=ink")
}

func signalTopic(r *rig) {
	r.threeItems()
	r.signals = newWorker()
	r.props["signal.enabled.channels"], r.props["signal.kafka.bootstrap.servers"] = "source, Kafka", "unused:9092"
	send := func(key, id string) {
		r.check(r.signals.Append(r.Context(), connect.LogRecord{Key: []byte(key), Value: []byte(
			`{"type":"execute-snapshot","data":{"data-collections":["shop.items"],"additional-condition":"id = ` + id + `"}}`)}))
	}
	awaitRow := func(want string) {
		r.await(want, func() bool { return locked(r.worker, func() bool { return slices.Contains(r.lines, want) }) })
		r.expect(want)
	}
	send("east", "1")
	r.start()
	send("west", "1")
	send("east", "2")
	awaitRow("r items id=2 name=ink")
	r.stop()
	send("east", "3")
	r.start()
	awaitRow("r items id=3 name=cap")
}

func pauseAndStop(r *rig) {
	r.threeItems()
	r.exec("CREATE TABLE more LIKE items", "INSERT INTO more VALUES (1, 'nib')")
	r.startServing()
	r.exec("LOCK TABLES items WRITE")
	r.call("POST", "snapshot", `{"data-collections":["shop.items","shop.more"]}`, 200, `"waiting":["shop.items","shop.more"]`)
	r.call("POST", "signal", `{"type":"pause-snapshot"}`, 200, `"paused":true`)
	r.exec("UNLOCK TABLES")
	r.stop()
	r.start()
	r.exec("INSERT INTO more VALUES (2, 'tip')")
	r.await("the insert", func() bool { return locked(r.worker, func() bool { return len(r.lines) > 0 }) })
	r.call("POST", "signal", `{"type":"stop-snapshot","data":{"data-collections":["shop.items"]}}`, 200, `"waiting":["shop.more"]`)
	r.compare(r.take(), []string{"c more id=2 name=tip"})
	r.call("POST", "signal", `{"type":"resume-snapshot"}`, 200, `"paused":false`)
	r.expect("r more id=1 name=nib", "r more id=2 name=tip")
}

func refusedRequests(r *rig) {
	r.threeItems()
	r.startServing()
	r.call("POST", "snapshot", `{"data-collections":["mysql.user"]}`, 400, "match no captured table")
	r.call("POST", "snapshot", `{"data-collections":["("]}`, 400)
	r.call("POST", "snapshot", `{"data-collections":[".*"],"type":"full"}`, 400, "neither incremental nor blocking")
	r.call("POST", "snapshot", `{"data-collections":[".*"],"additional-conditions":[{"data-collection":"items"}]}`, 400, "matches none")
	r.call("POST", "signal", `{"type":"set-binlog-position"}`, 400, "is none of")
	r.call("POST", "signal", strings.Repeat(" ", 1<<20), 413)
	r.call("GET", "signal", "", 405)
	r.call("POST", "snapshot", `{"data-collections":[".*"],"additional-condition":"colour = 1"}`, 200)
	r.exec("INSERT INTO items VALUES (4, 'nib')")
	r.expect("c items id=4 name=nib")
	r.expectWarning("skipped_snapshot", "shop.items")
}

func takenOverSnapshot(r *rig) {
	r.threeItems()
	r.start()
	r.stop()
	r.store(r.head(), connect.SourceOffset{"incremental_snapshot_collections": `[{"incremental_snapshot_collections_id":"shop.items",` +
		`"incremental_snapshot_collections_additional_condition":"id > 2","incremental_snapshot_collections_surrogate_key":null}]`})
	r.start()
	r.expect("r items id=3 name=cap")
}

func newTables(r *rig, onlyCaptured string) {
	r.exec("CREATE TABLE pairs (id INT PRIMARY KEY, a TEXT, b TEXT)", "INSERT INTO pairs VALUES (1, 'a', 'b')", "INSERT INTO items VALUES (1, 'pen')")
	r.props["table.include.list"] = "shop.items"
	r.props["schema.history.internal.store.only.captured.tables.ddl"] = onlyCaptured
	r.start()
	r.expect("r items id=1 name=pen")
	r.stop()
	r.store(r.offset(), connect.SourceOffset{"millrace_lists": nil}) // as Debezium leaves it
	r.start()
	r.await("the lists in the offset", func() bool { return r.offset()["millrace_lists"] != nil })
	r.stop()
	r.exec(swapNames, "INSERT INTO items VALUES (2, 'ink')")
	r.props["table.include.list"] = "shop.items, shop.pairs"
	r.start()
	r.expect("c items id=2 name=ink", "r pairs id=1 b=a a=b")
	r.stop()
	r.exec("INSERT INTO pairs VALUES (2, 'b', 'a')")
	r.start()
	r.expect("c pairs id=2 b=b a=a")
	r.stop()
	r.props["table.include.list"] = "shop.items"
	r.start()
	r.exec(swapNames)
	r.expect()
	r.stop()
	r.props["table.include.list"] = "shop.items, shop.pairs"
	r.start()
	r.await("the load", func() bool { return r.metric("millrace_mysql_snapshot_rows", "table", "shop.pairs") == 2 })
	r.exec("INSERT INTO pairs VALUES (3, 'a', 'b')")
	r.expect("r pairs id=1 a=a b=b", "r pairs id=2 a=b b=a", "c pairs id=3 a=a b=b")
}

func returnOfTable(r *rig) {
	r.props["millrace.set.aside.bad.tables"] = "true"
	r.startServing()
	r.exec("SET sql_log_bin = 0", "ALTER TABLE items ADD price INT FIRST", "SET sql_log_bin = 1", "INSERT INTO items VALUES (5, 1, 'pen')")
	r.expect()
	r.call("GET", "set-aside", "", 200, "shop.items")
	r.call("POST", "snapshot", `{"data-collections":["shop.items"]}`, 200)
	r.expect("r items price=5 id=1 name=pen")
	r.call("GET", "set-aside", "", 200, "[]")
	r.stop()
	r.exec("INSERT INTO items VALUES (6, 2, 'ink')")
	r.start()
	r.expect("c items price=6 id=2 name=ink")
}

// notifications wants the steps that Debezium announces for the same tables.
func notifications(r *rig) {
	r.exec("INSERT INTO items VALUES (1, 'pen'), (2, 'ink'), (3, 'cap')", "CREATE TABLE none LIKE items")
	r.props["notification.enabled.channels"], r.props["notification.sink.topic.name"] = "sink,log", "steps"
	r.props["incremental.snapshot.chunk.size"] = "2"
	r.deliver = func(record *connect.Record) (string, error) {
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
	r.startServing()
	r.call("POST", "snapshot", `{"data-collections":["shop.*"]}`, 200)
	r.drain()
	r.compare(r.allLines(), []string{
		"Initial STARTED", "Initial DATA_COLLECTIONS_RESOLVED",
		"Initial IN_PROGRESS shop.items", "Initial TABLE_SCAN_COMPLETED shop.items 3 SUCCEEDED",
		"Initial IN_PROGRESS shop.none", "Initial TABLE_SCAN_COMPLETED shop.none 0 SUCCEEDED", "Initial COMPLETED",
		"Incremental STARTED", "Incremental DATA_COLLECTIONS_RESOLVED",
		"Incremental IN_PROGRESS shop.items 2", "Incremental IN_PROGRESS shop.items 3", "Incremental TABLE_SCAN_COMPLETED shop.items 3 SUCCEEDED",
		"Incremental TABLE_SCAN_COMPLETED shop.none 0 EMPTY", "Incremental COMPLETED",
	})
	r.expectLog("msg=notification", "type=COMPLETED")
}

func modesByFlags(r *rig) {
	const prefix = "snapshot.mode.configuration.based."
	r.exec("INSERT INTO items VALUES (1, 'pen')")
	r.props["snapshot.mode"], r.props[prefix+"snapshot.schema"], r.props[prefix+"start.stream"] = "configuration_based", "true", "true"
	r.start()
	r.exec("INSERT INTO items VALUES (2, 'ink')")
	r.expect("c items id=2 name=ink")
	r.stop()
	r.history = nil
	r.exec("DELETE FROM items WHERE id = 2", "INSERT INTO items VALUES (2, 'ink')")
	r.launch()
	r.expectFailure("holds no definitions")
	r.props[prefix+"snapshot.on.schema.error"] = "true"
	r.start()
	r.expect("d items id=2 name=ink", "tombstone items id=2", "c items id=2 name=ink")
	r.stop()
	r.props[prefix+"snapshot.data"], r.props[prefix+"start.stream"] = "true", "false"
	r.launch()
	r.check(r.awaitEnd())
	r.expect("r items id=1 name=pen", "r items id=2 name=ink")
}

func requestedSourceBlocks(r *rig) {
	r.exec("CREATE TABLE keyless (a INT)", "INSERT INTO keyless VALUES (1)", "INSERT INTO items VALUES (1, 'pen')")
	r.props["snapshot.mode"] = "no_data"
	r.deliver = func(record *connect.Record) (string, error) {
		source := record.Value.Struct().Get("source").Struct()
		return fmt.Sprintf("%s %s %d %v %d", source.Get("table").Text(), source.Get("snapshot").Text(),
			source.Get("server_id").Int(), source.Get("gtid"), source.Get("ts_ms").Int()%1000), nil
	}
	r.startServing()
	r.call("POST", "snapshot", `{"data-collections":["shop.*"]}`, 200)
	r.call("POST", "snapshot", `{"data-collections":["shop.items"],"type":"blocking"}`, 200)
	r.expect("items incremental 0 null 0", "keyless incremental 0 null 0", "items true 0 null 0")
}
