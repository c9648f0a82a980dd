//go:build servers

package warehouse_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// engine runs SQL in a pipeline's folder, and keeps its tables there.
type engine struct {
	dialect, program string
	command          func(context.Context) ([]string, error)
	// arguments run script.sql.
	arguments []string
	// set gives a job's variable its value, and quote is that of names.
	set, quote string
	// farZone gives the session a time zone that no view has.
	farZone string
}

var duckDB = engine{"duckdb", "duckdb", servers.DuckDBCommand, []string{"test.db", "-f", "script.sql"}, "SET VARIABLE %s = '%s';\n", `"`, "SET TimeZone = 'Australia/Adelaide';\n"}

// install puts the engine on the pipeline's PATH.
func (e engine) install(t *testing.T, s *pipeline) {
	t.Helper()
	command, err := e.command(t.Context())
	check(t, err)
	for i, word := range command {
		command[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	s.write(t, "bin/"+e.program, "#!/bin/sh\nexec "+strings.Join(command, " ")+` "$@"`+"\n")
}

func (e engine) name(identifier string) string {
	quoted := e.quote + strings.ReplaceAll(identifier, e.quote, e.quote+e.quote) + e.quote
	if e.dialect == "hive" && strings.Contains(identifier, "'") { // Hive 3's shell needs the quote closed.
		return quoted + " -- " + quoted + "\n"
	}
	return quoted
}

// selection prints each row as one line that starts with a label. A column may also be given as hex(name) or name['key'].
func (e engine) selection(label, columns, from string) string {
	values := []string{"'" + label + "'"}
	for column := range strings.SplitSeq(columns, ", ") {
		if !strings.ContainsAny(column, "([") {
			column = e.name(column)
		}
		text := "CAST(" + column + " AS STRING)"
		if e.dialect != "duckdb" { // Hive 3 casts a long decimal to NULL.
			text = "concat(" + column + ", '')"
		}
		values = append(values, "coalesce("+text+", 'NULL')")
	}
	return "SELECT concat_ws('|', " + strings.Join(values, ", ") + ") FROM " + from + ";\n"
}

// expect runs a script, and compares the lines of each label.
func (e engine) expect(t *testing.T, s *pipeline, script string, want map[string][]string) {
	t.Helper()
	s.write(t, "script.sql", script)
	ran := s.run(t, "", append([]string{"bin/" + e.program}, e.arguments...)...)
	if ran.status != 0 {
		t.Fatalf("%s\nThe script is in %s", ran, keep(t, script))
	}
	for label, lines := range want {
		var got []string
		for line := range strings.Lines(ran.stdout) {
			if row, labelled := strings.CutPrefix(strings.TrimSpace(line), label+"|"); labelled {
				got = append(got, row)
			}
		}
		got, lines = withoutLastZeros(got), withoutLastZeros(lines) // The engines differ in how many of them they print.
		slices.Sort(got)
		slices.Sort(lines)
		if len(lines) == 0 || !slices.Equal(got, lines) {
			t.Errorf("%s holds\n%s\nand should hold\n%s\nThe script is in %s", label, strings.Join(got, "\n"), strings.Join(lines, "\n"), keep(t, script))
		}
	}
}

// keep returns the path of a copy of a script, which outlasts the test. Scripts are too long for the log.
func keep(t *testing.T, script string) string {
	file, err := os.CreateTemp("", "millrace-*.sql") //nolint:usetesting // The copy must outlast the test.
	check(t, err)
	_, err = file.WriteString(script)
	check(t, errors.Join(err, file.Close()))
	return file.Name()
}

var lastZeros = regexp.MustCompile(`(?:\.0+|(\.[0-9]*[1-9])0+)\b`)

func withoutLastZeros(lines []string) (trimmed []string) {
	for _, line := range lines {
		trimmed = append(trimmed, lastZeros.ReplaceAllString(line, "$1"))
	}
	return trimmed
}

// jobs runs the job for each hour of a table, newest first and each twice.
func (e engine) jobs(t *testing.T, s *pipeline, table, job string) (script string) {
	t.Helper()
	var hours []string
	for key := range s.objects(t) {
		if hour, ours := strings.CutPrefix(path.Dir(key), "ods/"+table+"/"); ours {
			hours = append(hours, hour)
		}
	}
	slices.Sort(hours)
	for _, hour := range slices.Backward(slices.Compact(hours)) {
		for level := range strings.SplitSeq(hour, "/") {
			name, value, _ := strings.Cut(level, "=")
			script += fmt.Sprintf(e.set, name, value)
		}
		script += job + job
	}
	return script
}

// checkTables holds the engine's tables against MySQL, before and after DDL. failOver, unless nil, comes after the DDL.
func (e engine) checkTables(t *testing.T, s *pipeline, failOver func()) {
	e.install(t, s)
	random := rand.New(rand.NewPCG(2, 2))
	dbs := slices.Compact([]*testenv.MySQLServer{s.dbs["east"], s.dbs["west"]})
	printed := func(flags ...string) string { return s.hive(t, append(flags, "--dialect", e.dialect)...) }
	orders := func(flags ...string) string { return printed(append(flags, "--table", "shop_orders")...) }
	both := func(columns [2]string) string {
		return e.selection("view", "__name, __table, "+columns[0], "shop_orders_latest") +
			e.selection("full", "__name, __table, "+columns[0], "shop_orders_full WHERE "+e.name("__deleted")+" = 'false'")
	}

	// The full table starts from a load that has one row more than the files, and one that is out of date.
	for _, db := range dbs {
		db.Exec(t, slices.Concat(untouched(100), traffic(random, 30, "note"), []string{oddRow("binlog")})...)
	}
	s.awaitLanded(t)
	east := s.prefix("east")
	load := "CREATE TABLE sqooped AS SELECT '" + east + "' AS " + e.name("__name") + ", 'orders_1' AS " + e.name("__table") +
		", id, 'load' AS note, 1 AS qty, 2.5 AS price, " +
		"1000 AS made, 3 AS a, 4 AS b, 5 AS gone FROM (SELECT 100 AS id UNION ALL SELECT 900) ids;\n"
	full := orders("--print", "full", "--from", "sqooped")
	odd := e.selection("odd", "select, day, hour, Two Words, 名`字, it's/~, serial, hex(bytes)", "shop_odd_one_latest")
	oddRows := []string{"binlog|2024-02-29|7|a;b|表|5|18446744073709551615|00FF", "snapshot|2024-02-29|7|a;b|表|5|18446744073709551615|00FF"}
	odd += "SELECT concat('point|', CAST(CAST(spot['y'] AS DOUBLE) AS INT)) FROM shop_odd_one_latest;\n"
	want := s.orders(t, earlyColumns)
	e.expect(t, s, printed()+load+full+both(earlyColumns)+odd+e.selection("keyless", "n", "shop_keyless_changes"), map[string][]string{
		"view": want, "full": append(slices.Clone(want), east+"|orders_1|900|load|1|2.50|1970-01-01 00:00:01|3|4|5"),
		"odd": slices.Repeat(oddRows, len(s.dbs)), "point": slices.Repeat([]string{"2"}, 2*len(s.dbs)),
		"keyless": slices.Repeat([]string{"1"}, 2*len(s.dbs)),
	})

	for _, db := range dbs {
		db.Exec(t, untouched(101)...)
		alter(t, db)
	}
	s.awaitLanded(t)
	since := strings.Fields(full)[4]
	want = s.orders(t, lateColumns)
	loaded := east + "|orders_1|900|load|1|2.5000|1970-01-01 00:00:01|4|3|it's;${x}|3"
	e.expect(t, s, printed()+orders("--print", "full", "--since", since)+both(lateColumns),
		map[string][]string{"view": want, "full": append(slices.Clone(want), loaded)})

	if failOver != nil {
		failOver()
	}
	s.dbs["east"].Exec(t, traffic(random, 40, "remark", "note")...)
	s.awaitLanded(t)
	want = s.orders(t, lateColumns)
	e.expect(t, s, e.jobs(t, s, "shop_orders", orders("--print", "job", "--stored-as", "parquet"))+both(lateColumns),
		map[string][]string{"view": want, "full": append(slices.Clone(want), loaded)})
}
