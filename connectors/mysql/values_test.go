//go:build servers

package mysql_test

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

var valueScenarios = []scenario{
	{"zero dates", zeroDates, anyServer},
	{"emoji labels", emojiLabels, anyServer},
	{"emoji label that no row has", emojiLabelWithoutARow, anyServer},
	{"a value that does not fit", valueThatDoesNotFit, anyServer},
}

func zeroDates(h *harness) {
	h.Deliver = func(record *connect.Record) (string, error) {
		line := mysqltest.Describe(record)
		optional := func(s *connect.Schema) bool { return s.Fields[1].Schema.Optional }
		if record.Key.Struct().Schema != record.KeySchema {
			return "", fmt.Errorf("the key of %q does not have its schema", line)
		}
		line += fmt.Sprint(", optional in the key: ", optional(record.KeySchema))
		if record.Value.IsNull() {
			return line, nil
		}
		for i, row := range record.Value.Struct().Values[:2] {
			if !row.IsNull() && row.Struct().Schema != record.ValueSchema.Fields[i].Schema {
				return "", fmt.Errorf("a row of %q does not have its schema", line)
			}
		}
		return line + fmt.Sprint(", in the row: ", optional(record.ValueSchema.Fields[0].Schema)), nil
	}
	h.Exec("SET sql_mode = ''", "CREATE TABLE t (id INT, day DATE, at DATETIME NOT NULL DEFAULT '2000-01-01', PRIMARY KEY (id, day))",
		"INSERT INTO t VALUES (1, 0, 0), (1, '1970-01-01', '1970-01-01')")
	h.Start()
	h.Exec("UPDATE t SET at = 0 WHERE day > 0", "DELETE FROM t WHERE day < '1970-01-01'", "INSERT INTO t VALUES (2, '1970-01-02', '1970-01-01')")
	h.Expect(
		"r t id=1 day=null at=null, optional in the key: true, in the row: true",
		"r t id=1 day=0 at=0, optional in the key: false, in the row: false",
		"u t id=1 day=0 at=null, optional in the key: false, in the row: true",
		"d t id=1 day=null at=null, optional in the key: true, in the row: true",
		"tombstone t id=1 day=null, optional in the key: true",
		"c t id=2 day=1 at=0, optional in the key: false, in the row: false")
}

const moods = "CREATE TABLE moods (id INT PRIMARY KEY, mood ENUM('😀', '?', '😎', 'why?', '🙃'), tags SET('', '🍎', 'x', '🍐')) COLLATE utf8mb4_bin"

func emojiLabels(h *harness) {
	h.Exec("SET NAMES utf8mb4", moods, "INSERT INTO moods VALUES (1, '😀', '🍐')")
	h.Start()
	// No row keeps the labels that the snapshot has shown.
	h.Exec("UPDATE moods SET mood = '😎', tags = 7", "INSERT INTO moods VALUES (2, '?', '🍎,x')")
	h.Expect("r moods id=1 mood=😀 tags=🍐", "u moods id=1 mood=😎 tags=🍎,x", "c moods id=2 mood=? tags=🍎,x")
	h.Stop()
	h.Exec("ALTER TABLE moods ADD n INT", "INSERT INTO moods VALUES (3, '🙃', 'x,🍐', 0)")
	// The binlog's DDL has the true labels, so these need no row.
	h.Exec("CREATE TABLE typed (mood ENUM('?', '😀')) COLLATE utf8mb4_bin", "INSERT INTO typed VALUES (1), (2)", "DROP TABLE typed")
	h.Start()
	h.Expect("c moods id=3 mood=🙃 tags=x,🍐 n=0", "c typed mood=?", "c typed mood=😀")
}

func emojiLabelWithoutARow(h *harness) {
	h.UseAccount("SELECT, RELOAD, SHOW DATABASES, REPLICATION SLAVE, REPLICATION CLIENT ON *.*")
	h.Exec("SET NAMES utf8mb4", moods)
	h.Start()
	h.Exec("BEGIN", "INSERT INTO moods VALUES (1, '🙃', '🍐')", "UPDATE moods SET mood = NULL, tags = NULL", "COMMIT")
	h.ExpectFailure("shop.moods.mood", "CREATE TEMPORARY TABLES")
	h.Exec("GRANT CREATE TEMPORARY TABLES ON shop.* TO limited")
	h.Start()
	h.Expect("c moods id=1 mood=🙃 tags=🍐", "u moods id=1 mood=null tags=null")
}

func valueThatDoesNotFit(h *harness) {
	h.Start()
	h.Exec("CREATE TABLE flags (ok BOOL)", "INSERT INTO flags VALUES (2)")
	h.ExpectFailure("shop.flags.ok", "millrace.uniform.values=true", "event.converting.failure.handling.mode=warn")
	h.Props["millrace.uniform.values"] = "true"
	h.Start()
	h.Expect("c flags ok=2")

	h.Stop()
	h.Props["millrace.set.aside.bad.tables"] = "true"
	h.Exec("SET sql_mode = 'ALLOW_INVALID_DATES'", "CREATE TABLE days (day DATE)", "INSERT INTO days VALUES ('2023-02-30')", "INSERT INTO flags VALUES (3)")
	h.Start()
	h.Expect("c flags ok=3")
	if aside := fmt.Sprint(h.LastOffset()["millrace_set_aside"]); !strings.Contains(aside, "shop.days.day") {
		h.Errorf("set aside: %s", aside)
	}
}
