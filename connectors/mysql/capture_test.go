//go:build servers

package mysql_test

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

var captureScenarios = []scenario{
	{"snapshot and then binlog", snapshotThenBinlog, anyServer},
	{"columns change", columnsChange, anyServer},
	{"row larger than a packet", rowLargerThanPacket, anyServer},
	{"partial JSON in a compressed transaction", partialJSONCompressed, isMySQL8},
	{"compressed events", compressedEvents, isMariaDB},
	{"tagged GTIDs", taggedGTIDs, func(s server) bool { return s.release >= 84 && s.gtids }},
	{"filtered GTID source", filteredSource, func(s server) bool { return s.gtids && !s.mariaDB }},
	{"heartbeat query", heartbeatQuery, anyServer},
}

func snapshotThenBinlog(h *harness) {
	h.Props["table.exclude.list"] = `shop\.un.*`
	h.Exec("CREATE TABLE unseen (id INT)", "INSERT INTO unseen VALUES (1)", "INSERT INTO items VALUES (1, 'pen'), (2, NULL)")
	h.Start()
	h.Exec("INSERT INTO items VALUES (3, 'ink')", "UPDATE items SET name = 'cap' WHERE id = 2",
		"UPDATE items SET id = 4 WHERE id = 1", "INSERT INTO unseen VALUES (2)", "DELETE FROM items WHERE id = 3")
	h.Expect("r items id=1 name=pen", "r items id=2 name=null", "c items id=3 name=ink", "u items id=2 name=cap",
		"d items id=1 name=pen", "tombstone items id=1", "c items id=4 name=pen", "d items id=3 name=ink", "tombstone items id=3")
	if snapshot, binlog := h.Metric("millrace_mysql_rows_total", "from", "snapshot"),
		h.Metric("millrace_mysql_rows_total", "from", "binlog"); snapshot != 2 || binlog != 4 {
		h.Errorf("counted %v snapshot rows and %v binlog rows", snapshot, binlog)
	}
	h.Exec("INSERT INTO unseen VALUES (3)", "FLUSH BINARY LOGS")
	h.Expect() // The offset moves without a record.
}

func columnsChange(h *harness) {
	h.Start()
	h.Exec("ALTER TABLE items ADD size TEXT FIRST", "INSERT INTO items VALUES ('s', 1, 'pen')",
		"ALTER TABLE items CHANGE size name2 TEXT, CHANGE name size TEXT", "INSERT INTO items VALUES ('ink', 2, 'm')")
	h.Expect("c items size=s id=1 name=pen", "c items name2=ink id=2 size=m")
	h.Stop()
	h.Exec("INSERT INTO items VALUES ('cap', 3, 'l')", "ALTER TABLE items DROP name2", "RENAME TABLE items TO goods",
		"INSERT INTO goods VALUES (4, 'xl')")
	h.Start()
	h.Expect("c items name2=cap id=3 size=l", "c goods id=4 size=xl")
}

func rowLargerThanPacket(h *harness) {
	const size = 1<<24 + 1000
	h.SetGlobal("max_allowed_packet", "64 << 20")
	h.Exec("CREATE TABLE big (body LONGTEXT)")
	h.Deliver = func(record *connect.Record) (string, error) {
		body := record.Value.Struct().Get("after").Struct().Get("body").Text()
		return fmt.Sprint(strings.Count(body, "x"), body[len(body)-1:]), nil
	}
	insert := fmt.Sprintf("INSERT INTO shop.big VALUES (CONCAT(REPEAT('x', %d), '!'))", size)
	h.db.Exec(h, insert)
	h.Start()
	h.db.Exec(h, insert)
	h.Expect(fmt.Sprint(size, "!"), fmt.Sprint(size, "!"))
}

func partialJSONCompressed(h *harness) {
	h.Exec("CREATE TABLE docs (id INT PRIMARY KEY, doc JSON)")
	h.Start()
	h.Exec("SET binlog_row_value_options = PARTIAL_JSON, binlog_transaction_compression = ON", "BEGIN",
		`INSERT INTO docs VALUES (1, JSON_OBJECT('a', 1, 'b', 2, 'pad', REPEAT('x', 5000)))`,
		"UPDATE docs SET doc = JSON_REMOVE(JSON_SET(doc, '$.a', 7, '$.pad', 'y'), '$.b')", "COMMIT")
	if lines := h.Drain(); len(lines) != 2 || lines[1] != `u docs id=1 doc={"a":7,"pad":"y"}` {
		h.Errorf("got %q", lines)
	}
}

func compressedEvents(h *harness) {
	h.SetGlobal("log_bin_compress", "ON")
	h.SetGlobal("log_bin_compress_min_len", "10")
	h.Start()
	h.Exec("ALTER TABLE items ADD size INT COMMENT 'long enough to be compressed'",
		"INSERT INTO items VALUES (1, 'a rather long name', 2)", "UPDATE items SET size = 3", "DELETE FROM items")
	h.Expect("c items id=1 name=a rather long name size=2", "u items id=1 name=a rather long name size=3",
		"d items id=1 name=a rather long name size=3", "tombstone items id=1")
}

func taggedGTIDs(h *harness) {
	h.Start()
	h.Exec("SET gtid_next = 'AUTOMATIC:repair'", "INSERT INTO items VALUES (1, 'pen')")
	h.Expect("c items id=1 name=pen")
	if gtids := h.LastOffset()["gtids"]; !strings.HasSuffix(gtids.(string), ":repair:1-1") {
		h.Errorf("the offset has %v, which lacks the tagged GTID", gtids)
	}
	h.Stop()
	h.Exec("INSERT INTO items VALUES (2, 'ink')", "SET gtid_next = AUTOMATIC", "INSERT INTO items VALUES (3, 'cap')")
	h.Start()
	h.Expect("c items id=2 name=ink", "c items id=3 name=cap")
}

func filteredSource(h *harness) {
	const other = "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee"
	h.Props["gtid.source.excludes"] = "aaaaaaaa-.*"
	h.Start()
	h.Exec("SET gtid_next = '"+other+":1'", "INSERT INTO items VALUES (1, 'foreign')",
		"SET gtid_next = AUTOMATIC", "INSERT INTO items VALUES (2, 'own')")
	h.Expect("c items id=2 name=own")
}

func heartbeatQuery(h *harness) {
	h.UseAccount("SELECT, INSERT, RELOAD, REPLICATION SLAVE, REPLICATION CLIENT ON *.*")
	h.Props["heartbeat.interval.ms"] = "3600000"
	h.Props["heartbeat.action.query"] = "INSERT INTO shop.items VALUES (1, 'beat')"
	h.Start()
	h.Await("the query's row", func() bool { return h.Metric("millrace_mysql_rows_total", "from", "binlog") > 0 })
	lines := h.Drain()
	if n := len(lines); n < 2 || !strings.HasPrefix(lines[0], "east ts_ms=") || lines[n-1] != "c items id=1 name=beat" {
		h.Errorf("got %q, and want heartbeats and then the row", lines)
	}
}
