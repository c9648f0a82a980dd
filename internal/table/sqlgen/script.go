// Package sqlgen writes the SQL that makes a [table.Table] readable in Hive, Spark or DuckDB: a table over its files,
// views of its changes and its latest rows, and a stored table of the latest rows.
package sqlgen

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/table"
)

// Options say for which engine a script is, and where the table's files are.
type Options struct {
	Dialect Dialect
	// Location is the URL of the table's directory. It ends in a slash.
	Location string
	// Extension is that of the files before any compression, such as .json.
	Extension string
	// ListPartitions returns the paths below Location that hold files. It is called only if the engine cannot find them itself.
	ListPartitions func() ([]string, error)
}

// Script is the statements for one table, and notes on what they cannot show.
type Script struct {
	Statements, Notes []string
	noted             map[string]bool
}

func (s *Script) add(statements ...string) { s.Statements = append(s.Statements, statements...) }

func (s *Script) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !s.noted[note] {
		s.noted[note] = true
		s.Notes = append(s.Notes, note)
	}
}

var notInNames = regexp.MustCompile(`[^a-z0-9_]`)

// PlainName returns the name that a table or a partition column has in SQL.
func PlainName(name string) string { return notInNames.ReplaceAllString(strings.ToLower(name), "_") }

// Generator writes the script of one table. Each of Views, FullTable and MergeJob adds to the script.
type Generator struct {
	Script
	sql   Dialect
	table *table.Table
	files *filesTable
	// columns are those of the table's columns that the engine can have.
	columns []*table.Column
}

// New fails if the engine cannot have a column of the table's key.
func New(t *table.Table, options Options) (*Generator, error) {
	g := &Generator{Script: Script{noted: map[string]bool{}}, sql: options.Dialect, table: t}
	g.files = newFilesTable(t, options, &g.Script)
	for _, c := range t.Columns {
		switch {
		case g.files.field(c.Name) != nil && g.sql.typeOf(c.Encoding) != "":
			g.columns = append(g.columns, c)
			g.noteLimitsOf(c)
		case c.IsKey:
			return nil, fmt.Errorf("Hive cannot have the key's column %q; rename it, or set field.name.adjustment.mode=avro on the source", c.Name)
		}
	}
	return g, nil
}

// doubleDigits is how many digits survive a double, through which DuckDB reads a JSON number that has a fraction.
const doubleDigits = 15

// noteLimitsOf notes the values of a column that the views cannot show as MySQL has them.
func (g *Generator) noteLimitsOf(c *table.Column) {
	switch c.Form {
	case table.Base64Decimal:
		g.note("%s holds decimals in base64; set decimal.handling.mode=string on the source", c.Name)
	case table.Mixed:
		g.note("the type of %s has changed, and older rows keep their encoding; millrace verify --repair lands them again", c.Name)
	}
	for _, s := range g.table.Shards {
		if g.sql == (DuckDB{}) && exceedsDouble(c.CurrentField(s)) {
			g.note("DuckDB keeps only %d digits of %s; set decimal.handling.mode=string on the source", doubleDigits, c.Name)
		}
		first, wasAdded := c.FirstField(s), c.FieldIn(s, s.Versions[0]) == nil
		if wasAdded && first != nil && first.Column != nil && first.Column.BackfillUnknown {
			g.note("rows from before %s was added show NULL for it; millrace verify --repair lands them again", c.Name)
		}
	}
}

// exceedsDouble reports whether a field holds exact fractions, as JSON numbers, with more digits than a double has.
func exceedsDouble(f *table.Field) bool {
	if f == nil || f.Column == nil || f.Quoted || f.Kind == table.Double {
		return false
	}
	return f.Column.SQLType.Scale > 0 && f.Column.SQLType.Precision > doubleDigits
}

// tableName returns the quoted name of one of the SQL tables or views, such as `shop_orders_latest` for "latest".
func (g *Generator) tableName(suffix string) string {
	return g.sql.quote(PlainName(g.table.Name) + "_" + suffix)
}

func (g *Generator) columnList() string {
	names := make([]string, len(g.columns))
	for i, c := range g.columns {
		names[i] = g.sql.quote(c.Name)
	}
	return strings.Join(names, ", ")
}

// as names a value after its column, unless it is the column itself.
func (g *Generator) as(value string, c *table.Column) string {
	if name := g.sql.quote(c.Name); value != name {
		return value + " AS " + name
	}
	return value
}

// selectNewest selects the highest-ranking row of each key and shard. tieBreakers rank the rows that the metadata does not.
func (g *Generator) selectNewest(from string, tieBreakers ...string) string {
	metadata := &g.table.Metadata
	var groups, ranks []string
	for _, c := range g.columns {
		if c.IsKey || metadata.NamesShard(c.Name) {
			groups = append(groups, g.sql.quote(c.Name))
		}
	}
	for _, name := range slices.Concat(metadata.Ranking(), tieBreakers) {
		if name == metadata.File { // binlog.1000000 follows binlog.999999
			ranks = append(ranks, "length("+g.sql.quote(name)+") DESC NULLS LAST")
		}
		ranks = append(ranks, g.sql.quote(name)+" DESC NULLS LAST")
	}
	return fmt.Sprintf("SELECT %s\nFROM (\n  SELECT *, row_number() OVER (\n    PARTITION BY %s\n    ORDER BY %s\n  ) AS millrace_rank\n  FROM %s\n) ranked\nWHERE millrace_rank = 1",
		g.columnList(), strings.Join(groups, ", "), strings.Join(ranks, ", "), from)
}

// caseByShard returns an expression that gives the rows of each shard their own one of values.
func (g *Generator) caseByShard(shards []*table.Shard, values []string) string {
	var cases strings.Builder
	last := values[len(values)-1]
	for i, s := range shards {
		if values[i] == last {
			continue
		}
		var tests []string
		for _, f := range g.table.Metadata.ShardFields(s.ID) {
			tests = append(tests, g.sql.quote(f.Name)+" = "+g.sql.literal(f.Value))
		}
		fmt.Fprintf(&cases, "\n    WHEN %s THEN %s", strings.Join(tests, " AND "), values[i])
	}
	if cases.Len() == 0 {
		return last
	}
	return "CASE" + cases.String() + "\n    ELSE " + last + " END"
}
