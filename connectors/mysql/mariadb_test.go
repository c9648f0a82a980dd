//go:build servers

package mysql_test

import (
	"fmt"
	"strings"
)

var mariaDBScenarios = []scenario{
	{"ALTER in two phases", twoPhaseAlter, isMariaDB},
	{"system versioning", systemVersioning, isMariaDB},
	{"system versioning with declared columns", declaredVersioning, isMariaDB},
	{"system versioning by transaction", versioningByTransaction, isMariaDB},
	{"system versioning in chunks", versioningInChunks, isMariaDB},
	{"sequences", sequences, isMariaDB},
	{"old temporal formats", oldTemporalFormats, isMariaDB},
	{"long unique keys", longUniqueKeys, isMariaDB},
}

func twoPhaseAlter(h *harness) {
	h.Exec("CREATE TABLE t (a INT, b INT)", "INSERT INTO t VALUES (1, 1), (1, 2)", "SET binlog_alter_two_phase = ON")
	h.Start()
	h.Drain()
	if h.DB.Exec("ALTER TABLE t MODIFY b INT FIRST, ADD UNIQUE (a)") == nil {
		h.Fatal("the ALTER did not fail")
	}
	h.Exec("INSERT INTO t VALUES (3, 4)", "ALTER TABLE t CHANGE a b INT, CHANGE b a INT", "INSERT INTO t VALUES (5, 6)")
	h.Expect("c t a=3 b=4", "c t b=5 a=6")
	h.Restart()
	h.Exec("INSERT INTO t VALUES (7, 8)")
	h.Expect("c t b=7 a=8")
}

func systemVersioning(h *harness) {
	h.Exec("CREATE TABLE t (id INT PRIMARY KEY, n INT) WITH SYSTEM VERSIONING", "INSERT INTO t VALUES (1, 0), (2, 0)", "UPDATE t SET n = 1")
	h.Start()
	h.Expect("r t id=1 n=1", "r t id=2 n=1")
	h.Exec("UPDATE t SET n = 2", "DELETE FROM t WHERE id = 1", "UPDATE t SET id = 3", "DELETE HISTORY FROM t")
	h.Expect("u t id=1 n=2", "u t id=2 n=2", "d t id=1 n=2", "tombstone t id=1", "d t id=2 n=2", "tombstone t id=2", "c t id=3 n=2")

	h.SetGlobal("binlog_row_metadata", "FULL")
	h.Props["skipped.operations"] = "u"
	h.Restart()
	h.Exec("SET system_versioning_alter_history = KEEP", "ALTER TABLE t ADD m INT", "UPDATE t SET m = 5", "DELETE FROM t",
		"ALTER TABLE t DROP SYSTEM VERSIONING", "INSERT INTO t VALUES (4, 4, 4)",
		"ALTER TABLE items ADD SYSTEM VERSIONING", "INSERT INTO items VALUES (1, 'pen')",
		"CREATE TABLE part (a INT, b INT WITH SYSTEM VERSIONING)", "CREATE TABLE twin LIKE part", "INSERT INTO twin VALUES (1, 2)")
	h.Expect("d t id=3 n=2 m=5", "tombstone t id=3", "c t id=4 n=4 m=4", "c items id=1 name=pen", "c twin a=1 b=2")
}

func declaredVersioning(h *harness) {
	h.Props["column.exclude.list"] = `shop\..*\.(s|e)`
	h.Props["tombstones.on.delete"] = "false"
	const columns = "(id INT PRIMARY KEY, s TIMESTAMP(6) AS ROW START INVISIBLE, e TIMESTAMP(6) AS ROW END INVISIBLE, n INT, " +
		"PERIOD FOR SYSTEM_TIME (s, e)) WITH SYSTEM VERSIONING"
	h.SetGlobal("binlog_row_metadata", "FULL")
	h.Exec("CREATE TABLE scanned " + columns)
	h.Start()
	h.Exec("CREATE TABLE logged " + columns)
	for _, t := range []string{"scanned", "logged"} {
		h.Exec("INSERT INTO "+t+" VALUES (1, 1)", "UPDATE "+t+" SET n = 2", "DELETE FROM "+t)
		h.Expect("c "+t+" id=1 n=1", "u "+t+" id=1 n=2", "d "+t+" id=1 n=2")
		h.Restart()
	}
}

func versioningByTransaction(h *harness) {
	h.Start()
	h.Exec("CREATE TABLE t (id INT, s BIGINT UNSIGNED AS ROW START, e BIGINT UNSIGNED AS ROW END, PERIOD FOR SYSTEM_TIME (s, e)) WITH SYSTEM VERSIONING",
		"INSERT INTO t (id) VALUES (1)")
	h.ExpectFailure("shop.t", "versioned by transaction id")
}

func versioningInChunks(h *harness) {
	h.Props["millrace.snapshot.resumable"] = "true"
	h.Exec("CREATE TABLE t (id INT PRIMARY KEY, n INT) WITH SYSTEM VERSIONING", "INSERT INTO t VALUES (1, 0), (2, 0)", "UPDATE t SET n = 1")
	h.Start()
	h.Expect("r t id=1 n=1", "r t id=2 n=1")
}

func sequences(h *harness) {
	h.Exec("CREATE SEQUENCE early NOCACHE")
	h.Start()
	h.Exec("CREATE SEQUENCE s", "INSERT INTO items VALUES (NEXTVAL(s), 'pen')", "RENAME TABLE s TO late", "ALTER SEQUENCE late RESTART 5",
		"INSERT INTO items VALUES (NEXTVAL(late) + NEXTVAL(early), 'ink')",
		"CREATE TABLE replaced (id INT)", "CREATE OR REPLACE SEQUENCE replaced", "DO NEXTVAL(replaced)")
	h.Expect("c items id=1 name=pen", "c items id=6 name=ink")
}

// oldTemporalFormats wants the same records from a table in each format.
func oldTemporalFormats(h *harness) {
	h.Start()
	for digits := range 7 {
		columns := fmt.Sprintf(" (t TIME(%[1]d), d DATETIME(%[1]d), s TIMESTAMP(%[1]d) NULL, n INT)", digits)
		const rows = " VALUES ('838:59:58.987654', '9999-12-31 23:59:58.987654', '2038-01-19 03:14:06.987654', 1), " +
			"('-12:34:56.012345', '1000-01-01 00:00:00.000001', '1970-01-01 00:00:01.1', 2), ('-00:00:00.5', 0, 0, 3), (NULL, NULL, NULL, 4)"
		var lines [2][]string
		for i, format := range []string{"ON", "OFF"} {
			h.Exec("SET GLOBAL mysql56_temporal_format = "+format, "CREATE OR REPLACE TABLE t"+columns, "SET GLOBAL mysql56_temporal_format = ON",
				"INSERT INTO t"+rows)
			lines[i] = h.Drain()
		}
		if create := h.Query("SHOW CREATE TABLE shop.t")[0][1]; len(lines[0]) != 4 || !strings.Contains(create, "mariadb-5.3") {
			h.Fatalf("%s gives %q", create, lines[0])
		}
		h.Compare(lines[1], lines[0])
	}
	h.Exec("SET GLOBAL mysql56_temporal_format = OFF", "CREATE TABLE v (id INT) WITH SYSTEM VERSIONING", "SET GLOBAL mysql56_temporal_format = ON",
		"INSERT INTO v VALUES (1)", "DELETE FROM v")
	h.Expect("c v id=1", "d v id=1", "tombstone v")
}

func longUniqueKeys(h *harness) {
	const columns = " (id INT PRIMARY KEY, a TEXT, b VARCHAR(2000), c TEXT, UNIQUE (a), UNIQUE (b), UNIQUE (c(9)))"
	h.Exec("CREATE TABLE scanned" + columns)
	h.Start()
	h.Exec("CREATE TABLE logged"+columns+" WITH SYSTEM VERSIONING", "INSERT INTO scanned VALUES (1, 'a', 'b', 'c')", "INSERT INTO logged VALUES (1, 'a', 'b', 'c')")
	h.Expect("c scanned id=1 a=a b=b c=c", "c logged id=1 a=a b=b c=c")
}
