//go:build servers

package mysql_test

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

var largeScenarios = []scenario{
	{"many rows from few bytes", manyRowsFromFewBytes, anyServer},
	{"large events of other tables", func(h *harness) { largeEventsBetween(h, "SET binlog_rows_query_log_events=ON") }, isMySQL8},
	{"large events of other tables, compressed", func(h *harness) { largeEventsBetween(h, "SET binlog_transaction_compression=ON") }, isMySQL8},
	{"large events of other tables on MariaDB", func(h *harness) { largeEventsBetween(h) }, isMariaDB},
	{"large events of other tables on MariaDB, compressed", func(h *harness) { h.SetGlobal("log_bin_compress", "ON"); largeEventsBetween(h) }, isMariaDB},
}

// largeEventsBetween has events of each size that the reader tells apart, for captured tables and others in one statement.
func largeEventsBetween(h *harness, settings ...string) {
	h.Exec("CREATE TABLE other (id INT PRIMARY KEY, body LONGBLOB)")
	h.Props["table.exclude.list"] = "shop.other"
	h.Exec("ALTER TABLE items MODIFY name LONGTEXT")
	h.Start()
	h.Exec(settings...)
	h.Exec("INSERT INTO other VALUES (1, REPEAT('o', 200000)), (2, REPEAT('o', 9000000))", "INSERT INTO items VALUES (1, REPEAT('x', 200000))",
		"UPDATE items, other SET name = CONCAT('y', name), body = CONCAT(body, '"+strings.Repeat("p", 200000)+"')", "INSERT INTO items VALUES (2, 'ink')")
	long := strings.Repeat("x", mysqltest.ShownLength)
	h.Expect("c items id=1 name="+long, "u items id=1 name=y"+long[1:], "c items id=2 name=ink")
}

func manyRowsFromFewBytes(h *harness) {
	const rows = 5000
	h.Start()
	h.Stop() // The next task finds all events waiting, and takes them into one batch.
	h.insertEach("items", rows, "$n, NULL")
	var want []string
	for id := range rows {
		want = append(want, fmt.Sprintf("c items id=%d name=null", id))
	}
	h.Start()
	h.Expect(want...)
	h.Stop()
	if h.MostRecords > rows/5 {
		h.Errorf("%d records were decoded at once", h.MostRecords)
	}
}
