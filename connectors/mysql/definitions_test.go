//go:build servers

package mysql_test

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

var definitionScenarios = []scenario{
	{"generated key that the server hides", hiddenGeneratedKey, isMySQL8},
	{"column added outside the binlog before a BIGINT", unloggedLeadingColumn, anyServer},
	{"BIGINT added outside the binlog to a table with no key", unloggedTrailingColumn, anyServer},
	{"CREATE DATABASE that does nothing", createDatabaseThatExists, anyServer},
	{"table in a database that is new to the lists", tableInAnUnstoredDatabase, anyServer},
	{"stored function without rows", functionWithoutRows, anyServer},
	{"charset changed outside the binlog", unloggedCharset, logsMetadata},
	{"primary key changed outside the binlog", unloggedKey, logsMetadata},
	{"labels that the server garbles", garbledLabels, anyServer},
	{"backslashes in the server's own text", spelledOutBackslashes, allowsTemporaryTables},
	{"unique key that is dropped", droppedUniqueKey, anyServer},
	{"copy of a table that is not stored", copyOfAnUnstoredTable, anyServer},
	{"copy whose definition is lost", lostCopy, anyServer},
	{"name that a rename frees", freedName, anyServer},
	{"history without its head", truncatedHistory, anyServer},
	{"tables that would share a topic", sharedTopic, anyServer},
	{"oversized DDL", oversizedDDL, anyServer},
	{"DROP of very many tables", hugeDrop, anyServer},
}

func logsMetadata(s server) bool { return s.release != 57 }

func (h *harness) storeOnlyCaptured(tables string) {
	h.Props["table.include.list"] = tables
	h.Props["schema.history.internal.store.only.captured.tables.ddl"] = "true"
}

// showKeys adds each record's key to its line.
func (h *harness) showKeys() {
	h.Deliver = func(record *connect.Record) (string, error) {
		return mysqltest.Describe(record) + " /" + mysqltest.DescribeFields(record.Key), nil
	}
}

func hiddenGeneratedKey(h *harness) {
	h.SetGlobal("show_gipk_in_create_table_and_information_schema", "OFF")
	h.Exec("SET sql_generate_invisible_primary_key = ON", "CREATE TABLE t (a BIGINT UNSIGNED, b BIGINT UNSIGNED)")
	h.Start()
	h.Exec("CREATE TABLE twin LIKE t", "INSERT INTO t VALUES (300, 400)", "INSERT INTO twin VALUES (300, 400)")
	h.Expect("c t my_row_id=1 a=300 b=400", "c twin my_row_id=1 a=300 b=400")

	// A history may hold such a table without its key.
	h.Exec("SET sql_generate_invisible_primary_key = OFF", "CREATE TABLE old (a BIGINT UNSIGNED, b BIGINT UNSIGNED)")
	h.ExecUnlogged("ALTER TABLE old ADD my_row_id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY FIRST")
	h.Exec("INSERT INTO old VALUES (300, 400)")
	h.ExpectFailure("shop.old", "my_row_id", "new snapshot")
}

func unloggedLeadingColumn(h *harness) {
	h.Exec("CREATE TABLE t (a BIGINT NOT NULL)")
	h.Start()
	h.ExecUnlogged("ALTER TABLE t ADD added BIGINT NOT NULL FIRST")
	h.Exec("INSERT INTO t VALUES (1, 300)")
	h.ExpectFailure("shop.t", "2 columns in the binlog")
}

func unloggedTrailingColumn(h *harness) {
	h.Exec("CREATE TABLE t (a INT)")
	h.Start()
	h.ExecUnlogged("ALTER TABLE t ADD added BIGINT NOT NULL")
	h.Exec("INSERT INTO t VALUES (1, 300)")
	h.ExpectFailure("shop.t", "2 columns")
}

func createDatabaseThatExists(h *harness) {
	h.Exec("DROP TABLE items")
	h.Start()
	h.Exec("CREATE TABLE early (id INT)", "CREATE DATABASE IF NOT EXISTS shop CHARSET latin1")
	h.Drain()
	h.Restart()
	h.Exec("CREATE TABLE names (name TEXT)", "INSERT INTO names VALUES ('café')")
	h.Expect("c names name=café")
}

func tableInAnUnstoredDatabase(h *harness) {
	h.Props["schema.history.internal.store.only.captured.databases.ddl"] = "true"
	h.Exec("CREATE DATABASE later CHARSET latin1")
	h.Cleanup(func() { h.Exec("DROP DATABASE later") })
	h.Start()
	h.Drain()
	h.Props["database.include.list"] = "shop,later"
	for _, table := range []string{"one", "two"} {
		h.Restart()
		h.Exec("CREATE TABLE later."+table+" (name TEXT)", "INSERT INTO later."+table+" VALUES ('café')")
		h.Expect("c " + table + " name=café")
	}
}

func functionWithoutRows(h *harness) {
	h.Exec("CREATE FUNCTION adding() RETURNS INT DETERMINISTIC BEGIN INSERT INTO items VALUES (1, 'pen'); RETURN 1; END")
	h.Start()
	h.Exec("SET binlog_format = STATEMENT", "SELECT adding()", "SET binlog_format = ROW")
	h.ExpectFailure("stored function", "binlog_format=ROW")
}

func unloggedCharset(h *harness) {
	if h.db.mariaDB {
		h.SetGlobal("binlog_row_metadata", "MINIMAL")
	}
	h.Start()
	h.ExecUnlogged("ALTER TABLE items MODIFY name TEXT CHARSET latin1")
	h.Exec("INSERT INTO items VALUES (1, 'Ã©')")
	h.ExpectFailure("shop.items", "charset latin1 in the binlog")
}

func unloggedKey(h *harness) {
	h.SetGlobal("binlog_row_metadata", "FULL")
	h.Exec("CREATE TABLE t (a INT, b VARCHAR(9) NOT NULL, PRIMARY KEY (a))")
	h.Start()
	h.ExecUnlogged("ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (a, b(3))")
	h.Exec("INSERT INTO t VALUES (1, 'x'), (1, 'y')")
	h.ExpectFailure("shop.t", "primary key has the column b")
}

// expectAsSelected inserts a row into t (id, e), and wants the record to have what a query gives.
func (h *harness) expectAsSelected(table string, id, label int) {
	h.Helper()
	h.Exec(fmt.Sprintf("INSERT INTO %s (id, e) VALUES (%d, %d)", table, id, label))
	selected := h.Query(fmt.Sprintf("SELECT e FROM shop.%s WHERE id = %d", table, id))[0][0]
	h.Expect(fmt.Sprintf("c %s id=%d e=%s", table, id, selected))
}

func garbledLabels(h *harness) {
	h.Start()
	h.Exec("SET sql_mode = ''",
		"CREATE TABLE narrow (id INT, e ENUM('é中')) CHARSET latin1", "CREATE TABLE mb3 (id INT, e SET('中😀')) CHARSET utf8",
		"CREATE TABLE chinese (id INT, e ENUM('é中ß')) CHARSET gbk",
		"CREATE TABLE converted (id INT, e ENUM('é中'))", "ALTER TABLE converted CONVERT TO CHARSET latin1",
		"CREATE TABLE back (id INT, e ENUM('é')) CHARSET latin1", "ALTER TABLE back CONVERT TO CHARSET utf8mb4", "ALTER TABLE back CONVERT TO CHARSET latin1",
		"CREATE TABLE added (id INT)", "ALTER TABLE added ADD e ENUM('é中'), CONVERT TO CHARSET latin1",
		"SET NAMES utf8", "CREATE TABLE sent (id INT, e ENUM('a😀'))", "SET NAMES utf8mb4")
	for id := range 2 {
		for _, table := range []string{"narrow", "mb3", "chinese", "converted", "back", "added", "sent"} {
			h.expectAsSelected(table, id, 1)
		}
		h.Restart()
	}
	h.Exec("ALTER TABLE narrow CONVERT TO CHARSET utf16")
	h.ExpectFailure("shop.narrow", "destroys its labels")
}

func spelledOutBackslashes(h *harness) {
	h.Start()
	h.Exec("SET sql_mode = 'NO_BACKSLASH_ESCAPES'", `CREATE TEMPORARY TABLE model (id INT, e ENUM('a\b'))`, "CREATE TABLE copied LIKE model",
		"CREATE TABLE selected AS SELECT * FROM model", "CREATE TABLE `typed` (\n  `id` int,\n  `e` enum('a\\\\b')\n)")
	for id := range 2 {
		for _, table := range []string{"copied", "selected", "typed"} {
			h.expectAsSelected(table, id, 1)
		}
		h.Restart()
	}
	h.Stop()
	h.Exec("CREATE TABLE gone LIKE model", "INSERT INTO gone VALUES (1, 1)", "DROP TABLE gone")
	h.Launch()
	h.ExpectFailure("shop.gone", "NO_BACKSLASH_ESCAPES")
}

func droppedUniqueKey(h *harness) {
	h.storeOnlyCaptured(`shop\.t`)
	h.showKeys()
	h.Start()
	h.Exec("CREATE TABLE ghost (a INT NOT NULL, b INT NOT NULL, c INT NOT NULL, UNIQUE (a), UNIQUE (b), UNIQUE (c))",
		"RENAME TABLE ghost TO t", "DROP INDEX b ON t", "INSERT INTO t VALUES (1, 1, 1)")
	h.Expect("c t a=1 b=1 c=1 / a=1")
	h.Restart()
	h.Exec("DROP INDEX a ON t", "INSERT INTO t VALUES (1, 1, 2)")
	h.Expect("c t a=1 b=1 c=2 / c=2")
	h.Restart()
	h.Exec("ALTER TABLE t DROP KEY c", "INSERT INTO t VALUES (1, 1, 2)")
	h.Expect("c t a=1 b=1 c=2 /")
}

func copyOfAnUnstoredTable(h *harness) {
	h.storeOnlyCaptured(`shop\.live.*`)
	h.Exec("CREATE TABLE model (a INT, b INT)", "CREATE TABLE staged (c INT)")
	h.Start()
	h.Exec("CREATE TABLE live LIKE model", "INSERT INTO live VALUES (1, 1), (2, 2)")
	h.Expect("c live a=1 b=1", "c live a=2 b=2")
	h.Stop()
	h.Exec("INSERT INTO live VALUES (3, 3)", "RENAME TABLE staged TO live_renamed", "INSERT INTO live_renamed VALUES (4)",
		"CREATE TABLE live_altered LIKE model", "INSERT INTO live_altered VALUES (5, 6)",
		"ALTER TABLE live_altered MODIFY b INT FIRST", "INSERT INTO live_altered VALUES (8, 7)")
	h.Start()
	h.Expect("c live a=3 b=3", "c live_renamed c=4", "c live_altered a=5 b=6", "c live_altered b=8 a=7")
}

func lostCopy(h *harness) {
	h.storeOnlyCaptured(`shop\.live`)
	h.Exec("CREATE TABLE model (a INT, b INT)")
	h.Start()
	h.Drain()
	h.Stop()
	h.Exec("CREATE TABLE live LIKE model", "DROP TABLE model", "CREATE TABLE IF NOT EXISTS live (b INT, a INT)", "INSERT INTO live VALUES (1, 2)", "ALTER TABLE live MODIFY b INT FIRST")
	for range 2 {
		h.Launch()
		h.ExpectFailure("shop.live", "copied or renamed")
	}
}

func freedName(h *harness) {
	h.storeOnlyCaptured(`shop\.t`)
	h.Exec("CREATE TABLE t (a INT, b INT)")
	h.Start()
	h.Exec("RENAME TABLE t TO old")
	h.Drain()
	h.Restart()
	h.Exec("CREATE TABLE IF NOT EXISTS t (b INT, a INT)", "INSERT INTO t VALUES (2, 1)")
	h.Expect("c t b=2 a=1")
}

func truncatedHistory(h *harness) {
	h.Exec("ALTER DATABASE shop CHARSET latin1")
	h.Start()
	h.Exec("ALTER TABLE items ADD size INT")
	h.Drain()
	h.Stop()
	h.History.Records = h.History.Records[len(h.History.Records)-1:]
	h.Launch()
	h.ExpectFailure("has lost its first records", "snapshot.mode=recovery")
	h.Props["snapshot.mode"] = "recovery"
	h.Start()
	h.Exec("CREATE TABLE names (name TEXT)", "INSERT INTO names VALUES ('café Müller')")
	h.Expect("c names name=café Müller")
	h.Props["snapshot.mode"] = "initial"
	h.Restart()
	h.Exec("INSERT INTO names VALUES ('é')")
	h.Expect("c names name=é")
}
