package capture_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

func TestFaults(t *testing.T) {
	mysqltest.Run(t, mysqltest.MySQL, mysqltest.Scenarios{
		"rows that do not fit the definition": rowsThatDoNotFit,
		"DDL that cannot be followed":         ddlThatCannotBeFollowed,
		"record that cannot be delivered":     undeliverableRecord,
		"two tables with one topic":           twoTablesWithOneTopic,
		"definition too large for Kafka":      oversizedDefinition,
		"changes that give no record":         changesWithoutRecords,
	})
}

func TestDefinitions(t *testing.T) {
	mysqltest.Run(t, mysqltest.MySQL, mysqltest.Scenarios{
		"schema change records":        schemaChangeRecords,
		"copy of an unknown table":     copyOfUnknownTable,
		"table in an unknown database": tableInUnknownDatabase,
		"backslash in a label":         backslashInLabel,
		"hidden row id":                hiddenRowID,
		"offset moved past DDL":        offsetMovedPastDDL,
	})
}

func TestOutput(t *testing.T) {
	mysqltest.Run(t, mysqltest.MySQL, mysqltest.Scenarios{
		"notifications":                notifications,
		"order after a reset":          orderAfterReset,
		"restart within a transaction": restartWithinTransaction,
		"long table list":              longTableList,
	})
}

func rowsThatDoNotFit(h *mysqltest.Replay) {
	h.Exec("CREATE TABLE good (n INT)")
	h.Start()
	h.ExecUnlogged("ALTER TABLE items ADD size INT FIRST")
	h.Exec("INSERT INTO items VALUES (10, 1, 'pen')", "INSERT INTO good VALUES (1)")
	h.ExpectFailure("cannot capture shop.items at binlog.000001:", "millrace.set.aside.bad.tables=true")
	h.Props["millrace.set.aside.bad.tables"] = "true"
	h.Start()
	h.Expect("c good n=1")
	h.Restart()
	h.ExecUnlogged("ALTER TABLE items DROP size")
	h.Exec("INSERT INTO items VALUES (2, 'fits again')", "INSERT INTO good VALUES (2)")
	h.Expect("c good n=2") // The table has missed a change, so it stays set aside.
	h.Call("GET", "set-aside", "", 200, `"table":"shop.items"`)
}

func ddlThatCannotBeFollowed(h *mysqltest.Replay) {
	h.Start()
	h.ExecUnlogged("ALTER TABLE items ADD size INT")
	h.Exec("ALTER TABLE items RENAME COLUMN size TO weight")
	h.ExpectFailure("cannot capture shop.items", "DDL cannot be followed")
}

func undeliverableRecord(h *mysqltest.Replay) {
	h.Props["millrace.set.aside.bad.tables"] = "true"
	h.Deliver = func(r *connect.Record) (string, error) {
		if r.Topic == "east.shop.items" {
			return "", errors.New("the record is too large")
		}
		return mysqltest.Describe(r), nil
	}
	h.Start()
	h.Exec("CREATE TABLE good (n INT)", "INSERT INTO items VALUES (1, 'pen')", "DELETE FROM items", "INSERT INTO good VALUES (1)")
	h.Expect("c good n=1")
	if noted := fmt.Sprint(h.LastOffset()["millrace_set_aside"]); !strings.Contains(noted, "the record is too large") {
		h.Errorf("the offset notes %s", noted)
	}
}

func twoTablesWithOneTopic(h *mysqltest.Replay) {
	h.Start()
	h.Exec("CREATE TABLE a_b (n INT)", "CREATE TABLE `a b` (n INT)", "INSERT INTO a_b VALUES (1)", "INSERT INTO `a b` VALUES (2)")
	h.ExpectFailure("shop.a_b and shop.a b would share the topic east.shop.a_b")
	h.Compare(h.Take(), []string{"c a_b n=1"})
}

func oversizedDefinition(h *mysqltest.Replay) {
	const limit = "schema.history.internal.producer.max.request.size"
	h.Props[limit] = "30000"
	h.Start()
	h.Exec("CREATE TABLE large (n INT /* "+strings.Repeat("x", 40000)+" */)", "INSERT INTO large VALUES (1)")
	h.ExpectFailure("cannot capture shop.large", limit)
	delete(h.Props, limit)
	h.Start()
	h.Expect("c large n=1")
}

func changesWithoutRecords(h *mysqltest.Replay) {
	h.Props["event.converting.failure.handling.mode"] = "warn"
	h.Start()
	h.Exec("CREATE TABLE parts (item INT, FOREIGN KEY (item) REFERENCES items (id) ON DELETE CASCADE)",
		"CREATE TABLE days (day DATE) PARTITION BY HASH (YEAR(day)) PARTITIONS 2", "ALTER TABLE days TRUNCATE PARTITION p0",
		"SET sql_mode = 'ALLOW_INVALID_DATES'", "INSERT INTO days VALUES ('2001-02-31')")
	if lines := h.Drain(); len(lines) != 1 {
		h.Errorf("got %q, and want the row with the invalid date", lines)
	}
	h.ExpectWarning("cascading_foreign_key", "shop.parts")
	h.ExpectWarning("partition_change", "shop.days")
	h.ExpectWarning("failed_conversion", "shop.days")
}

func storeOnlyCaptured(h *mysqltest.Replay, tables string) {
	h.Props["table.include.list"] = tables
	h.Props["schema.history.internal.store.only.captured.tables.ddl"] = "true"
}

func schemaChangeRecords(h *mysqltest.Replay) {
	storeOnlyCaptured(h, "shop.items")
	h.Props["include.schema.changes"] = "true"
	h.Deliver = func(r *connect.Record) (string, error) {
		value := r.Value.Struct()
		return r.Topic + " " + value.Get("source").Struct().Get("table").String() + " " + value.Get("ddl").Text(), nil
	}
	h.Start()
	h.Drain()
	h.Exec("CREATE TABLE other (n INT)", "ALTER TABLE items ADD size INT")
	h.Expect(`east STRING("items") ALTER TABLE items ADD size INT`)
}

func copyOfUnknownTable(h *mysqltest.Replay) {
	storeOnlyCaptured(h, `shop\.copy.*`)
	h.Exec("CREATE TABLE model (a INT, b INT)")
	h.Start()
	h.Exec("CREATE TABLE copy LIKE model", "INSERT INTO copy VALUES (1, 2)")
	h.Expect("c copy a=1 b=2")
	h.Stop()
	// Neither table is on the server as it was when the row was written, so its columns cannot be known.
	h.Exec("CREATE TABLE copy2 LIKE model", "INSERT INTO copy2 VALUES (1, 2)", "DROP TABLE model", "ALTER TABLE copy2 MODIFY b INT FIRST")
	h.Launch()
	h.ExpectFailure("cannot capture shop.copy2")
}

func tableInUnknownDatabase(h *mysqltest.Replay) {
	h.Props["schema.history.internal.store.only.captured.databases.ddl"] = "true"
	h.Exec("CREATE DATABASE later CHARSET latin1")
	h.Cleanup(func() { h.Exec("DROP DATABASE later") })
	h.Start()
	h.Props["database.include.list"] = "shop,later"
	h.Stop()
	h.StartServing()
	h.Exec("CREATE TABLE later.names (name TEXT)", "INSERT INTO later.names VALUES ('Müller')")
	h.Expect("c names name=Müller")
}

// backslashInLabel has the server write the CREATE TABLE itself, with escapes that the session's mode does not have.
func backslashInLabel(h *mysqltest.Replay) {
	h.Start()
	h.Exec("SET sql_mode = 'NO_BACKSLASH_ESCAPES'", `CREATE TEMPORARY TABLE model (e ENUM('a\b'))`, "CREATE TABLE copy LIKE model", "INSERT INTO copy VALUES (1)")
	h.Expect(`c copy e=a\b`)
}

// hiddenRowID tells the column that Aliyun RDS adds to a table without a key from one that a user added outside the binlog.
func hiddenRowID(h *mysqltest.Replay) {
	h.Exec("CREATE TABLE cloud (n INT)", "CREATE TABLE altered (n INT)")
	h.Start()
	h.ExecUnlogged("ALTER TABLE cloud ADD `__#alibaba_rds_row_id#__` BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY", "ALTER TABLE altered ADD extra BIGINT NOT NULL")
	h.Exec("INSERT INTO cloud (n) VALUES (7)")
	h.Expect("c cloud n=7")
	h.Exec("INSERT INTO altered VALUES (1, 2)")
	h.ExpectFailure("cannot capture shop.altered", "the server has 2 columns, and 1 are tracked")
}

// offsetMovedPastDDL skips a change of type, which leaves the names of the columns as they were.
func offsetMovedPastDDL(h *mysqltest.Replay) {
	h.Exec("CREATE TABLE t (n TINYINT)")
	h.Start()
	h.Stop()
	h.Exec("ALTER TABLE t MODIFY n TINYINT UNSIGNED")
	h.Store(h.Head(), nil)
	h.Exec("INSERT INTO t VALUES (200)")
	h.Start()
	h.Expect("c t n=200")
}

func notifications(h *mysqltest.Replay) {
	h.Props["notification.enabled.channels"] = "sink"
	h.Props["notification.sink.topic.name"] = "steps"
	h.Deliver = func(r *connect.Record) (string, error) {
		if r.Topic != "steps" {
			return mysqltest.Describe(r), nil
		}
		return r.Value.Struct().Get("aggregate_type").Text() + " " + r.Value.Struct().Get("type").Text(), nil
	}
	h.StartServing()
	h.Call("POST", "snapshot", `{"data-collections":["shop.items"]}`, 200)
	h.Drain()
	h.Compare(h.AllLines(), []string{
		"Initial Snapshot STARTED", "Initial Snapshot DATA_COLLECTIONS_RESOLVED", "Initial Snapshot IN_PROGRESS",
		"Initial Snapshot TABLE_SCAN_COMPLETED", "Initial Snapshot COMPLETED",
		"Incremental Snapshot STARTED", "Incremental Snapshot DATA_COLLECTIONS_RESOLVED",
		"Incremental Snapshot TABLE_SCAN_COMPLETED", "Incremental Snapshot COMPLETED",
	})
}

// orderAfterReset wants source.order to rise across a restart, and across a reset that lowers the binlog's positions.
func orderAfterReset(h *mysqltest.Replay) {
	h.Props["millrace.source.order"] = "true"
	h.Props["snapshot.mode"] = "when_needed"
	var latest string
	h.Deliver = func(r *connect.Record) (string, error) {
		order := strings.Clone(r.Value.Struct().Get("source").Struct().Get("order").Text())
		if order <= latest {
			return "", fmt.Errorf("the order %s follows %s", order, latest)
		}
		latest = order
		return mysqltest.Describe(r), nil
	}
	h.Exec("FLUSH BINARY LOGS", "INSERT INTO items VALUES (1, 'first')")
	h.Start()
	h.Restart()
	h.Exec("UPDATE items SET name = 'second'")
	h.Expect("r items id=1 name=first", "u items id=1 name=second")
	h.Stop()
	h.Exec("RESET BINARY LOGS AND GTIDS", "UPDATE items SET name = 'third'")
	h.Start()
	h.Expect("r items id=1 name=third")
}

// restartWithinTransaction wants the counts of transaction metadata to go on where they stopped.
func restartWithinTransaction(h *mysqltest.Replay) {
	h.Props["provide.transaction.metadata"] = "true"
	h.Props["column.exclude.list"] = "shop.items.name"
	h.Start()
	h.Exec("BEGIN", "INSERT INTO items VALUES (1, REPEAT('x', 65535))", "INSERT INTO items VALUES (2, REPEAT('x', 65535))", "INSERT INTO items VALUES (3, '')", "COMMIT")
	if lines := h.Drain(); len(lines) != 5 || !strings.HasSuffix(lines[3], "total_order=3 data_collection_order=3") {
		h.Fatalf("got %q, and want three rows between BEGIN and END", lines)
	}
	if !slices.ContainsFunc(h.ExpectExactResumes(), func(offset connect.SourceOffset) bool { return offset["transaction_id"] != nil }) {
		h.Error("no offset lay inside the transaction")
	}
}

// longTableList has a list that is too long for an offset, so the next task reads it from the schema history.
func longTableList(h *mysqltest.Replay) {
	list := "shop.items" + strings.Repeat(",shop.absent", 100)
	h.Props["table.include.list"] = list
	h.Exec("CREATE TABLE parts (n INT)", "INSERT INTO parts VALUES (1)", "INSERT INTO items VALUES (1, 'pen')")
	h.Start()
	h.Expect("r items id=1 name=pen")
	h.Props["table.include.list"] = list + ",shop.parts"
	h.Restart()
	h.Await("the new table's row", func() bool { return len(h.AllLines()) > 1 })
	h.Expect("r parts n=1")
}
