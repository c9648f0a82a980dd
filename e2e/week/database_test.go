//go:build servers && (long || hive || iceberg)

package week_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// server is one of the two MySQL servers. db changes at a failover.
type server struct {
	name string
	db   *testenv.MySQLServer
}

// shardPatterns finds the MySQL tables that land in each warehouse table.
var shardPatterns = map[string]string{
	"orders":    `^shop[.]orders_[0-9]+$`,
	"users":     `^tenant_[0-9]+[.]users$`,
	"customers": `^shop[.]customers$`,
	"addresses": `^shop[.]addresses$`,
	"events":    `^shop[.]events$`,
	"visits":    `^shop[.]visits$`,
}

// keyless is the table that has no key.
const keyless = "visits"

var schema = []string{
	"CREATE DATABASE shop", "CREATE DATABASE tenant_0", "CREATE DATABASE tenant_1", "CREATE DATABASE scratch", "USE shop",
	`CREATE TABLE orders_0 (id INT PRIMARY KEY, note VARCHAR(20), qty INT, price DECIMAL(10,2) NOT NULL, rate DECIMAL(18,4), serial BIGINT UNSIGNED,
		due DATE, shipped DATE, made DATETIME, paid DATETIME(6), seen TIMESTAMP(3) NULL, a INT, b INT, code INT, gone INT, token VARBINARY(4))`,
	"CREATE TABLE orders_1 LIKE orders_0", "CREATE TABLE orders_2 LIKE orders_0",
	"CREATE TABLE tenant_0.users (id INT PRIMARY KEY, nick VARCHAR(20), born DATE, balance DECIMAL(30,10))", "CREATE TABLE tenant_1.users LIKE tenant_0.users",
	"CREATE TABLE customers (id INT PRIMARY KEY, title VARCHAR(20))",
	`CREATE TABLE addresses (id INT PRIMARY KEY, customer INT, city VARCHAR(20),
		FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE ON UPDATE CASCADE)`,
	`CREATE TABLE events (id INT PRIMARY KEY, kind INT NOT NULL, logged DATETIME(3)) PARTITION BY RANGE (id) (
		PARTITION p0 VALUES LESS THAN (6), PARTITION p1 VALUES LESS THAN (12), PARTITION p2 VALUES LESS THAN (18), PARTITION rest VALUES LESS THAN MAXVALUE)`,
	"CREATE TABLE visits (id INT, page INT)",
}

// maxID is small, so that shards share ids and rows change often.
const maxID = 24

// shards returns the tables that land in a warehouse table today, as database.table.
func (s *server) shards(t *testing.T, table string) (names []string) {
	t.Helper()
	for _, row := range s.db.Query(t, "SELECT CONCAT(TABLE_SCHEMA, '.', TABLE_NAME) AS n FROM information_schema.TABLES HAVING n REGEXP '"+shardPatterns[table]+"' ORDER BY n") {
		names = append(names, row[0])
	}
	return names
}

// column is a MySQL column. Its type is as information_schema has it, such as decimal(10,2).
type column struct {
	name, sqlType string
	nullable      bool
}

func (c column) is(prefix string) bool { return strings.HasPrefix(c.sqlType, prefix) }

func (s *server) columns(t *testing.T, shard string) (columns []column) {
	t.Helper()
	for _, row := range s.db.Query(t, "SHOW COLUMNS FROM "+shard) {
		columns = append(columns, column{row[0], row[1], row[2] == "YES"})
	}
	return columns
}

// literals are values for each type, with its extremes. The session's sql_mode makes one that is too large fit.
var literals = []struct {
	prefix string
	values []string
}{
	{"bigint unsigned", []string{"0", "9007199254740993", "9223372036854775807"}},
	{"bigint", []string{"-9223372036854775808", "9007199254740993", "5"}},
	{"int", []string{"-2147483648", "2147483647", "0", "7", "1234"}},
	{"decimal", []string{"0", "-0.01", "1234", "12.3456789012", "12345678901234.5678", "-99999999999999999999.9999999999"}},
	{"datetime", []string{"'1000-01-01 00:00:00'", "'1969-12-31 23:59:59.499999'", "'2026-03-08 02:30:00.123456'", "'9999-12-31 23:59:59'"}},
	{"date", []string{"'1000-01-01'", "'1969-12-31'", "'2024-02-29'", "'9999-12-31'"}},
	{"timestamp", []string{"'1970-01-01 00:00:01'", "'2026-11-01 06:30:00.5'", "'2038-01-19 03:14:07'"}},
	{"varbinary", []string{"x''", "x'00ff'", "x'd76df8'"}},
	{"varchar", []string{"''", "'007'", "'it''s \"é\"'", "'表😀'", `'{"price":1}'`}},
}

func (c column) literal(random *rand.Rand, hugeUnsigned bool) string {
	switch {
	case c.name == "id", c.name == "customer":
		return fmt.Sprint(random.IntN(maxID))
	case c.nullable && random.IntN(6) == 0:
		return "NULL"
	case c.is("bigint unsigned") && hugeUnsigned && random.IntN(2) == 0:
		return "18446744073709551615"
	}
	for _, l := range literals {
		if c.is(l.prefix) {
			return l.values[random.IntN(len(l.values))]
		}
	}
	panic("no values for " + c.sqlType)
}

// exec runs statements as an application with a lax sql_mode does, so that an ALTER may round or cut values.
func (s *server) exec(t *testing.T, statements ...string) {
	t.Helper()
	s.db.Exec(t, slices.Concat([]string{"SET NAMES utf8mb4, sql_mode = ''"}, statements)...)
}

// writes returns random statements for one MySQL table. None of them cascades.
func (w *week) writes(t *testing.T, s *server, shard string, count int) (statements []string) {
	t.Helper()
	columns := s.columns(t, shard)
	isParent := strings.HasSuffix(shard, ".customers")
	for range count {
		id, c := w.random.IntN(maxID), columns[w.random.IntN(len(columns))]
		switch roll := w.random.IntN(10); {
		case roll == 0 && !isParent:
			statements = append(statements, fmt.Sprintf("DELETE FROM %s WHERE id = %d LIMIT 1", shard, id))
		case roll < 4 && !(isParent && c.name == "id"):
			statements = append(statements, fmt.Sprintf("UPDATE IGNORE %s SET %s = %s WHERE id BETWEEN %d AND %d", shard, c.name, c.literal(w.random, w.hugeUnsigned), id, id+2))
		default:
			values := make([]string, len(columns))
			for i, c := range columns {
				values[i] = c.literal(w.random, w.hugeUnsigned)
			}
			statements = append(statements, fmt.Sprintf("INSERT IGNORE INTO %s VALUES (%s)", shard, strings.Join(values, ", ")))
		}
	}
	return statements
}

// traffic changes some rows of every table on a server.
func (w *week) traffic(t *testing.T, s *server, perShard int) {
	t.Helper()
	var statements []string
	for _, table := range tableNames {
		for _, shard := range s.shards(t, table) {
			statements = append(statements, w.writes(t, s, shard, perShard)...)
		}
	}
	s.exec(t, statements...)
}

// tableNames has a parent before its child.
var tableNames = []string{"orders", "users", "customers", "addresses", "events", keyless}
