//go:build servers

package warehouse_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestValuesInDuckDB(t *testing.T) { duckDB.checkValues(t) }

// checkValues holds the engine against MySQL on values that are easily altered. The source
// first wraps its unsigned numbers, as Debezium does, and then runs with its defaults.
func (e engine) checkValues(t *testing.T) {
	db := testenv.StartMySQL(t)
	db.Exec(t, "CREATE DATABASE shop", "USE shop", "SET sql_mode = ''",
		"CREATE TABLE serials (id BIGINT UNSIGNED PRIMARY KEY, n BIGINT UNSIGNED, small INT UNSIGNED, delta BIGINT)",
		"INSERT INTO serials VALUES (1, NULL, 1, 5), (2, 0, 2, -7), (9223372036854775807, 9223372036854775808, 3, 0), "+
			"(18446744073709551613, 1, 4, 0), (18446744073709551614, 2, 5, 0), (18446744073709551615, 18446744073709551614, 6, 0)",
		"CREATE TABLE days (day DATE PRIMARY KEY, n INT DEFAULT 5, ratio FLOAT)",
		"INSERT INTO days VALUES ('0001-01-01', NULL, 16777215), ('0000-00-00', 1, 0.5), ('1970-01-01', 2, 0.25)")
	s := startPipeline(t, map[string]*testenv.MySQLServer{"east": db}, props{"bigint.unsigned.handling.mode": "long"}, nil)
	s.verify(t).expect(t, 0, "n by bigint.unsigned.handling.mode=long, in 2 rows")
	e.install(t, s)
	printed := func(flags ...string) string { return s.hive(t, append(flags, "--dialect", e.dialect)...) }
	serials := func(flags ...string) string { return printed(append(flags, "--table", "shop_serials")...) }
	inMySQL := func(query string) (lines []string) {
		for _, row := range db.Query(t, query) {
			lines = append(lines, strings.Join(row, "|"))
		}
		return lines
	}
	both := func(columns string) string {
		return e.selection("view", columns, "shop_serials_latest") + e.selection("full", columns, "shop_serials_full WHERE "+e.name("__deleted")+" = 'false'")
	}

	// Earlier releases made full tables with BIGINT columns, which hold the wrapped numbers.
	since, _, _ := strings.Cut(strings.Fields(serials("--print", "full"))[4], "@")
	wrappedFull := "CREATE TABLE shop_serials_full AS SELECT CAST(id AS BIGINT) AS id, CAST(n AS BIGINT) AS n, small, delta"
	for _, added := range []string{"__deleted", "__name", "__db", "__table", "__source_order", "__source_ts_ms", "__file", "__pos", "__row"} {
		wrappedFull += ", " + e.name(added)
	}
	e.expect(t, s, printed()+wrappedFull+" FROM shop_serials_files;\n"+e.selection("view", "id, n", "shop_serials_latest")+
		e.selection("wrapped", "id", "shop_serials_full WHERE id < 0")+"CREATE TABLE kept AS SELECT * FROM shop_serials_full;\n",
		map[string][]string{"view": inMySQL("SELECT id, n FROM shop.serials"), "wrapped": {"-1", "-2", "-3"}})

	s.put(t, "east", "stop")
	s.worker.Call(t, http.MethodPatch, "/connectors/east/config", map[string]any{"bigint.unsigned.handling.mode": nil}, nil)
	s.put(t, "east", "resume")
	s.worker.AwaitTasks(t, "east", "RUNNING")
	db.Exec(t, "UPDATE shop.serials SET n = 18446744073709551615 WHERE id = 18446744073709551614", "DELETE FROM shop.serials WHERE id = 18446744073709551613")
	s.awaitLanded(t)
	if report := s.verify(t); strings.Contains(report.stdout, "altered") {
		t.Errorf("no lossy setting is written down: %s", report)
	}
	want := inMySQL("SELECT id, n FROM shop.serials")
	e.expect(t, s, printed()+serials("--print", "full", "--since", since)+e.jobs(t, s, "shop_serials", serials("--print", "job"))+both("id, n"), map[string][]string{"view": want, "full": want})

	db.Exec(t, "USE shop", "SET sql_mode = ''", "DELETE FROM serials WHERE delta < 0",
		"ALTER TABLE serials MODIFY small BIGINT UNSIGNED, MODIFY delta BIGINT UNSIGNED, ADD top BIGINT UNSIGNED DEFAULT 18446744073709551615",
		"INSERT INTO serials VALUES (3, 3, 9223372036854775809, 9223372036854775810, NULL)",
		"ALTER TABLE days ADD due DATE NOT NULL DEFAULT '1970-01-08', ADD paid DATETIME NOT NULL DEFAULT '0000-00-00 00:00:00'",
		"INSERT INTO days (day, ratio, due) VALUES ('1970-01-02', 1, '0000-00-00')",
		// The binlog misses these, so they take a repair.
		"SET sql_log_bin = 0", "UPDATE days SET ratio = 16777214 WHERE n IS NULL", "UPDATE days SET n = 3 WHERE n = 1", "SET sql_log_bin = 1")
	s.verify(t, "--repair").expect(t, 0, "day=0001-01-01 (ratio)", "day=NULL (n)", "2 keys were sent again")
	// The mend that follows the ALTER would have found this one.
	db.Exec(t, "SET sql_log_bin = 0", "UPDATE shop.serials SET n = 9 WHERE id = 18446744073709551614", "SET sql_log_bin = 1")
	s.verify(t, "--repair").expect(t, 0, "id=18446744073709551614 (n)")
	s.awaitLanded(t)
	const columns = "id, n, small, delta, top"
	want = inMySQL("SELECT " + columns + " FROM shop.serials")
	migration := "DROP TABLE shop_serials_full;\nCREATE TABLE shop_serials_full AS SELECT * FROM kept;\n" + serials("--print", "full", "--since", since)
	e.expect(t, s, printed()+migration+both(columns)+e.selection("signed", "delta", "shop_serials_changes WHERE id = 2 AND "+e.name("__deleted")+" = 'true'")+
		e.selection("days", "day, n, due, paid", "shop_days_latest")+e.selection("ratio", "day", "shop_days_latest WHERE ratio = 16777214"),
		map[string][]string{
			"view": want, "full": want, "signed": {"-7"}, "ratio": {"0001-01-01"},
			"days": {"0001-01-01|NULL|1970-01-08|NULL", "NULL|3|1970-01-08|NULL", "1970-01-01|2|1970-01-08|NULL", "1970-01-02|5|NULL|NULL"},
		})
}
