// Package sqlgen writes the SQL that makes a [table.Table] readable in Hive, Spark or DuckDB: tables over its files,
// views of its changes and its latest rows, and a stored table of the latest rows.
package sqlgen

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/internal/table"
)

// Options say for which engine a script is, and where the table's files are.
type Options struct {
	Dialect Dialect
	// Location is the URL of the table's directory. It ends in a slash.
	Location string
	// Extension is that of the files before any compression, such as .json.
	Extension string
	// Database, unless it is "", is put before the name of each table and view.
	Database string
	// Zone is the time zone in which TIMESTAMP columns are shown.
	Zone javatime.Zone
	// FloorsLocation is the URL of the directory in which sinks store the table's floors. It ends in a slash.
	// If it is "", the SQL holds each shard's Floor as it is at present.
	FloorsLocation string
	// ListPartitions returns the paths below Location that hold files. It is called only if the engine may not find them itself.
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
	options Options
	sql     Dialect
	table   *table.Table
	files   *filesTable
	// columns are those of the table's columns that the engine can have.
	columns []*table.Column
}

// New fails if the engine cannot read the files, or a column of the table's key.
func New(t *table.Table, options Options) (*Generator, error) {
	g := &Generator{Script: Script{noted: map[string]bool{}}, options: options, sql: options.Dialect, table: t, files: newFilesTable(t, options)}
	if g.sql == (DuckDB{}) && g.files.format == table.Avro && g.schemasVary() {
		return nil, errors.New("DuckDB cannot read Avro files whose columns differ, as they do after DDL; use Hive or Spark, or land Parquet or JSON")
	}
	if i := slices.IndexFunc(g.files.fields, (*fileField).isAside); i >= 0 && g.files.format != table.JSON && !t.Shape.IsEnvelope() {
		return nil, fmt.Errorf("the engines cannot tell its column %s from the added field of that name in %s files; "+
			"land JSON, or remove ExtractNewRecordState so that envelopes land", g.files.fields[i].spellings[0], g.files.format)
	}
	reasons := map[string]string{}
	g.files.dropFields(func(f *fileField) bool {
		reason := g.whyUnreadable(f)
		reasons[strings.ToLower(f.name)] = reason
		return reason != ""
	})
	g.files.record = g.files.recordType(t.Shape)
	for _, c := range t.Columns {
		reason := g.whyLeftOut(c, reasons)
		switch {
		case reason == "":
			g.columns = append(g.columns, g.named(c))
			g.noteUnknownBackfill(c)
		case c.IsKey:
			return nil, fmt.Errorf("the key's column %q cannot be read, since %s", c.Name, reason)
		default:
			g.note("the column %q is left out, since %s", c.Name, reason)
		}
	}
	return g, nil
}

// schemasVary reports whether two versions have different fields or types.
func (g *Generator) schemasVary() bool {
	for _, s := range g.table.Shards {
		for _, v := range s.Versions {
			if len(v.Fields) != len(g.files.fields) {
				return true
			}
		}
	}
	return slices.ContainsFunc(g.files.fields, func(f *fileField) bool { return f.stored.varies })
}

const adjustNames = "Hive cannot have its name; set field.name.adjustment.mode=avro on the source"

// whyUnreadable returns "" for a field that the engine can read.
func (g *Generator) whyUnreadable(f *fileField) string {
	isHive := g.sql != DuckDB{}
	switch {
	case g.files.format == table.JSON:
		return ""
	case !g.sql.canName(f.name), isHive && g.table.Shape.IsEnvelope() && PlainName(f.name) != strings.ToLower(f.name):
		return adjustNames
	case !f.stored.isFlat():
		return fmt.Sprintf("no one type reads it from all the %s files: its type has changed, is deeply nested or has more than %d digits; "+
			"land the table as JSON", g.files.format, maxPrecision)
	case f.isUnscaled && !g.table.Metadata.HasPosition():
		return "its scale differs between the Avro files, and the rows do not say when they were written; add file, pos and source.ts_ms to add.fields, and take a new snapshot"
	case isHive && f.stored.kind == fileArray:
		return fmt.Sprintf("Hive cannot convert an array of a %s file; land the table as JSON", g.files.format)
	}
	return ""
}

// whyLeftOut takes the reason for each field that cannot be read. A column needs the fields of all its versions.
func (g *Generator) whyLeftOut(c *table.Column, reasons map[string]string) string {
	if !g.sql.canName(c.Name) {
		return adjustNames
	}
	for _, s := range g.table.Shards {
		for _, v := range s.Versions {
			if f := c.FieldIn(s, v); f != nil && reasons[strings.ToLower(f.RowName)] != "" {
				return reasons[strings.ToLower(f.RowName)]
			}
		}
	}
	return ""
}

func (g *Generator) noteUnknownBackfill(c *table.Column) {
	for _, s := range g.table.LiveShards() {
		first, wasAdded := c.FirstField(s), c.FieldIn(s, s.Versions[0]) == nil
		if wasAdded && first != nil && first.Column != nil && first.Column.BackfillUnknown {
			g.note("rows from before %s was added may show NULL or its default as written until the table is reloaded", c.Name)
		}
	}
}

// plainName returns the name of one of the SQL tables or views, such as shop_orders_latest for "latest".
func (g *Generator) plainName(suffix string) string { return PlainName(g.table.Name) + "_" + suffix }

func (g *Generator) qualified(name string) string {
	if g.options.Database == "" {
		return g.sql.quote(name)
	}
	return g.sql.quote(g.options.Database) + "." + g.sql.quote(name)
}

// tableName returns a [Generator.plainName] as a query has it.
func (g *Generator) tableName(suffix string) string { return g.qualified(g.plainName(suffix)) }

// caseByShard returns an expression that gives the rows of each shard their own one of values. valueOf reads a field that names the shard.
func (g *Generator) caseByShard(shards []*table.Shard, values []string, valueOf func(field string) string) string {
	var cases strings.Builder
	last := values[len(values)-1]
	for i, s := range shards {
		if values[i] == last {
			continue
		}
		var tests []string
		for _, f := range g.table.Metadata.ShardFields(s.ID) {
			tests = append(tests, valueOf(f.Name)+" = "+g.sql.literal(f.Value))
		}
		fmt.Fprintf(&cases, "\n    WHEN %s THEN %s", strings.Join(tests, " AND "), values[i])
	}
	if cases.Len() == 0 {
		return last
	}
	return "CASE" + cases.String() + "\n    ELSE " + last + " END"
}
