//go:build servers

package pipeline_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

var (
	seed       = flag.Uint64("seed", 1, "seed of the random tables and values")
	tableCount = flag.Int("tables", 24, "how many random tables to make")
)

// Each row is written three times: into a table that the snapshot reads, into that table once the binlog is read, and
// into a copy whose definition comes from the binlog.
const rowsPerTable = 12

// randomTable is a table's columns but for id, and the SQL of its rows.
type randomTable struct {
	columns     []columnType
	definitions []string
	rows        []string
}

func newRandomTable(r random) (t randomTable) {
	var nullable []bool
	for i := range 3 + r.IntN(10) {
		c, isNullable := r.columnType(), r.IntN(2) == 0
		definition := fmt.Sprintf("c%d %s %s", i, c.sql, map[bool]string{true: "NULL", false: "NOT NULL"}[isNullable])
		if c.literal != "" && r.IntN(2) == 0 {
			definition += " DEFAULT " + c.literal
		}
		t.columns = append(t.columns, c)
		t.definitions = append(t.definitions, definition)
		nullable = append(nullable, isNullable)
	}
	for range rowsPerTable {
		values := make([]string, len(t.columns))
		for i, c := range t.columns {
			values[i] = c.value()
			if nullable[i] && r.IntN(4) == 0 {
				values[i] = "NULL"
			}
		}
		t.rows = append(t.rows, strings.Join(values, ", "))
	}
	return t
}

func (t randomTable) create(name string) string {
	return fmt.Sprintf("CREATE TABLE %s (id INT AUTO_INCREMENT PRIMARY KEY, %s)", name, strings.Join(t.definitions, ", "))
}

func (t randomTable) insert(name string) string {
	return fmt.Sprintf("INSERT INTO %s VALUES (NULL, %s)", name, strings.Join(t.rows, "), (NULL, "))
}

// checkRandomValues runs the examples without decimal.handling.mode, and compares what lands with MySQL's own SELECT.
func checkRandomValues(t *testing.T, e *examples, worker *testenv.Worker) {
	r := random{rand.New(rand.NewPCG(*seed, 0))}
	session := []string{"SET NAMES utf8mb4, sql_mode = ''", "CREATE DATABASE IF NOT EXISTS random", "USE random"}
	tables := map[string]randomTable{}
	var beforeStart, afterStart []string
	for i := range *tableCount {
		table, scanned, logged := newRandomTable(r), fmt.Sprint("scanned", i), fmt.Sprint("logged", i)
		tables[scanned], tables[logged] = table, table
		beforeStart = append(beforeStart, table.create(scanned), table.insert(scanned))
		afterStart = append(afterStart, table.insert(scanned), table.create(logged), table.insert(logged))
	}
	e.db.Exec(t, append(session, beforeStart...)...)

	e.source.Name = "random"
	delete(e.source.Config, "decimal.handling.mode")
	delete(e.source.Config, "database.server.id")
	e.source.Config["database.include.list"] = "random"
	e.source.Config["topic.prefix"] = "mysql.shop"
	e.source.Config["schema.history.internal.kafka.topic"] = "history.random"
	post(t, worker, e.source)
	e.kafka.AwaitRecords(t, "mysql.shop.random.scanned0", 1)
	e.db.Exec(t, append(session, afterStart...)...)

	var landed map[string]map[string]any
	testenv.Eventually(t, func() error {
		worker.RequireNoFailure(t, e.source.Name)
		worker.RequireNoFailure(t, sinkName)
		landed = landedRandomRows(t, e)
		if len(landed) < *tableCount*rowsPerTable*3 {
			return fmt.Errorf("only %d rows have landed", len(landed))
		}
		return nil
	})
	for name, table := range tables {
		table.compare(t, e.db, name, landed)
	}
}

// landedRandomRows returns each row by its table and id.
func landedRandomRows(t *testing.T, e *examples) map[string]map[string]any {
	rows := map[string]map[string]any{}
	for key, content := range e.store.Objects(t, sinkName) {
		decoder := json.NewDecoder(bytes.NewReader(content))
		decoder.UseNumber()
		for strings.Contains(key, "shop_random.") && decoder.More() {
			var row map[string]any
			check(t, decoder.Decode(&row))
			rows[fmt.Sprint(row["__table"], " ", row["id"])] = row
		}
	}
	return rows
}

func (t randomTable) compare(test *testing.T, db *testenv.MySQLServer, name string, landed map[string]map[string]any) {
	query := "SELECT id"
	for i, c := range t.columns {
		query += ", " + fmt.Sprintf(c.selectAs, fmt.Sprint("c", i))
	}
	for _, stored := range db.Query(test, query+" FROM random."+name) {
		for i, c := range t.columns {
			value, present := landed[name+" "+stored[0]][fmt.Sprint("c", i)]
			got, want := servers.Null, stored[i+1]
			if value != nil {
				got = c.text(value)
			}
			if want != servers.Null && c.normalize != nil {
				want = c.normalize(want)
			}
			if got != want || !present {
				test.Errorf("%s, id %s, %s: %v landed, which is %q; MySQL has %q", name, stored[0], t.definitions[i], value, got, want)
			}
		}
	}
}
