//go:build servers

package mysql_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

var faultScenarios = []scenario{
	{"statement without rows", statementFormat, anyServer},
	{"changes that give no record", unrecordedChanges, anyServer},
	{"columns changed outside the binlog", unloggedDDL, anyServer},
	{"incomplete row image", minimalImage, anyServer},
	{"hidden row id", hiddenRowID, func(s server) bool { return !s.mariaDB }},
	{"table with bad DDL set aside", badDDLSetAside, anyServer},
	{"table with bad rows set aside", badRowsSetAside, anyServer},
	{"table with undeliverable records set aside", undeliverableSetAside, anyServer},
}

func statementFormat(r *rig) {
	r.props["table.exclude.list"] = "shop.unseen"
	r.exec("CREATE TABLE unseen (id INT)")
	r.start()
	r.exec("INSERT INTO items VALUES (1, 'pen')", "SET binlog_format = STATEMENT", "INSERT INTO unseen VALUES (1)")
	r.expect("c items id=1 name=pen")
	r.exec("UPDATE items SET name = 'ink'", "SET binlog_format = ROW", "INSERT INTO items VALUES (2, 'cap')")
	r.expectFailure("shop.items", "binlog_format=ROW")
	r.launch()
	r.expectFailure("shop.items")
	r.props["event.processing.failure.handling.mode"] = "warn"
	r.start()
	r.expect("c items id=2 name=cap")
	r.expectWarning("skipped_event", "shop.items")
}

func unrecordedChanges(r *rig) {
	r.props["time.precision.mode"], r.props["event.converting.failure.handling.mode"] = "connect", "warn"
	r.exec("CREATE TABLE parts (item INT, FOREIGN KEY (item) REFERENCES items (id) ON DELETE CASCADE)", "CREATE TABLE spans (t TIME)",
		"CREATE TABLE days (d INT) PARTITION BY LIST (d) (PARTITION p1 VALUES IN (1), PARTITION p2 VALUES IN (2))")
	r.start()
	r.exec("ALTER TABLE days DROP PARTITION p1", "TRUNCATE spans", "INSERT INTO spans VALUES ('-100:00:00')")
	r.expect("c spans t=null")
	r.expectWarning("cascading_foreign_key", "shop.parts")
	r.expectWarning("partition_change", "shop.days")
	r.expectWarning("skipped_truncate", "shop.spans")
	r.expectWarning("failed_conversion", "shop.spans")
}

func (r *rig) alterUnlogged(statement string) {
	r.exec("SET sql_log_bin = 0", statement, "SET sql_log_bin = 1")
}

func unloggedDDL(r *rig) {
	r.start()
	r.alterUnlogged("ALTER TABLE items MODIFY name TEXT FIRST")
	r.exec("INSERT INTO items VALUES ('pen', 1)")
	r.expectFailure("shop.items", "millrace.set.aside.bad.tables")
	r.compare(r.take(), nil)
}

// hiddenRowID does what Aliyun RDS does to a table with no key.
func hiddenRowID(r *rig) {
	r.exec("CREATE TABLE notes (body TEXT)")
	r.start()
	r.alterUnlogged("ALTER TABLE notes ADD `__#alibaba_rds_row_id#__` BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY")
	r.exec("INSERT INTO notes (body) VALUES ('pen')")
	r.expect("c notes body=pen")
	if len(r.db.Query(r, "SHOW GLOBAL VARIABLES WHERE Variable_name = 'binlog_row_metadata' AND Value = 'FULL'")) == 0 {
		r.expectLog("level=WARN", "shop.notes", "hidden row id") // Without the column's name, it is a guess.
	}
}

func minimalImage(r *rig) {
	r.exec("ALTER TABLE items ADD size INT", "INSERT INTO items VALUES (1, 'pen', 1)")
	r.start()
	r.exec("SET binlog_row_image = MINIMAL", "UPDATE items SET name = 'ink'")
	r.expectFailure("shop.items", "binlog_row_image")
}

func (r *rig) expectItemsSetAside(texts ...string) {
	r.Helper()
	const table = "shop.items"
	reply := httptest.NewRecorder()
	r.routes["set-aside"].ServeHTTP(reply, httptest.NewRequestWithContext(r.Context(), http.MethodGet, "/", nil))
	for _, text := range append(texts, `"table":"`+table+`"`, `"first_missed":{"file":"binlog.`) {
		if !strings.Contains(reply.Body.String(), text) {
			r.Errorf("the route gives %s, which lacks %s", reply.Body, text)
		}
	}
	if r.metric("millrace_mysql_table_set_aside", "table", table) != 1 {
		r.Errorf("no metric shows %s", table)
	}
	r.expectLog("level=ERROR", "table="+table, "first_missed=binlog.")
}

func badDDLSetAside(r *rig) {
	r.exec("CREATE TABLE good (id INT)")
	r.start()
	r.alterUnlogged("ALTER TABLE items ADD size INT")
	r.exec("ALTER TABLE items CHANGE size weight INT", "INSERT INTO items VALUES (1, 'pen', 1)", "INSERT INTO good VALUES (1)")
	r.expectFailure("shop.items", "DDL cannot be followed", "millrace.set.aside.bad.tables")
	r.props["millrace.set.aside.bad.tables"] = "true"
	for id := 1; id <= 2; id++ {
		r.start()
		r.expect(fmt.Sprint("c good id=", id))
		r.expectItemsSetAside("DDL cannot be followed")
		r.stop()
		r.exec(fmt.Sprintf("INSERT INTO good VALUES (%d)", id+1), "DELETE FROM items")
	}
}

func badRowsSetAside(r *rig) {
	r.props["millrace.set.aside.bad.tables"] = "true"
	r.exec("CREATE TABLE good (id INT)")
	r.start()
	r.stop()
	r.exec("INSERT INTO items VALUES (1, 'pen')")
	r.alterUnlogged("ALTER TABLE items ADD size INT")
	r.exec("INSERT INTO items VALUES (2, 'ink', 1)", "INSERT INTO good VALUES (1)")
	r.start()
	r.expect("c items id=1 name=pen", "c good id=1")
	r.expectItemsSetAside("columns")
	r.stop()

	clear(r.series)
	r.alterUnlogged("ALTER TABLE items DROP size")
	r.exec("INSERT INTO items VALUES (3, 'cap')", "INSERT INTO good VALUES (2)")
	r.start()
	r.expect("c good id=2")
	r.expectItemsSetAside("columns")
	r.stop()

	r.store(r.offset(), connect.SourceOffset{"millrace_set_aside": nil})
	r.exec("INSERT INTO items VALUES (4, 'nib')")
	r.start()
	r.expect("c items id=4 name=nib")
}

func undeliverableSetAside(r *rig) {
	r.exec("CREATE TABLE good (id INT)", "INSERT INTO items VALUES (1, 'pen')")
	r.start()
	r.drain()
	r.stop()
	r.exec("DELETE FROM items", "INSERT INTO good VALUES (1)")
	r.deliver = func(record *connect.Record) (string, error) {
		if strings.HasSuffix(record.Topic, "items") {
			return "", errors.New("the key is too large")
		}
		return describe(record), nil
	}
	r.launch()
	r.expectFailure("the key is too large")

	r.props["millrace.set.aside.bad.tables"] = "true"
	before := r.offset()
	r.start()
	r.expect("c good id=1")
	r.expectItemsSetAside("the key is too large")
	r.stop()
	for _, c := range r.commits {
		if c.lines == len(r.lines) && c.offset["millrace_set_aside"] == nil {
			r.Errorf("the offset %v has moved on from %v and does not note the loss", c.offset, before)
		}
	}
}
