//go:build servers

package warehouse_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

var shards = []string{"orders_0", "orders_1"}

// startShop returns a server whose shards have the same few ids.
func startShop(t *testing.T, options ...testenv.MySQLOption) *testenv.MySQLServer {
	t.Helper()
	db := testenv.StartMySQL(t, options...)
	db.Exec(t, "CREATE DATABASE shop", "USE shop",
		"CREATE TABLE orders_0 (id INT PRIMARY KEY, note VARCHAR(20), qty INT, price DECIMAL(8,2), made DATETIME, a INT, b INT, gone INT)",
		"CREATE TABLE orders_1 LIKE orders_0",
		"CREATE TABLE `odd-one` (`select` VARCHAR(9), day DATE, `hour` INT, `Two Words` TEXT, `名``字` TEXT, `it's/~` INT, `a.b` INT, "+
			"serial BIGINT UNSIGNED, doc JSON, at TIMESTAMP(3) NULL, ratio FLOAT, spot POINT, bytes VARBINARY(4), PRIMARY KEY (`select`, day))",
		oddRow("snapshot"), "CREATE TABLE keyless (n INT)", "INSERT INTO keyless VALUES (1), (1)")
	db.Exec(t, traffic(rand.New(rand.NewPCG(1, uint64(db.Port))), 15, "note")...)
	return db
}

func oddRow(key string) string {
	return "INSERT INTO shop.`odd-one` VALUES ('" + key + `', '2024-02-29', 7, 'a;b', '表', 5, 6, 18446744073709551615, ` +
		`'{"b": [1.0, 1e20, "<é>"], "a": null}', '2024-02-29 12:00:00.5', 1.2345678, POINT(1, 2), x'00ff')`
}

// traffic returns seeded statements. text names the shards' second column, or is a name for each.
func traffic(random *rand.Rand, count int, text ...string) (statements []string) {
	for range count {
		i, id, n := random.IntN(len(shards)), random.IntN(12), random.IntN(1e6)
		table, column := "shop."+shards[i], text[i%len(text)]
		switch random.IntN(6) {
		case 0:
			statements = append(statements, fmt.Sprintf("DELETE FROM %s WHERE id = %d", table, id))
		case 1:
			statements = append(statements, fmt.Sprintf("UPDATE IGNORE %s SET id = %d WHERE id = %d", table, n%12, id))
		case 2: // Several changes to one key within one rows event.
			statements = append(statements, fmt.Sprintf(
				"INSERT INTO %s (id, qty) VALUES (%[2]d, 1), (%[2]d, 2), (%[2]d, 3) ON DUPLICATE KEY UPDATE qty = VALUES(qty) + %d", table, id, n))
		default:
			statements = append(statements, fmt.Sprintf("REPLACE INTO %s (id, %s, qty, price, made, a, b) VALUES (%d, NULLIF('n%d', 'n0'), %d, %[5]d / 100, "+
				"FROM_UNIXTIME(1700000000 + %[5]d / 7), %[5]d + 1, -%[5]d)", table, column, id, n%4, n))
		}
	}
	return statements
}

// untouched are rows that no traffic changes, so the view must read them from old files.
func untouched(id int) (statements []string) {
	for _, shard := range shards {
		statements = append(statements, fmt.Sprintf("INSERT INTO shop.%s VALUES (%d, 'old', 1, 1.25, '2020-01-02 03:04:05', 10, 20, 30)", shard, id))
	}
	return statements
}

// alter changes the shards in every way that the view must follow. All but the second shard's note get renamed.
func alter(t *testing.T, db *testenv.MySQLServer) {
	t.Helper()
	for _, shard := range shards {
		table := "ALTER TABLE shop." + shard
		db.Exec(t, table+" MODIFY qty BIGINT, MODIFY price DECIMAL(24,4), MODIFY made DATETIME(6)",
			table+" RENAME COLUMN a TO b, RENAME COLUMN b TO a", table+" DROP gone",
			table+` ADD gone VARCHAR(9) DEFAULT 'it''s;${x}', ADD state INT NOT NULL DEFAULT 3`,
			"INSERT INTO shop."+shard+" VALUES (200, 'new', 5000000000, 12345678901234567890.1234, '2020-01-02 03:04:05.678901', 1, 2, NULL, 4)")
	}
	// As gh-ost does it.
	db.Exec(t, "USE shop", "CREATE DATABASE shadow", "CREATE TABLE shadow.ghost LIKE orders_0", "ALTER TABLE shadow.ghost CHANGE note remark TEXT",
		"INSERT INTO shadow.ghost SELECT * FROM orders_0", "RENAME TABLE orders_0 TO shadow.old, shadow.ghost TO orders_0")
}

// The columns of an order before and after alter, as an engine has them and as MySQL gives the same.
var (
	earlyColumns = [2]string{"id, note, qty, price, made, a, b, gone", "id, note, qty, price, made, a, b, gone"}
	lateColumns  = [2]string{
		"id, remark, qty, price, made, a, b, gone, state",
		"id, note, qty, price, made, a, b, gone, state",
	}
)

// orders returns every row of every shard as a line.
func (s *pipeline) orders(t *testing.T, columns [2]string) (lines []string) {
	t.Helper()
	for name, db := range s.dbs {
		for i, shard := range shards {
			list := columns[1]
			if i == 0 && columns == lateColumns {
				list = strings.Replace(list, "note", "remark", 1)
			}
			for _, row := range db.Query(t, "SELECT "+list+" FROM shop."+shard) {
				lines = append(lines, s.prefix(name)+"|"+shard+"|"+strings.Join(row, "|"))
			}
		}
	}
	return lines
}
