package sqlgen

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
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

func TestHowAColumnIsReadAfterDDL(t *testing.T) {
	a, b := column(1, "a", "int"), column(2, "b", "int")
	const beforeAlter = "__source_ts_ms < 1772323202001 OR __source_ts_ms < 1772323202001 AND " +
		"(length(__file) < 13 OR length(__file) = 13 AND __file < 'binlog.000001' OR __file = 'binlog.000001' AND __pos < 2)"
	for _, c := range []struct {
		altered []connect.Column
		want    string
	}{
		{[]connect.Column{id, column(1, "c", "int"), b}, "coalesce(c, a) AS c"},
		{[]connect.Column{id, column(1, "b", "int"), column(2, "a", "int")}, "CASE WHEN " + beforeAlter + " THEN a ELSE b END AS b"},
		{[]connect.Column{id, a, column(3, "b", "int")}, "THEN CAST(NULL AS INT) ELSE b END AS b"},
		{[]connect.Column{id, withBackfill(column(3, "c", "int"), connect.Int32(7), false)}, "coalesce(c, CAST('7' AS INT)) AS c"},
		{[]connect.Column{id, withBackfill(column(3, "c", "int"), connect.Int32(7), true)}, "THEN CAST('7' AS INT) ELSE c END AS c"},
		{[]connect.Column{id, column(3, "c", "bigint unsigned")}, "CASE WHEN c < 0 THEN c + CAST('18446744073709551616' AS DECIMAL(20,0)) ELSE c END"},
	} {
		p := tabletest.New(t, tabletest.Unwrap, nil)
		p.Create("orders", id, a, b).Alter(c.altered...)
		g := generator(t, p.Table(), Hive{})
		if err := g.Views(); err != nil {
			t.Fatal(err)
		}
		wantIn(t, g.Statements, c.want, "MSCK REPAIR TABLE orders_files", "PARTITION BY id, __name, __db, __table ORDER BY __source_order DESC")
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
	wantIn(t, hive.Notes, `the field "a;b" is left out`)
	wantIn(t, duckDB.Statements, `coalesce("q""", 'it''s ${x};')`, `AS "a;b"`, "'s3a://b/orders/*/*/*.json*'")
}

func TestTheFullTable(t *testing.T) {
	p := tabletest.New(t, tabletest.Unwrap, nil)
	orders := p.Create("orders_0", id, column(1, "day", "date"))
	p.Create("orders_1", id, column(1, "day", "date"))
	since := p.Table().ChangedAt()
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
	wantIn(t, seeded.Statements, "CAST('false' AS STRING) AS __deleted, CAST('east' AS STRING) AS __name", "CAST(NULL AS STRING) AS __source_order", "FROM sqoop.orders")
	wantIn(t, seeded.Notes, "must have the column __table", "must have moment as a count since 1970")
	wantIn(t, script(func(g *Generator) {
		if err := g.MigrateFullTable(since); err != nil {
			t.Fatal(err)
		}
	}).Statements, "CAST(day AS BIGINT) * 86400000000 AS moment")
}

func TestWideningHoldsBoth(t *testing.T) {
	of := func(kind table.Kind) table.Encoding { return table.Encoding{Kind: kind} }
	decimal := table.Encoding{Kind: table.Decimal, Precision: 10, Scale: 2}
	date := table.Encoding{Kind: table.Int, Form: table.SinceEpoch, Unit: 24 * time.Hour}
	datetime := table.Encoding{Kind: table.BigInt, Form: table.SinceEpoch, Unit: time.Microsecond}
	for _, c := range []struct {
		a, b           table.Encoding
		column, stored string
	}{
		{of(table.Int), decimal, "DECIMAL(12,2)", "DECIMAL(12,2)"},
		{of(table.Int), table.UnsignedBigInt, "DECIMAL(20,0)", "DECIMAL(20,0)"},
		{of(table.Int), table.Encoding{Kind: table.Decimal, Precision: 38, Scale: 30}, "STRING", "STRING"},
		{of(table.Boolean), of(table.Int), "INT", "STRING"},
		{of(table.Boolean), of(table.Boolean), "BOOLEAN", "BOOLEAN"},
		{date, datetime, "BIGINT", "BIGINT"},
		{datetime, of(table.Text), "STRING", "STRING"},
		{decimal, of(table.Double), "DOUBLE", "DOUBLE"},
		{of(table.Text), of(table.FlatStruct), "", ""},
	} {
		for _, pair := range [][2]table.Encoding{{c.a, c.b}, {c.b, c.a}} {
			column, stored := Hive{}.typeOf(pair[0].Widen(pair[1])), Hive{}.typeOf(storedType{}.widen(pair[0]).widen(pair[1]).Encoding)
			if column != c.column || stored != c.stored {
				t.Errorf("%+v gives %q and %q, want %q and %q", pair, column, stored, c.column, c.stored)
			}
		}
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
				if err := errors.Join(g.Views(), g.MigrateFullTable(model.ChangedAt())); err != nil {
					b.Fatal(err)
				}
				g.MergeJob()
			}
		})
	}
}
