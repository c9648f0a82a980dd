//go:build servers

package mysql_test

import (
	"fmt"
	"strings"
)

var largeScenarios = []scenario{
	{"many rows from few bytes", manyRowsFromFewBytes, anyServer},
	{"large events of other tables", func(r *rig) { largeEventsBetween(r, "SET binlog_rows_query_log_events=ON") }, isMySQL8},
	{"large events of other tables, compressed", func(r *rig) { largeEventsBetween(r, "SET binlog_transaction_compression=ON") }, isMySQL8},
	{"large events of other tables on MariaDB", func(r *rig) { largeEventsBetween(r) }, isMariaDB},
	{"large events of other tables on MariaDB, compressed", func(r *rig) { r.setGlobal("log_bin_compress", "ON"); largeEventsBetween(r) }, isMariaDB},
}

// largeEventsBetween has events of each size that the reader tells apart, for captured tables and others in one statement.
func largeEventsBetween(r *rig, settings ...string) {
	r.exec("CREATE TABLE other (id INT PRIMARY KEY, body LONGBLOB)")
	r.props["table.exclude.list"] = "shop.other"
	r.exec("ALTER TABLE items MODIFY name LONGTEXT")
	r.start()
	r.exec(settings...)
	r.exec("INSERT INTO other VALUES (1, REPEAT('o', 200000)), (2, REPEAT('o', 9000000))", "INSERT INTO items VALUES (1, REPEAT('x', 200000))",
		"UPDATE items, other SET name = CONCAT('y', name), body = CONCAT(body, '"+strings.Repeat("p", 200000)+"')", "INSERT INTO items VALUES (2, 'ink')")
	long := strings.Repeat("x", shownLength)
	r.expect("c items id=1 name="+long, "u items id=1 name=y"+long[1:], "c items id=2 name=ink")
}

func manyRowsFromFewBytes(r *rig) {
	const rows = 5000
	r.start()
	r.stop() // The next task finds all events waiting, and takes them into one batch.
	r.insertEach("items", rows, "$n, NULL")
	var want []string
	for id := range rows {
		want = append(want, fmt.Sprintf("c items id=%d name=null", id))
	}
	r.start()
	r.expect(want...)
	r.stop()
	if r.mostRecords > rows/5 {
		r.Errorf("%d records were decoded at once", r.mostRecords)
	}
}
