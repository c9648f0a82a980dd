package sqlgen

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

// The suite e2e/warehouse runs the SQL in the engines. These tests hold the choices that lead to it.

var (
	column = tabletest.Column
	id     = column(0, "id", "int")
)

func generator(t testing.TB, model *table.Table, dialect Dialect) *Generator {
	t.Helper()
	g, err := New(model, Options{
		Dialect: dialect, Location: "s3a://b/orders/", Extension: ".json",
		ListPartitions: func() ([]string, error) { return []string{"2026/03", "stray"}, nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func wantIn(t *testing.T, lines []string, wants ...string) {
	t.Helper()
	text := strings.Join(strings.Fields(strings.ReplaceAll(strings.Join(lines, "; "), "`", "")), " ")
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, strings.Join(lines, "\n"))
		}
	}
}

func withBackfill(c connect.Column, backfill connect.Value, nullable bool) connect.Column {
	c.Backfill, c.Schema.Optional = backfill, nullable
	return c
}

func TestWhenARowsPositionChoosesItsField(t *testing.T) {
	a, b := column(1, "a", "int"), column(2, "b", "int")
	for name, c := range map[string]struct {
		altered    []connect.Column
		byPosition bool
	}{
		"renamed":             {[]connect.Column{id, column(1, "c", "int"), b}, false},
		"widened":             {[]connect.Column{id, column(1, "a", "bigint"), b}, false},
		"added with NOT NULL": {[]connect.Column{id, withBackfill(column(3, "c", "int"), connect.Int32(7), false)}, false},
		"added with NULL":     {[]connect.Column{id, withBackfill(column(3, "c", "int"), connect.Int32(7), true)}, true},
		"swapped":             {[]connect.Column{id, column(1, "b", "int"), column(2, "a", "int")}, true},
		"dropped and added":   {[]connect.Column{id, a, column(3, "b", "int")}, true},
		"made unsigned":       {[]connect.Column{id, column(1, "a", "bigint unsigned")}, true},
	} {
		p := tabletest.New(t, tabletest.Unwrap, nil)
		p.Create("orders", id, a, b).Alter(c.altered...)
		g := generator(t, p.Table(), Hive{})
		if err := g.Views(); err != nil {
			t.Fatal(err)
		}
		if script := strings.Join(g.Statements, "\n"); strings.Contains(script, "'binlog.000001'") != c.byPosition {
			t.Errorf("%s:\n%s", name, script)
		}
		wantIn(t, g.Statements, "MSCK REPAIR TABLE orders_lines", "PARTITION BY id, __name, __db, __table ORDER BY __source_order DESC")
	}
}

func TestObjectsForACatalog(t *testing.T) {
	p := tabletest.New(t, tabletest.Unwrap, nil)
	p.Create("orders", id, column(1, "Dt", "date"))
	g, err := New(p.Table(), Options{Dialect: Hive{}, Location: "s3a://b/orders/", Extension: ".json", Database: "ods", FloorsLocation: "s3a://b/floors/"})
	if err != nil {
		t.Fatal(err)
	}
	o, err := g.Objects()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, table := range o.Tables {
		got = append(got, fmt.Sprint(table.Name, table.Columns[len(table.Columns)/5], table.Partitions))
	}
	for _, view := range o.Views {
		got = append(got, fmt.Sprint(view.Name, view.Columns[1]), view.Query)
	}
	wantIn(t, got, "orders_lines{millrace_line string} [{dt string}]", "[{dt_dir string}]", "orders_floors{millrace_line string} []",
		"orders_latest{dt date}", "FROM ods.orders_lines", "FROM ods.orders_changes", "FROM ods.orders_floors")
	for path, want := range map[string]string{"dt=x%3Ay": "[x:y] true", "dt=": "[__HIVE_DEFAULT_PARTITION__] true", "day=1": "[] false", "dt=1/hour=2": "[] false"} {
		if got := fmt.Sprint(o.PartitionValues(path)); got != want {
			t.Errorf("%s has the values %s, want %s", path, got, want)
		}
	}
}

func TestAMixThatParquetCannotHoldLeavesOneColumnOut(t *testing.T) {
	p := tabletest.New(t, tabletest.Unwrap, nil)
	p.Create("orders", id, column(1, "a", "int"), column(2, "b", "int")).Alter(id, column(1, "a", "bigint"), column(2, "b", "varchar"))
	g, err := New(p.Table(), Options{Dialect: Hive{}, Extension: ".parquet"})
	if err := errors.Join(err, g.Views()); err != nil {
		t.Fatal(err)
	}
	wantIn(t, g.Statements, "( id INT, a BIGINT, __deleted STRING,")
	wantIn(t, g.Notes, `the column "b" is left out, since no one type reads it from all the Parquet files`)
}

func TestAvroDecimalsOfTwoScalesNeedAPosition(t *testing.T) {
	price := func(scale int) connect.Column {
		c := column(1, "price", "decimal")
		c.SQLType.Scale = scale
		c.Schema = &connect.Schema{Type: connect.TypeBytes, Name: connect.LogicalDecimal, Optional: true}
		c.Schema.Parameters = []connect.Parameter{{Name: "scale", Value: fmt.Sprint(scale)}, {Name: "connect.decimal.precision", Value: "10"}}
		return c
	}
	for fields, want := range map[string]string{"file,pos": "price BINARY", "source.order": `the column "price" is left out, since its scale differs`} {
		p := tabletest.New(t, tabletest.Unwrap.With(connect.Props{"transforms.unwrap.add.fields": fields}), nil)
		p.Create("orders", id, price(2)).Alter(id, price(4))
		g, err := New(p.Table(), Options{Dialect: Hive{}, Extension: ".avro"})
		if err := errors.Join(err, g.Views()); err != nil {
			t.Fatal(err)
		}
		wantIn(t, slices.Concat(g.Statements, g.Notes), want)
	}
}

func TestSwappedNamesNeedAPosition(t *testing.T) {
	p := tabletest.New(t, tabletest.Unwrap.With(connect.Props{"transforms.unwrap.add.fields": "source.order"}), nil)
	p.Create("orders", id, column(1, "a", "int"), column(2, "b", "int")).Alter(id, column(1, "b", "int"), column(2, "a", "int"))
	if err := generator(t, p.Table(), Hive{}).Views(); err == nil || !strings.Contains(err.Error(), "add file, pos and source.ts_ms") {
		t.Error(err)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	p := tabletest.New(t, tabletest.Unwrap, nil)
	p.Files.Path = "2026/01"
	p.Create("orders", id, column(1, "a;b", "int"), column(2, "level1", "int")).
		Alter(id, column(1, "a;b", "int"), column(2, "level1", "int"), withBackfill(column(3, `q"`, "varchar"), connect.String("it's ${x};"), false))
	hive, duckDB := generator(t, p.Table(), Hive{}), generator(t, p.Table(), DuckDB{})
	for _, g := range []*Generator{hive, duckDB} {
		if err := g.Views(); err != nil {
			t.Fatal(err)
		}
	}
	wantIn(t, hive.Statements, `'it\u0027s \u0024{x}\u003b'`, `q" -- q"`, "PARTITION (level1_dir = '2026', level2 = '03') LOCATION 's3a://b/orders/2026/03'; CREATE")
	wantIn(t, hive.Notes, `the column "a;b" is left out`)
	wantIn(t, duckDB.Statements, `'it''s ${x};'`, `AS "q"""`, `AS "a;b"`, "'s3a://b/orders/*/*/*.json*'")
}

func TestHiveSearchesOnlyForPlainPartitions(t *testing.T) {
	for path, want := range map[string]string{
		"kind=a b": "MSCK REPAIR TABLE orders_lines", "kind=x%3Ay": "(kind = 'x:y') LOCATION '/kind=x%3Ay'", "kind=#1": "(kind = '#1')", "kind=a=b": "(kind = 'a=b')",
	} {
		p := tabletest.New(t, tabletest.Unwrap, nil)
		p.Files.Path = "kind=a"
		p.Create("orders", id)
		g, err := New(p.Table(), Options{Dialect: Hive{}, Location: "/", Extension: ".json", ListPartitions: func() ([]string, error) { return []string{path}, nil }})
		if err := errors.Join(err, g.Views()); err != nil {
			t.Fatal(err)
		}
		wantIn(t, g.Statements, want)
	}
}

func TestTheFullTable(t *testing.T) {
	p := tabletest.New(t, tabletest.Unwrap, nil)
	orders := p.Create("orders_0", id, column(1, "day", "date"))
	p.Create("orders_1", id, column(1, "day", "date"))
	orders.Alter(id, column(1, "moment", "datetime"))
	script := func(write func(*Generator)) *Generator {
		g := generator(t, p.Table(), Hive{StoredAs: "ORC"})
		write(g)
		return g
	}
	wantIn(t, script((*Generator).FullTable).Statements, "CREATE TABLE orders_full STORED AS ORC AS SELECT id, moment,")
	wantIn(t, script((*Generator).MergeJob).Statements,
		"LOCATION 's3a://b/orders/dt=${hivevar:dt}/'", "FROM orders_changes WHERE dt = '${hivevar:dt}'", "ALTER TABLE orders_full_next RENAME TO orders_full")
	seeded := script(func(g *Generator) { g.FullTableFrom("sqoop.orders") })
	wantIn(t, seeded.Statements, "'false' AS", "'east' AS", "FROM sqoop.orders")
	wantIn(t, seeded.Notes, "must have the column __table")
}

// A planner that writes out the named values takes minutes over some megabytes.
func TestValuesStaySmallWhenWrittenOut(t *testing.T) {
	p := tabletest.New(t, tabletest.Unwrap.With(connect.Props{
		"transforms": "unwrap,text", "transforms.text.type": "HiveText", "transforms.text.time.zone": "Europe/Berlin",
	}), nil)
	p.Create("orders", id, column(1, "seen", "timestamp"), column(2, "made", "datetime"), column(3, "span", "time"))
	zone, err := javatime.ParseZone("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	g, err := New(p.Table(), Options{Dialect: Hive{}, Extension: ".json", Zone: zone})
	if err != nil {
		t.Fatal(err)
	}
	view, err := g.changesView()
	if err != nil {
		t.Fatal(err)
	}
	sizes, largest := map[string]int{}, 0
	for _, value := range slices.Backward(regexp.MustCompile(`(?m)^  (.*) AS (v[0-9]+),?$`).FindAllStringSubmatch(view.Query, -1)) {
		size := len(value[1])
		for _, used := range valueName.FindAllString(value[1], -1) {
			size += sizes[used]
		}
		sizes[value[2]], largest = size, max(largest, size)
	}
	if largest < 1000 || largest > 500_000 {
		t.Errorf("the largest value has %d characters when it is written out", largest)
	}
}

// BenchmarkWideTable builds the model and all SQL for a table in which ten ALTERs have each renamed a column and added one.
// Ten times the columns should take ten times as long.
func BenchmarkWideTable(b *testing.B) {
	for _, count := range []int{100, 1000} {
		p := tabletest.New(b, tabletest.Unwrap, nil)
		columns := []connect.Column{id}
		for i := 1; i < count; i++ {
			columns = append(columns, column(i, fmt.Sprint("c", i), "int"))
		}
		wide := p.Create("orders", columns...)
		for i := 1; i <= 10; i++ {
			columns = append(slices.Clone(columns), column(count+i, fmt.Sprint("added", i), "int"))
			columns[i].Name = fmt.Sprint("renamed", i)
			wide.Alter(columns...)
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				model := p.Table()
				g := generator(b, model, Hive{})
				if err := errors.Join(g.Views(), g.MigrateFullTable(Since{Time: model.ChangedAt()})); err != nil {
					b.Fatal(err)
				}
				g.MergeJob()
			}
		})
	}
}

func TestAColumnWithATakenNameIsReadFromItsOwnMember(t *testing.T) {
	withSchemas := connect.Props{"value.converter": "JsonConverter", "value.converter.schemas.enable": "true"}
	envelopes := tabletest.New(t, withSchemas, withSchemas)
	envelopes.Create("orders", id, column(1, "__table", "int"))
	g, err := New(envelopes.Table(), Options{Dialect: Hive{}, Extension: ".parquet"})
	if err := errors.Join(err, g.Views()); err != nil {
		t.Fatal(err)
	}
	wantIn(t, g.Statements, "after STRUCT<id:INT,__table:INT>", "after.__table", "source.table", "AS __table_2,", "AS __table,")
	wantIn(t, g.Notes, `the column "__table" is shown as "__table_2"`)

	rows := tabletest.New(t, tabletest.Unwrap, nil)
	rows.Create("orders", id, column(1, "__TABLE", "int"))
	if _, err := New(rows.Table(), Options{Dialect: Hive{}, Extension: ".parquet"}); err == nil || !strings.Contains(err.Error(), "land JSON") {
		t.Errorf("two names in a Parquet file that differ only in letter case give %v", err)
	}
}
