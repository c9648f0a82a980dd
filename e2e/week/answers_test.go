//go:build servers && (long || hive || iceberg)

package week_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/shop"
)

// answer is what MySQL holds in the shards of one table.
type answer struct {
	table   string
	columns []column
	// rows counts each row, as text.
	rows map[string]int
}

// answers reads MySQL.
func (w *week) answers(t *testing.T) (all []answer) {
	for _, table := range w.tables {
		a := answer{table: table, rows: map[string]int{}}
		for _, s := range w.servers {
			for _, shard := range s.shards(t, table) {
				a.columns = s.columns(t, shard)
				values := make([]string, len(a.columns))
				for i, c := range a.columns {
					values[i] = c.asText("`")
				}
				for _, row := range s.db.Query(t, "SELECT "+strings.Join(values, ", ")+" FROM "+shard) {
					a.rows[a.normalize(row)]++
				}
			}
		}
		if len(a.rows) == 0 {
			t.Fatalf("the week has left no row in %s, so it would prove nothing; choose another seed", table)
		}
		all = append(all, a)
	}
	return all
}

// asText returns SQL for the column's value as text, which is in hex for strings and bytes.
// It uses concat, since Hive 3's CAST to a string rounds a wide decimal.
func (c column) asText(quote string) string {
	name := quote + c.name + quote
	value := "concat(" + name + ", '')"
	if c.is("var") {
		value = "hex(" + name + ")"
	}
	return "CASE WHEN " + name + " IS NULL THEN 'NULL' ELSE " + value + " END"
}

// normalize removes the differences in how engines print one value: the zeros at the end of a fraction, and exponents.
func (a answer) normalize(row []string) string {
	cells := make([]string, len(row))
	for i, value := range row {
		c := a.columns[i]
		if number, ok := new(big.Rat).SetString(value); ok && c.is("decimal") {
			value = number.FloatString(12)
		} else if (c.is("datetime") || c.is("timestamp")) && strings.Contains(value, ".") {
			value = strings.TrimSuffix(strings.TrimRight(value, "0"), ".")
		}
		cells[i] = c.name + "=" + value
	}
	return strings.Join(cells, " ")
}

// warehouseType is the type that the column must have in Hive and Spark.
func (c column) warehouseType() string {
	switch {
	case c.is("bigint unsigned"):
		return "decimal(20,0)"
	case c.is("datetime"), c.is("timestamp"):
		return "timestamp"
	case c.is("varchar"):
		return "string"
	case c.is("varbinary"):
		return "binary"
	}
	return c.sqlType
}

// engine is how a SQL engine writes names and types.
type engine struct {
	quote string
	// describe prints the name and the type of each column of the view %s.
	describe string
	// typeNames has the engine's names that are not Hive's.
	typeNames map[string]string
}

var (
	duckDB = engine{`"`, "SELECT column_name, column_type FROM (DESCRIBE %s)", map[string]string{"integer": "int", "varchar": "string", "blob": "binary"}}
	hive   = engine{quote: "`", describe: "DESCRIBE %s"}
)

// script prints the types and the rows of the view of each table's latest rows. prefix comes before the views' names.
func (e engine) script(answers []answer, prefix string) string {
	var script strings.Builder
	for _, a := range answers {
		view := prefix + a.table + "_latest"
		values := []string{"'row'", "'" + a.table + "'"}
		for _, c := range a.columns {
			values = append(values, c.asText(e.quote))
		}
		fmt.Fprintf(&script, "SELECT 'describe|%s';\n%s;\nSELECT concat_ws('|', %s) FROM %s;\n", a.table, fmt.Sprintf(e.describe, view), strings.Join(values, ", "), view)
	}
	return script.String()
}

// compare returns every way in which the output of [engine.script] differs from MySQL.
func (e engine) compare(answers []answer, output string) (differences error) {
	rows, types := map[string][][]string{}, map[[2]string]string{}
	var described string
	for line := range strings.Lines(output) {
		cells := strings.Split(strings.ReplaceAll(strings.TrimRight(line, "\n"), "\t", "|"), "|")
		switch {
		case len(cells) < 2:
		case cells[0] == "describe":
			described = cells[1]
		case cells[0] == "row":
			rows[cells[1]] = append(rows[cells[1]], cells[2:])
		default:
			types[[2]string{described, strings.TrimSpace(cells[0])}] = strings.ToLower(strings.TrimSpace(cells[1]))
		}
	}
	for _, a := range answers {
		got := map[string]int{}
		for _, row := range rows[a.table] {
			got[a.normalize(row)]++
		}
		if err := shop.Diff(got, a.rows); err != nil {
			differences = errors.Join(differences, fmt.Errorf("the rows of %s: %w", a.table, err))
		}
		for _, c := range a.columns {
			name := types[[2]string{a.table, c.name}]
			if cmp.Or(e.typeNames[name], name) != c.warehouseType() {
				differences = errors.Join(differences, fmt.Errorf("%s.%s is %s in MySQL, and has the type %q", a.table, c.name, c.sqlType, name))
			}
		}
	}
	return differences
}

// checkPlantedRow changes one row in MySQL without a trace in the binlog. The outputs that were right must then be found wrong.
func (w *week) checkPlantedRow(t *testing.T, outputs map[*engine][]string) {
	answers := w.plantRow(t)
	for e, all := range outputs {
		for _, output := range all {
			expectPlantedRow(t, e.compare(answers, output))
		}
	}
}

func (w *week) plantRow(t *testing.T) []answer {
	w.servers[1].exec(t, "SET sql_log_bin = 0", "UPDATE shop.customers SET title = 'planted' LIMIT 1")
	return w.answers(t)
}

func expectPlantedRow(t *testing.T, differences error) {
	t.Helper()
	if differences == nil || !strings.Contains(differences.Error(), "the rows of customers") {
		t.Errorf("a stale row was not noticed: %v", differences)
	}
}
