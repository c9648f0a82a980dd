package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

// The columns that the views have besides the table's.
const (
	// unreadableColumn names the columns that are NULL only because their type cannot hold the landed value.
	unreadableColumn = "millrace_unreadable"
	// keyColumn holds the times in a key as text. The typed columns may not tell two keys apart:
	// when clocks go back two instants look the same, and Spark moves a time that its session's zone skips.
	keyColumn = "millrace_key"
)

// ownNames are those columns, and the ones that the queries put beside the table's on the way.
var ownNames = []string{
	unreadableColumn, keyColumn, "millrace_rank", "millrace_fresh", "millrace_count", "millrace_delivery",
	"millrace_floor_order", "millrace_floor_file", "millrace_floor_pos",
}

// named returns a column under the name that it has in the views, and notes if that is not MySQL's.
func (g *Generator) named(c *table.Column) *table.Column {
	named := *c
	if table.IsNameOf(c.Name, ownNames...) {
		named.Name = table.Aside(c.Name)
	}
	for _, s := range g.table.LiveShards() {
		if f := c.CurrentField(s); f != nil && f.Column != nil && named.Name == table.Aside(f.Column.Name) {
			g.note("the column %q is shown as %q, since the views have such a name already", f.Column.Name, named.Name)
		}
	}
	return &named
}

func isTimeInKey(t *table.Table, c *table.Column) bool {
	mayBeInvalid := func(s *table.Shard) bool {
		f := c.CurrentField(s)
		return f != nil && f.Column != nil && f.Column.Schema.Type == connect.TypeStruct
	}
	return c.IsKey && c.Type.Kind.HasDate() && (c.Type.Kind != table.AsDate || slices.ContainsFunc(t.Shards, mayBeInvalid))
}

// timesInKey counts the columns that keyColumn holds. A table without any lacks that column.
func (g *Generator) timesInKey() (count int) {
	for _, c := range g.columns {
		if isTimeInKey(g.table, c) {
			count++
		}
	}
	return count
}

// rowColumns returns the columns of the latest rows and of the full table.
func (g *Generator) rowColumns() (columns []Column) {
	text := g.sql.typeOf(table.Type{Kind: table.AsText})
	for _, c := range g.columns {
		columns = append(columns, Column{c.Name, g.sql.typeOf(c.Type)})
	}
	columns = append(columns, Column{unreadableColumn, text})
	if g.timesInKey() > 0 {
		columns = append(columns, Column{keyColumn, text})
	}
	return columns
}

func (g *Generator) columnList() string {
	var names []string
	for _, c := range g.rowColumns() {
		names = append(names, g.sql.quote(c.Name))
	}
	return strings.Join(names, ", ")
}

// typedRow collects the values of [Generator.rowColumns].
type typedRow struct {
	g       *Generator
	convert *converter
	values  []string
	// failures each give a column's name if its value cannot be read, and keyTimes are the parts of keyColumn.
	failures, keyTimes []string
}

// add takes MySQL's text of the next column.
func (r *typedRow) add(c *table.Column, text string) {
	text = r.convert.let(text)
	value := r.convert.typed(text, c.Type)
	if value != text && !c.Type.Kind.IsNested() {
		value = r.convert.let(value)
		r.failures = append(r.failures, onlyIf(value+" IS NULL AND "+text+" IS NOT NULL", r.g.sql.literal(c.Name)))
	}
	if isTimeInKey(r.g.table, c) {
		padded := concat(text, fmt.Sprintf("substr(' 00:00:00.000000', length(%s) - 9)", text))
		r.keyTimes = append(r.keyTimes, coalesce(substr(padded, 1, len("2006-01-02 15:04:05.000000")), "''"))
	}
	r.addTyped(c, value)
}

func (r *typedRow) addTyped(c *table.Column, value string) {
	r.values = append(r.values, value+" AS "+r.g.sql.quote(c.Name))
}

// finish returns the values, each with its name.
func (r *typedRow) finish() []string {
	failed := nullText
	if len(r.failures) > 0 {
		names := r.convert.let("concat_ws(',', " + strings.Join(r.failures, ", ") + ")")
		failed = onlyIf(names+" <> ''", names)
	}
	values := append(slices.Clip(r.values), failed+" AS "+unreadableColumn)
	if len(r.keyTimes) > 0 {
		values = append(values, "concat_ws(',', "+strings.Join(r.keyTimes, ", ")+") AS "+keyColumn)
	}
	return values
}
