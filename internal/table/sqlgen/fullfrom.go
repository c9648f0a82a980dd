package sqlgen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/table"
)

// storedRows reads a stored table into the full table's columns.
type storedRows struct {
	row typedRow
	// from is the table, and selected the expressions that are read from it.
	from     string
	selected []string
	names    map[string]string
}

func (g *Generator) newStoredRows(from string) *storedRows {
	convert := &converter{sql: g.sql, steps: newSteps(), zone: g.options.Zone}
	return &storedRows{row: typedRow{g: g, convert: convert}, from: from, names: map[string]string{}}
}

// read returns the name in the query of an expression over the table's own columns.
func (r *storedRows) read(expression string) string {
	if r.names[expression] == "" {
		r.names[expression] = r.row.convert.steps.newName()
		r.selected = append(r.selected, expression+" AS "+r.names[expression])
	}
	return r.names[expression]
}

func (r *storedRows) text(column string) string {
	sql := r.row.g.sql
	return r.read(sql.exactText(sql.quote(column)))
}

func (r *storedRows) subquery() string {
	steps := r.row.convert.steps
	steps.query = "SELECT " + strings.Join(r.selected, ", ") + "\nFROM " + r.from
	return "(\n" + steps.selection(r.row.finish()) + "\n)"
}

// FullTableFrom creates the full table from all files and an existing table, such as sqoop.orders, that has today's columns.
// That table's rows are placed at today's floors: any change outranks them, and any later floor drops them.
func (g *Generator) FullTableFrom(existing string) {
	parts := strings.Split(existing, ".")
	for i, part := range parts {
		parts[i] = g.sql.quote(part)
	}
	stored := g.newStoredRows(strings.Join(parts, "."))
	for _, c := range g.columns {
		if c.Type.Kind.IsNested() {
			stored.row.addTyped(c, stored.read(g.sql.quote(c.Name)))
		} else {
			stored.row.add(c, g.fromExisting(stored, c, existing))
		}
	}
	g.add(g.sql.createFull(g.tableName, g.selectMerged(stored.subquery(), ""))...)
}

// fromExisting returns MySQL's text of a column in the rows of a table that Millrace did not make, whose types are not known.
func (g *Generator) fromExisting(stored *storedRows, c *table.Column, existing string) string {
	metadata, live := &g.table.Metadata, g.table.LiveShards()
	for _, f := range metadata.ShardFields(live[0].ID) {
		if f.Name != c.Name {
			continue
		}
		if !slices.ContainsFunc(live, func(s *table.Shard) bool { return !slices.Contains(metadata.ShardFields(s.ID), f) }) {
			return g.sql.literal(f.Value)
		}
		g.note("%s must have the column %s, which says what shard a row is from", existing, c.Name)
		return stored.text(c.Name)
	}
	if c.Name == metadata.Order || metadata.Order == "" && (c.Name == metadata.File || c.Name == metadata.Pos) {
		return g.floorOfExisting(stored, c, existing)
	}
	f := *c.CurrentField(live[slices.IndexFunc(live, func(s *table.Shard) bool { return c.CurrentField(s) != nil })])
	switch {
	case c.Name == metadata.Delete.Field && c.Type.Kind == table.AsBoolean:
		return "'0'"
	case c.Name == metadata.Delete.Field:
		return g.sql.literal(metadata.Delete.Live)
	case f.Column == nil: // a field that a transform adds
		return nullText
	case c.Type.Kind == table.AsBinary:
		return stored.read("hex(" + g.sql.quote(c.Name) + ")")
	}
	f.Encoding, f.Zone = table.Encoding{}, cmp.Or(f.Zone, &g.options.Zone)
	return stored.row.convert.mysqlText(stored.text(c.Name), &f, c.Type)
}

// floorOfExisting returns the part of each shard's floor that a column holds.
func (g *Generator) floorOfExisting(stored *storedRows, c *table.Column, existing string) string {
	metadata, live := &g.table.Metadata, g.table.LiveShards()
	values := make([]string, len(live))
	for i, s := range live {
		switch {
		case s.Floor.Order == "":
			values[i] = nullText
		case c.Name == metadata.Order:
			values[i] = g.sql.literal(s.Floor.Order)
		case c.Name == metadata.File: // A floor without a file spares any row that has one.
			values[i] = g.sql.literal(cmp.Or(s.Floor.File, "0"))
		default:
			values[i] = g.sql.literal(fmt.Sprint(s.Floor.Pos))
		}
	}
	return g.caseByShard(live, values, func(field string) string {
		return g.fromExisting(stored, g.columns[slices.IndexFunc(g.columns, func(c *table.Column) bool { return c.Name == field })], existing)
	})
}
