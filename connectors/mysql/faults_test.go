//go:build servers

package mysql_test

import (
	"errors"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

var faultScenarios = []scenario{
	{"statement without rows", statementFormat, anyServer},
	{"changes that give no record", changesWithoutRecords, anyServer},
	{"columns changed outside the binlog", unloggedDDL, anyServer},
	{"incomplete row image", minimalImage, anyServer},
	{"hidden row id", hiddenRowID, func(s server) bool { return !s.mariaDB }},
	{"table with bad DDL set aside", badDDLSetAside, anyServer},
	{"table with bad rows set aside", badRowsSetAside, anyServer},
	{"table with undeliverable records set aside", undeliverableSetAside, anyServer},
}

func statementFormat(h *harness) {
	h.Props["table.exclude.list"] = "shop.unseen"
	h.Exec("CREATE TABLE unseen (id INT)")
	h.Start()
	h.Exec("INSERT INTO items VALUES (1, 'pen')", "SET binlog_format = STATEMENT", "INSERT INTO unseen VALUES (1)")
	h.Expect("c items id=1 name=pen")
	h.Exec("UPDATE items SET name = 'ink'", "SET binlog_format = ROW", "INSERT INTO items VALUES (2, 'cap')")
	h.ExpectFailure("shop.items", "binlog_format=ROW")
	h.Launch()
	h.ExpectFailure("shop.items")
	h.Props["event.processing.failure.handling.mode"] = "warn"
	h.Start()
	h.Expect("c items id=2 name=cap")
	h.ExpectWarning("skipped_event", "shop.items")
}

func changesWithoutRecords(h *harness) {
	h.Props["time.precision.mode"] = "connect"
	h.Props["event.converting.failure.handling.mode"] = "warn"
	h.Exec("CREATE TABLE parts (item INT, FOREIGN KEY (item) REFERENCES items (id) ON DELETE CASCADE)", "CREATE TABLE spans (t TIME)",
		"CREATE TABLE days (d INT) PARTITION BY LIST (d) (PARTITION p1 VALUES IN (1), PARTITION p2 VALUES IN (2))")
	h.Start()
	h.Exec("ALTER TABLE days DROP PARTITION p1", "TRUNCATE spans", "INSERT INTO spans VALUES ('-100:00:00')")
	h.Expect("c spans t=null")
	h.ExpectWarning("cascading_foreign_key", "shop.parts")
	h.ExpectWarning("partition_change", "shop.days")
	h.ExpectWarning("skipped_truncate", "shop.spans")
	h.ExpectWarning("failed_conversion", "shop.spans")
}

func unloggedDDL(h *harness) {
	h.Start()
	h.ExecUnlogged("ALTER TABLE items MODIFY name TEXT FIRST")
	h.Exec("INSERT INTO items VALUES ('pen', 1)")
	h.ExpectFailure("shop.items", "millrace.set.aside.bad.tables")
	h.Compare(h.Take(), nil)
}

// hiddenRowID does what Aliyun RDS does to a table with no key.
func hiddenRowID(h *harness) {
	h.Exec("CREATE TABLE notes (body TEXT)")
	h.Start()
	h.ExecUnlogged("ALTER TABLE notes ADD `__#alibaba_rds_row_id#__` BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY")
	h.Exec("INSERT INTO notes (body) VALUES ('pen')")
	h.Expect("c notes body=pen")
	if len(h.Query("SHOW GLOBAL VARIABLES WHERE Variable_name = 'binlog_row_metadata' AND Value = 'FULL'")) == 0 {
		h.ExpectLog("level=WARN", "shop.notes", "hidden row id") // Without the column's name, it is a guess.
	}
}

func minimalImage(h *harness) {
	h.Exec("ALTER TABLE items ADD size INT", "INSERT INTO items VALUES (1, 'pen', 1)")
	h.Start()
	h.Exec("SET binlog_row_image = MINIMAL", "UPDATE items SET name = 'ink'")
	h.ExpectFailure("shop.items", "binlog_row_image")
}

func (h *harness) expectItemsSetAside(texts ...string) {
	h.Helper()
	const table = "shop.items"
	h.Call("GET", "set-aside", "", 200, append(texts, `"table":"`+table+`"`, `"first_missed":{"file":"binlog.`)...)
	if h.Metric("millrace_mysql_table_set_aside", "table", table) != 1 {
		h.Errorf("no metric shows %s", table)
	}
	h.ExpectLog("level=ERROR", "table="+table, "first_missed=binlog.")
}

func badDDLSetAside(h *harness) {
	h.Exec("CREATE TABLE good (id INT)")
	h.Start()
	h.ExecUnlogged("ALTER TABLE items ADD size INT")
	h.Exec("ALTER TABLE items CHANGE size weight INT", "INSERT INTO items VALUES (1, 'pen', 1)", "INSERT INTO good VALUES (1)")
	h.ExpectFailure("shop.items", "DDL cannot be followed", "millrace.set.aside.bad.tables")
	h.Props["millrace.set.aside.bad.tables"] = "true"
	for id := 1; id <= 2; id++ {
		h.Start()
		h.Expect(fmt.Sprint("c good id=", id))
		h.expectItemsSetAside("DDL cannot be followed")
		h.Stop()
		h.Exec(fmt.Sprintf("INSERT INTO good VALUES (%d)", id+1), "DELETE FROM items")
	}
}

func badRowsSetAside(h *harness) {
	h.Props["millrace.set.aside.bad.tables"] = "true"
	h.Exec("CREATE TABLE good (id INT)")
	h.Start()
	h.Stop()
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.ExecUnlogged("ALTER TABLE items ADD size INT")
	h.Exec("INSERT INTO items VALUES (2, 'ink', 1)", "INSERT INTO good VALUES (1)")
	h.Start()
	h.Expect("c items id=1 name=pen", "c good id=1")
	h.expectItemsSetAside("columns")
	h.Stop()

	h.Metrics = &mysqltest.Metrics{}
	h.ExecUnlogged("ALTER TABLE items DROP size")
	h.Exec("INSERT INTO items VALUES (3, 'cap')", "INSERT INTO good VALUES (2)")
	h.Start()
	h.Expect("c good id=2")
	h.expectItemsSetAside("columns")
	h.Stop()

	h.Store(h.LastOffset(), connect.SourceOffset{"millrace_set_aside": nil})
	h.Exec("INSERT INTO items VALUES (4, 'nib')")
	h.Start()
	h.Expect("c items id=4 name=nib")
}

func undeliverableSetAside(h *harness) {
	h.Exec("CREATE TABLE good (id INT)", "INSERT INTO items VALUES (1, 'pen')")
	h.Start()
	h.Drain()
	h.Stop()
	h.Exec("DELETE FROM items", "INSERT INTO good VALUES (1)")
	h.Deliver = func(record *connect.Record) (string, error) {
		if strings.HasSuffix(record.Topic, "items") {
			return "", errors.New("the key is too large")
		}
		return mysqltest.Describe(record), nil
	}
	h.Launch()
	h.ExpectFailure("the key is too large")

	h.Props["millrace.set.aside.bad.tables"] = "true"
	before := h.LastOffset()
	h.Start()
	h.Expect("c good id=1")
	h.expectItemsSetAside("the key is too large")
	h.Stop()
	for _, c := range h.Commits {
		if c.Lines == len(h.AllLines()) && c.Offset["millrace_set_aside"] == nil {
			h.Errorf("the offset %v has moved on from %v and does not note the loss", c.Offset, before)
		}
	}
}
