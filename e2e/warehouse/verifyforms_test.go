//go:build servers && long

package warehouse_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func oneServer(t *testing.T, statements ...string) (*testenv.MySQLServer, map[string]*testenv.MySQLServer) {
	db := testenv.StartMySQL(t)
	db.Exec(t, append([]string{"CREATE DATABASE shop", "USE shop", "SET time_zone = '+00:00'"}, statements...)...)
	return db, map[string]*testenv.MySQLServer{"east": db}
}

// unlogged runs statements that the source cannot see.
func unlogged(t *testing.T, db *testenv.MySQLServer, statements ...string) {
	t.Helper()
	db.Exec(t, append(append([]string{"USE shop", "SET sql_log_bin = 0"}, statements...), "SET sql_log_bin = 1")...)
}

func TestVerifyReadsEveryFormatAndShape(t *testing.T) {
	const formats = "io.confluent.connect.s3.format."
	db, dbs := oneServer(t,
		"CREATE TABLE t (id INT PRIMARY KEY, price DECIMAL(24,4) NOT NULL, made DATETIME(6), serial BIGINT UNSIGNED, 名称 TEXT, ratio FLOAT, spot POINT, bytes BLOB)",
		"CREATE TABLE clicks (page TEXT, n INT)")
	for name, sink := range map[string]props{
		"JSON":    {},
		"Parquet": {"format.class": formats + "parquet.ParquetFormat", "s3.compression.type": "none"},
		"Avro":    {"format.class": formats + "avro.AvroFormat", "s3.compression.type": "none", "avro.codec": "zstandard"},
	} {
		t.Run(name, func(t *testing.T) {
			const row = "12345678901234567890.1234, '2020-01-02 03:04:05.678901', 18446744073709551615, '表', 1.2345678, POINT(1, 2), x'00ff'"
			db.Exec(t, "USE shop", "TRUNCATE t", "TRUNCATE clicks", "INSERT INTO t VALUES (1, "+row+"), (2, "+row+")", "INSERT INTO clicks VALUES ('a', 1), ('a', 1), ('a', 1)")
			sink["value.converter.schemas.enable"], sink["timestamp.field"], sink["behavior.on.null.values"] = "true", "source.ts_ms", "ignore"
			s := startPipeline(t, dbs, props{
				"transforms": "shards", "value.converter.schemas.enable": "true", "decimal.handling.mode": "precise", "bigint.unsigned.handling.mode": "precise",
			}, sink)
			db.Exec(t, "INSERT INTO shop.t VALUES (3, "+row+"), (4, "+row+")", "DELETE FROM shop.t WHERE id = 4",
				"INSERT INTO shop.clicks VALUES ('b', 1), ('b', 1)", "UPDATE shop.clicks SET n = 2 WHERE page = 'a' LIMIT 1", "DELETE FROM shop.clicks WHERE page = 'b' LIMIT 1")
			s.verify(t).expect(t, 0, "shop_t: 3 rows in MySQL", "shop_clicks: 4 rows in MySQL")

			unlogged(t, db, "UPDATE t SET price = price + 0.0001 WHERE id = 1", "DELETE FROM t WHERE id = 2", "DELETE FROM clicks WHERE page = 'a' AND n = 1 LIMIT 1")
			s.verify(t, "--repair").expect(t, 1, "2 keys were sent again", "since its table has no key").
				expectDifferences(t, "stale east shop.t id=1 (price)", `undeleted east shop.clicks page="a" n=1`, "undeleted east shop.t id=2")
			s.verify(t, "--table", "shop_t").expect(t, 0)
		})
	}
}

func TestRangesAndRepairsTakeEveryKeyAlsoAfterItsFormHasChanged(t *testing.T) {
	// Of each type's values, the range from the second up to the fourth has two.
	values := map[string][4]string{
		"BIGINT UNSIGNED": {"9", "10", "18446744073709551614", "18446744073709551615"}, "DECIMAL(6,2)": {"-10.5", "-1.5", "0", "0.01"},
		"DATE": {"'0001-01-01'", "'1969-12-31'", "'1970-01-01'", "'2024-02-29'"}, "TIME(1)": {"'-100:00:00'", "'-00:00:00.5'", "'20:00:00'", "'100:00:00'"},
		"DATETIME(6)": {"'1969-12-31 23:59:59'", "'1969-12-31 23:59:59.5'", "'2024-01-02'", "'2024-01-02 00:00:00.000001'"},
		"TIMESTAMP":   {"'2024-01-02 03:04:04'", "'2024-01-02 03:04:05'", "'2024-01-02 03:04:06'", "'2024-01-02 03:04:07'"},
		"YEAR":        {"1901", "1999", "2000", "2155"}, "BIT(9)": {"1", "2", "256", "257"}, "VARBINARY(2)": {"x'00'", "x'7f'", "x'80ff'", "x'ff'"},
		"VARCHAR(9) CHARSET latin1": {"'010'", `'1" OR 1'`, "'Z'", "'é'"}, "ENUM('d', 'c', 'b', 'a')": {"'a'", "'b'", "'c'", "'d'"},
	}
	db, dbs := oneServer(t, "CREATE TABLE floats (k FLOAT PRIMARY KEY, n INT)", "INSERT INTO floats VALUES (0.1, 1), (1.2345678, 2)")
	tables := map[string][4]string{}
	for sqlType, keys := range values {
		name := fmt.Sprint("t", len(tables))
		tables[name] = keys
		db.Exec(t, "USE shop", "SET time_zone = '+00:00'", "CREATE TABLE "+name+" (k "+sqlType+" PRIMARY KEY, n INT)",
			fmt.Sprintf("INSERT INTO %s VALUES (%s, 0), (%s, 1), (%s, 2), (%s, 3)", name, keys[0], keys[1], keys[2], keys[3]))
	}
	s := startPipeline(t, dbs, nil, props{"millrace.mend": "false"})
	var config props
	s.worker.Call(t, http.MethodGet, "/connectors/east/config", nil, &config)
	config["transforms"], config["transforms.text.type"], config["transforms.text.time.zone"] = "shards,unwrap,text", "io.millrace.transforms.HiveText", "Asia/Shanghai"
	s.worker.StopConnector(t, "east")
	s.worker.Call(t, http.MethodPut, "/connectors/east/config", config, nil)
	s.put(t, "east", "resume")
	s.worker.AwaitTasks(t, "east", "RUNNING")

	limit := func(literal string) string { return strings.Trim(strings.TrimPrefix(literal, "x"), "'") }
	for name, keys := range tables {
		s.verify(t, "--table", "shop_"+name, "--from-key", limit(keys[1]), "--before-key", limit(keys[3])).expect(t, 0, ": 2 rows in MySQL")
	}
	tables["floats"] = [4]string{}
	for name := range tables {
		unlogged(t, db, "DELETE FROM "+name+" WHERE n = 1", "UPDATE "+name+" SET n = 9 WHERE n = 2")
	}
	var report struct {
		Differences []struct{ Kind string }
		Repaired    int
	}
	check(t, json.Unmarshal([]byte(s.verify(t, "--repair", "--json").expect(t, 0).stdout), &report))
	if len(report.Differences) != 2*len(tables) || report.Repaired != 2*len(tables) {
		t.Errorf("%d tables gave %+v", len(tables), report)
	}
	s.verify(t).expect(t, 0)
}

func TestVerifyAgreesWithTheViewsAfterGaps(t *testing.T) {
	db, dbs := oneServer(t, "CREATE TABLE orders_0 (id INT PRIMARY KEY, amount DECIMAL(10,2) NOT NULL)", "CREATE TABLE orders_1 LIKE orders_0",
		"CREATE TABLE orders_2 LIKE orders_0", "INSERT INTO orders_0 VALUES (1, 1), (2, 2)", "INSERT INTO orders_1 VALUES (3, 3)", "INSERT INTO orders_2 VALUES (4, 4)",
		"CREATE TABLE archive (id INT PRIMARY KEY)", "INSERT INTO archive VALUES (1)")
	s := startPipeline(t, dbs, nil, props{"millrace.keep.removed.rows": `shop\.archive`})
	db.Exec(t, "USE shop", "TRUNCATE orders_0", "INSERT INTO orders_0 VALUES (5, 5.25), (6, 6)", "RENAME TABLE orders_1 TO orders_3", "DROP TABLE orders_2", "TRUNCATE archive")
	s.verify(t).expect(t, 0, "shop_orders: 3 rows in MySQL")
	unlogged(t, db, "DELETE FROM orders_0 WHERE id = 6")
	s.verify(t, "--repair").expect(t, 0).expectDifferences(t, "undeleted east shop.orders_0 id=6")
	s.awaitLanded(t)
	duckDB.install(t, s)
	duckDB.expect(t, s, s.hive(t, "--dialect", "duckdb")+duckDB.selection("orders", "__table, id, amount", "shop_orders_latest")+duckDB.selection("kept", "id", "shop_archive_latest"),
		map[string][]string{"orders": {"orders_0|5|5.25", "orders_3|3|3.00"}, "kept": {"1"}})

	// Gaps go on while it runs. It may give up, but must not name a key.
	conn, stop := db.Conn(t), make(chan struct{})
	var changing sync.WaitGroup
	changing.Go(func() {
		for i := range 10 {
			for _, statement := range []string{"TRUNCATE shop.orders_0", fmt.Sprintf("INSERT INTO shop.orders_0 VALUES (%d, 1)", i), "RENAME TABLE shop.orders_0 TO shop.x, shop.orders_3 TO shop.orders_0, shop.x TO shop.orders_3"} {
				if _, err := conn.Execute(statement); err != nil {
					t.Error(err)
				}
			}
			select {
			case <-stop:
				return
			case <-time.After(700 * time.Millisecond):
			}
		}
	})
	during := s.verify(t, "--table", "shop_orders")
	close(stop)
	changing.Wait()
	during.expectDifferences(t)
	if during.status != 0 {
		during.expect(t, 1, "during each of 3 tries")
	}
	s.verify(t).expect(t, 0)
}
