package stream_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

func TestChanges(t *testing.T) {
	mysqltest.Run(t, mysqltest.MySQL, mysqltest.Scenarios{
		"each operation":                              eachOperation,
		"skipped operations":                          skippedOperations,
		"DDL between rows":                            ddlBetweenRows,
		"truncate":                                    truncate,
		"compressed transaction":                      compressedTransaction,
		"transaction metadata":                        transactionMetadata,
		"source block":                                sourceBlock,
		"excluded GTID source":                        excludedSource,
		"statement without rows":                      statementWithoutRows,
		"large event of a table that is not captured": largeUncapturedEvent,
	})
}

func TestProgress(t *testing.T) {
	mysqltest.Run(t, mysqltest.MySQL, mysqltest.Scenarios{
		"offset without records": offsetWithoutRecords,
		"heartbeat":              heartbeat,
		"watermark":              watermark,
		"lost connection":        lostConnection,
	})
}

func eachOperation(h *mysqltest.Replay) {
	h.Start()
	h.Exec("INSERT INTO items VALUES (1, 'pen'), (2, NULL)", "UPDATE items SET name = 'ink' WHERE id = 2", "DELETE FROM items WHERE id = 1")
	h.Expect("c items id=1 name=pen", "c items id=2 name=null", "u items id=2 name=ink", "d items id=1 name=pen", "tombstone items id=1")
	h.Exec("UPDATE items SET id = 7")
	h.Expect("d items id=2 name=ink", "tombstone items id=2", "c items id=7 name=ink")
	if rows := h.Metric("millrace_mysql_rows_total", "from", "binlog"); rows != 5 {
		h.Errorf("counted %v rows of 5", rows)
	}
}

func skippedOperations(h *mysqltest.Replay) {
	h.Props["skipped.operations"] = "c,d"
	h.Start()
	h.Exec("INSERT INTO items VALUES (1, 'pen'), (2, 'ink')", "DELETE FROM items WHERE id = 1", "UPDATE items SET name = 'cap'")
	h.Expect("u items id=2 name=cap")
}

func ddlBetweenRows(h *mysqltest.Replay) {
	h.Start()
	h.Exec("ALTER TABLE items ADD size INT AFTER id", "INSERT INTO items VALUES (1, 10, 'pen')",
		"ALTER TABLE items RENAME COLUMN size TO weight", "INSERT INTO items VALUES (2, 20, 'ink')",
		"CREATE TABLE heavy AS SELECT weight FROM items WHERE weight > 10",
		"RENAME TABLE items TO goods", "DELETE FROM goods WHERE id = 1")
	h.Expect("c items id=1 size=10 name=pen", "c items id=2 weight=20 name=ink", "c heavy weight=20",
		"d goods id=1 weight=10 name=pen", "tombstone goods id=1")
}

func truncate(h *mysqltest.Replay) {
	h.Start()
	h.Exec("TRUNCATE items", "INSERT INTO items VALUES (1, 'pen')")
	h.Expect("c items id=1 name=pen")
	h.ExpectWarning("skipped_truncate", "shop.items")
	h.Props["skipped.operations"] = "none"
	h.Restart()
	h.Exec("TRUNCATE items")
	h.Expect("t items")
}

func compressedTransaction(h *mysqltest.Replay) {
	h.Exec("CREATE TABLE docs (id INT PRIMARY KEY, doc JSON)")
	h.Start()
	h.Exec("SET binlog_transaction_compression = ON, binlog_row_value_options = PARTIAL_JSON", "BEGIN",
		"INSERT INTO items VALUES (1, REPEAT('x', 5000))", `INSERT INTO docs VALUES (1, '{"kept": "as it was all along", "n": 1}')`,
		"UPDATE docs SET doc = JSON_SET(doc, '$.n', 2)", "COMMIT")
	h.Expect("c items id=1 name="+long, `c docs id=1 doc={"n":1,"kept":"as it was all along"}`, `u docs id=1 doc={"n":2,"kept":"as it was all along"}`)
	if events := h.Query("SHOW BINLOG EVENTS"); !slices.ContainsFunc(events, func(e []string) bool { return e[2] == "Transaction_payload" }) {
		h.Error("the server did not compress the transaction")
	}
}

func transactionMetadata(h *mysqltest.Replay) {
	const gtid = "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee:1"
	h.Props["provide.transaction.metadata"] = "true"
	h.Deliver = func(r *connect.Record) (string, error) {
		if r.Topic != "east.transaction" {
			return mysqltest.Describe(r), nil
		}
		marker := r.Value.Struct()
		return fmt.Sprint(marker.Get("status").Text(), " ", marker.Get("id").Text(), " ", marker.Get("event_count")), nil
	}
	h.Exec("CREATE TABLE notes (n INT)")
	h.Start()
	h.Exec("SET gtid_next = '"+gtid+"'", "BEGIN", "INSERT INTO items VALUES (1, 'pen')", "INSERT INTO notes VALUES (5)", "UPDATE items SET name = 'ink'", "COMMIT")
	h.Expect("BEGIN "+gtid+" null",
		"c items id=1 name=pen id="+gtid+" total_order=1 data_collection_order=1",
		"c notes n=5 id="+gtid+" total_order=2 data_collection_order=1",
		"u items id=1 name=ink id="+gtid+" total_order=3 data_collection_order=2",
		"END "+gtid+" INT64(3)")
}

// sourceBlock takes the expected position and GTID from the server's own list of its events.
func sourceBlock(h *mysqltest.Replay) {
	const insert = "INSERT INTO items VALUES (1, 'pen'), (2, 'ink')"
	h.Props["include.query"] = "true"
	h.Deliver = func(r *connect.Record) (string, error) {
		source := r.Value.Struct().Get("source").Struct()
		return fmt.Sprintf("%s:%d row %d of '%s' by %s", source.Get("file").Text(), source.Get("pos").Int(),
			source.Get("row").Int(), source.Get("gtid").Text(), source.Get("query").Text()), nil
	}
	h.Start()
	h.Exec("FLUSH BINARY LOGS", "SET binlog_rows_query_log_events = ON", insert)
	var pos, gtid string
	for _, event := range h.Query("SHOW BINLOG EVENTS IN 'binlog.000002'") {
		switch event[2] {
		case "Gtid":
			_, gtid, _ = strings.Cut(event[5], "= ")
		case "Write_rows":
			pos = event[1]
		}
	}
	h.Expect("binlog.000002:"+pos+" row 0 of "+gtid+" by "+insert, "binlog.000002:"+pos+" row 1 of "+gtid+" by "+insert)
}

func excludedSource(h *mysqltest.Replay) {
	h.Props["gtid.source.excludes"] = "bbbbbbbb-.*"
	h.Start()
	h.Exec("SET gtid_next = 'bbbbbbbb-bbbb-bbbb-bbbb-bbbbbbbbbbbb:1'", "INSERT INTO items VALUES (1, 'excluded')",
		"SET gtid_next = 'cccccccc-cccc-cccc-cccc-cccccccccccc:1'", "INSERT INTO items VALUES (2, 'included')")
	h.Expect("c items id=2 name=included")
}

func statementWithoutRows(h *mysqltest.Replay) {
	h.Props["table.include.list"] = "shop.items"
	h.Start()
	h.Exec("SET binlog_format = STATEMENT", "CREATE TABLE other (n INT)", "INSERT INTO other VALUES (1)", "INSERT INTO items VALUES (1, 'lost')",
		"SET binlog_format = ROW", "INSERT INTO items VALUES (2, 'ink')")
	h.ExpectFailure("cannot capture shop.items", "binlog_format=ROW")
	h.Props["event.processing.failure.handling.mode"] = "warn"
	h.Start()
	h.Expect("c items id=2 name=ink")
	h.ExpectWarning("skipped_event", "shop.items")
}

func largeUncapturedEvent(h *mysqltest.Replay) {
	h.Props["table.include.list"] = "shop.items"
	h.Start()
	h.Exec("CREATE TABLE other (body LONGTEXT)", "BEGIN", "INSERT INTO other VALUES (REPEAT('o', 200000))", "INSERT INTO items VALUES (1, 'pen')", "COMMIT")
	h.Expect("c items id=1 name=pen")
}

func offsetWithoutRecords(h *mysqltest.Replay) {
	h.Props["table.include.list"] = "shop.items"
	h.Start()
	h.Exec("CREATE TABLE other (n INT)", "INSERT INTO other VALUES (1)", "FLUSH BINARY LOGS")
	h.Expect()
	offset, head, gtids := h.LastOffset(), h.Head(), h.Query("SELECT @@GLOBAL.gtid_executed")[0][0]
	if offset["file"] != "binlog.000002" || offset["pos"] != head["pos"] || offset["gtids"] != gtids {
		h.Errorf("the offset is %v, and the server at %v with %s", offset, head, gtids)
	}
}

func heartbeat(h *mysqltest.Replay) {
	h.Props["heartbeat.interval.ms"] = "1"
	h.Props["heartbeat.action.query"] = "DELETE FROM shop.items"
	h.Deliver = func(r *connect.Record) (string, error) { return r.Topic + mysqltest.DescribeFields(r.Key), nil }
	h.Start()
	h.Await("a heartbeat after that of the snapshot", func() bool { return len(h.AllLines()) >= 2 })
	h.Compare(h.Take()[:2], slices.Repeat([]string{"__debezium-heartbeat.east serverName=east"}, 2))
	h.ExpectLog("heartbeat.action.query failed", "DELETE command denied")
}

// watermark wants the watermark to stop at the time of a prepared transaction, whose rows have yet to come.
func watermark(h *mysqltest.Replay) {
	watermark := func() int64 {
		millis, _ := h.LastOffset()["millrace_watermark"].(int64)
		return millis
	}
	h.Props["millrace.source.watermark"] = "true"
	h.Deliver = func(r *connect.Record) (string, error) {
		if dated := r.Value.Struct().Get("source").Struct().Get("ts_ms").Int(); dated != watermark() {
			return "", fmt.Errorf("the record is dated %d, and the watermark before it is %d", dated, watermark())
		}
		return mysqltest.Describe(r), nil
	}
	h.Start()
	h.Await("a watermark", func() bool { return watermark() > 0 })
	first := watermark()
	h.Exec(prepared("x", "INSERT INTO items VALUES (1, 'pen')")...)
	h.Await("the watermark to move", func() bool { return watermark() > first })
	h.Exec("XA COMMIT 'x'")
	h.Expect("c items id=1 name=pen")
	if late := h.Metric("millrace_mysql_warnings_total", "kind", "late_change", "table", "shop.items"); late > 0 {
		h.Error("the watermark passed the prepared transaction")
	}
}

func lostConnection(h *mysqltest.Replay) {
	h.Start()
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.Expect("c items id=1 name=pen")
	h.Disconnect()
	h.ExpectRetry("lost the connection to MySQL")
	h.Exec("INSERT INTO items VALUES (2, 'ink')")
	h.Start()
	h.Expect("c items id=2 name=ink")
}
