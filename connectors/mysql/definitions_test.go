//go:build servers

package mysql_test

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

var definitionScenarios = []scenario{
	{"generated key that the server hides", hiddenGeneratedKey, isMySQL8},
	{"column added outside the binlog before a BIGINT", unloggedLeadingColumn, anyServer},
	{"BIGINT added outside the binlog to a table with no key", unloggedTrailingColumn, anyServer},
	{"CREATE DATABASE that does nothing", idleCreateDatabase, anyServer},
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

func (r *rig) restart() {
	r.stop()
	r.start()
}

func (r *rig) storeOnlyCaptured(tables string) {
	r.props["table.include.list"] = tables
	r.props["schema.history.internal.store.only.captured.tables.ddl"] = "true"
}

// showKeys adds each record's key to its line.
func (r *rig) showKeys() {
	r.deliver = func(record *connect.Record) (string, error) {
		return describe(record) + " /" + describeFields(record.Key), nil
	}
}

func hiddenGeneratedKey(r *rig) {
	r.setGlobal("show_gipk_in_create_table_and_information_schema", "OFF")
	r.exec("SET sql_generate_invisible_primary_key = ON", "CREATE TABLE t (a BIGINT UNSIGNED, b BIGINT UNSIGNED)")
	r.start()
	r.exec("CREATE TABLE twin LIKE t", "INSERT INTO t VALUES (300, 400)", "INSERT INTO twin VALUES (300, 400)")
	r.expect("c t my_row_id=1 a=300 b=400", "c twin my_row_id=1 a=300 b=400")

	// A history may hold such a table without its key.
	r.exec("SET sql_generate_invisible_primary_key = OFF", "CREATE TABLE old (a BIGINT UNSIGNED, b BIGINT UNSIGNED)")
	r.alterUnlogged("ALTER TABLE old ADD my_row_id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY FIRST")
	r.exec("INSERT INTO old VALUES (300, 400)")
	r.expectFailure("shop.old", "my_row_id", "new snapshot")
}

func unloggedLeadingColumn(r *rig) {
	r.exec("CREATE TABLE t (a BIGINT NOT NULL)")
	r.start()
	r.alterUnlogged("ALTER TABLE t ADD added BIGINT NOT NULL FIRST")
	r.exec("INSERT INTO t VALUES (1, 300)")
	r.expectFailure("shop.t", "2 columns in the binlog")
}

func unloggedTrailingColumn(r *rig) {
	r.exec("CREATE TABLE t (a INT)")
	r.start()
	r.alterUnlogged("ALTER TABLE t ADD added BIGINT NOT NULL")
	r.exec("INSERT INTO t VALUES (1, 300)")
	r.expectFailure("shop.t", "2 columns")
}

func idleCreateDatabase(r *rig) {
	r.exec("DROP TABLE items")
	r.start()
	r.exec("CREATE TABLE early (id INT)", "CREATE DATABASE IF NOT EXISTS shop CHARSET latin1")
	r.drain()
	r.restart()
	r.exec("CREATE TABLE names (name TEXT)", "INSERT INTO names VALUES ('café')")
	r.expect("c names name=café")
}

func tableInAnUnstoredDatabase(r *rig) {
	r.props["schema.history.internal.store.only.captured.databases.ddl"] = "true"
	r.exec("CREATE DATABASE later CHARSET latin1")
	r.Cleanup(func() { r.exec("DROP DATABASE later") })
	r.start()
	r.drain()
	r.props["database.include.list"] = "shop,later"
	for _, table := range []string{"one", "two"} {
		r.restart()
		r.exec("CREATE TABLE later."+table+" (name TEXT)", "INSERT INTO later."+table+" VALUES ('café')")
		r.expect("c " + table + " name=café")
	}
}

func functionWithoutRows(r *rig) {
	r.exec("CREATE FUNCTION adding() RETURNS INT DETERMINISTIC BEGIN INSERT INTO items VALUES (1, 'pen'); RETURN 1; END")
	r.start()
	r.exec("SET binlog_format = STATEMENT", "SELECT adding()", "SET binlog_format = ROW")
	r.expectFailure("stored function", "binlog_format=ROW")
}

func unloggedCharset(r *rig) {
	if r.db.mariaDB {
		r.setGlobal("binlog_row_metadata", "MINIMAL")
	}
	r.start()
	r.alterUnlogged("ALTER TABLE items MODIFY name TEXT CHARSET latin1")
	r.exec("INSERT INTO items VALUES (1, 'Ã©')")
	r.expectFailure("shop.items", "charset latin1 in the binlog")
}

func unloggedKey(r *rig) {
	r.setGlobal("binlog_row_metadata", "FULL")
	r.exec("CREATE TABLE t (a INT, b VARCHAR(9) NOT NULL, PRIMARY KEY (a))")
	r.start()
	r.alterUnlogged("ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (a, b(3))")
	r.exec("INSERT INTO t VALUES (1, 'x'), (1, 'y')")
	r.expectFailure("shop.t", "primary key has the column b")
}

// expectAsSelected inserts a row into t (id, e), and wants the record to have what a query gives.
func (r *rig) expectAsSelected(table string, id, label int) {
	r.Helper()
	r.exec(fmt.Sprintf("INSERT INTO %s (id, e) VALUES (%d, %d)", table, id, label))
	selected := r.db.Query(r, fmt.Sprintf("SELECT e FROM shop.%s WHERE id = %d", table, id))[0][0]
	r.expect(fmt.Sprintf("c %s id=%d e=%s", table, id, selected))
}

func garbledLabels(r *rig) {
	r.start()
	r.exec("SET sql_mode = ''",
		"CREATE TABLE narrow (id INT, e ENUM('é中')) CHARSET latin1", "CREATE TABLE mb3 (id INT, e SET('中😀')) CHARSET utf8",
		"CREATE TABLE chinese (id INT, e ENUM('é中ß')) CHARSET gbk",
		"CREATE TABLE converted (id INT, e ENUM('é中'))", "ALTER TABLE converted CONVERT TO CHARSET latin1",
		"CREATE TABLE back (id INT, e ENUM('é')) CHARSET latin1", "ALTER TABLE back CONVERT TO CHARSET utf8mb4", "ALTER TABLE back CONVERT TO CHARSET latin1",
		"CREATE TABLE added (id INT)", "ALTER TABLE added ADD e ENUM('é中'), CONVERT TO CHARSET latin1",
		"SET NAMES utf8", "CREATE TABLE sent (id INT, e ENUM('a😀'))", "SET NAMES utf8mb4")
	for id := range 2 {
		for _, table := range []string{"narrow", "mb3", "chinese", "converted", "back", "added", "sent"} {
			r.expectAsSelected(table, id, 1)
		}
		r.restart()
	}
	r.exec("ALTER TABLE narrow CONVERT TO CHARSET utf16")
	r.expectFailure("shop.narrow", "destroys its labels")
}

func spelledOutBackslashes(r *rig) {
	r.start()
	r.exec("SET sql_mode = 'NO_BACKSLASH_ESCAPES'", `CREATE TEMPORARY TABLE model (id INT, e ENUM('a\b'))`, "CREATE TABLE copied LIKE model",
		"CREATE TABLE selected AS SELECT * FROM model", "CREATE TABLE `typed` (\n  `id` int,\n  `e` enum('a\\\\b')\n)")
	for id := range 2 {
		for _, table := range []string{"copied", "selected", "typed"} {
			r.expectAsSelected(table, id, 1)
		}
		r.restart()
	}
	r.stop()
	r.exec("CREATE TABLE gone LIKE model", "INSERT INTO gone VALUES (1, 1)", "DROP TABLE gone")
	r.launch()
	r.expectFailure("shop.gone", "NO_BACKSLASH_ESCAPES")
}

func droppedUniqueKey(r *rig) {
	r.storeOnlyCaptured(`shop\.t`)
	r.showKeys()
	r.start()
	r.exec("CREATE TABLE ghost (a INT NOT NULL, b INT NOT NULL, c INT NOT NULL, UNIQUE (a), UNIQUE (b), UNIQUE (c))",
		"RENAME TABLE ghost TO t", "DROP INDEX b ON t", "INSERT INTO t VALUES (1, 1, 1)")
	r.expect("c t a=1 b=1 c=1 / a=1")
	r.restart()
	r.exec("DROP INDEX a ON t", "INSERT INTO t VALUES (1, 1, 2)")
	r.expect("c t a=1 b=1 c=2 / c=2")
	r.restart()
	r.exec("ALTER TABLE t DROP KEY c", "INSERT INTO t VALUES (1, 1, 2)")
	r.expect("c t a=1 b=1 c=2 /")
}

func copyOfAnUnstoredTable(r *rig) {
	r.storeOnlyCaptured(`shop\.live.*`)
	r.exec("CREATE TABLE model (a INT, b INT)", "CREATE TABLE staged (c INT)")
	r.start()
	r.exec("CREATE TABLE live LIKE model", "INSERT INTO live VALUES (1, 1), (2, 2)")
	r.expect("c live a=1 b=1", "c live a=2 b=2")
	r.stop()
	r.exec("INSERT INTO live VALUES (3, 3)", "RENAME TABLE staged TO live_renamed", "INSERT INTO live_renamed VALUES (4)",
		"CREATE TABLE live_altered LIKE model", "INSERT INTO live_altered VALUES (5, 6)",
		"ALTER TABLE live_altered MODIFY b INT FIRST", "INSERT INTO live_altered VALUES (8, 7)")
	r.start()
	r.expect("c live a=3 b=3", "c live_renamed c=4", "c live_altered a=5 b=6", "c live_altered b=8 a=7")
}

func lostCopy(r *rig) {
	r.storeOnlyCaptured(`shop\.live`)
	r.exec("CREATE TABLE model (a INT, b INT)")
	r.start()
	r.drain()
	r.stop()
	r.exec("CREATE TABLE live LIKE model", "DROP TABLE model", "CREATE TABLE IF NOT EXISTS live (b INT, a INT)", "INSERT INTO live VALUES (1, 2)", "ALTER TABLE live MODIFY b INT FIRST")
	for range 2 {
		r.launch()
		r.expectFailure("shop.live", "copied or renamed")
	}
}

func freedName(r *rig) {
	r.storeOnlyCaptured(`shop\.t`)
	r.exec("CREATE TABLE t (a INT, b INT)")
	r.start()
	r.exec("RENAME TABLE t TO old")
	r.drain()
	r.restart()
	r.exec("CREATE TABLE IF NOT EXISTS t (b INT, a INT)", "INSERT INTO t VALUES (2, 1)")
	r.expect("c t b=2 a=1")
}

func truncatedHistory(r *rig) {
	r.exec("ALTER DATABASE shop CHARSET latin1")
	r.start()
	r.exec("ALTER TABLE items ADD size INT")
	r.drain()
	r.stop()
	r.history = r.history[len(r.history)-1:]
	r.launch()
	r.expectFailure("has lost its first records", "snapshot.mode=recovery")
	r.props["snapshot.mode"] = "recovery"
	r.start()
	r.exec("CREATE TABLE names (name TEXT)", "INSERT INTO names VALUES ('café Müller')")
	r.expect("c names name=café Müller")
	r.props["snapshot.mode"] = "initial"
	r.restart()
	r.exec("INSERT INTO names VALUES ('é')")
	r.expect("c names name=é")
}

func sharedTopic(r *rig) {
	r.exec("CREATE TABLE 订单 (id INT)")
	r.start()
	r.exec("RENAME TABLE 订单 TO 货单", "INSERT INTO 货单 VALUES (1)")
	r.expect("c __ id=1")
	r.exec("CREATE TABLE 用户 (id INT)", "INSERT INTO 用户 VALUES (2)", "INSERT INTO 货单 VALUES (3)")
	r.expectFailure("shop.货单", "shop.用户", "east.shop.__")
	r.props["table.exclude.list"] = "shop.用户"
	r.start()
	r.expect("c __ id=3")

	r.stop()
	delete(r.props, "table.exclude.list")
	r.props["snapshot.mode"] = "always"
	r.launch()
	r.expectFailure("shop.货单", "shop.用户")
}

func oversizedDDL(r *rig) {
	r.props["include.schema.changes"] = "true"
	r.props["table.exclude.list"] = "shop.unseen"
	r.deliver = func(record *connect.Record) (string, error) {
		if record.Topic == "east" && len(record.Value.Struct().Get("ddl").Text()) > 1<<20 {
			return "", fmt.Errorf("a record is too large for topic %s", record.Topic)
		} else if record.Topic == "east" {
			return "", nil
		}
		return describe(record), nil
	}
	columns := " (id INT /* " + strings.Repeat("x", 1_300_000) + " */)"
	r.start()
	r.exec("CREATE TABLE unseen"+columns, "RENAME TABLE unseen TO seen", "INSERT INTO seen VALUES (1)")
	r.expect("c seen id=1")
	r.exec("CREATE TABLE large"+columns, "INSERT INTO large VALUES (2)")
	r.expectFailure("shop.large", "schema.history.internal.producer.max.request.size")
	for _, entry := range r.history {
		if len(entry.Value) > 1<<20 {
			r.Errorf("the history has a record of %d bytes", len(entry.Value))
		}
	}
	r.props["include.schema.changes"], r.props["schema.history.internal.producer.max.request.size"] = "false", "2000000"
	r.start()
	r.expect("c large id=2")
}

func hugeDrop(r *rig) {
	const tables = 5000
	r.props["include.schema.changes"] = "true"
	var dropped, named, largestBatch int
	r.deliver = func(record *connect.Record) (string, error) {
		if value := record.Value.Struct(); strings.Contains(value.Get("ddl").Text(), "`absent_") {
			dropped, named = dropped+1, named+len(value.Get("source").Struct().Get("table").Text())
			largestBatch = max(largestBatch, len(r.batch.Records))
		}
		return "", nil
	}
	names := make([]string, tables)
	for i := range names {
		names[i] = fmt.Sprint("absent_", i)
	}
	r.start()
	r.exec("DROP TABLE IF EXISTS " + strings.Join(names, ", "))
	r.expect()
	if dropped != tables || named > tables*2000 || largestBatch > 200 {
		r.Errorf("%d records name %d bytes of tables, in batches of up to %d", dropped, named, largestBatch)
	}
}
