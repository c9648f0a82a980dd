package sqlgen

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/internal/table"
)

// DuckDB is DuckDB's SQL.
type DuckDB struct{}

func (DuckDB) quote(identifier string) string {
	return `"` + strings.ReplaceAll(identifier, `"`, `""`) + `"`
}

func (DuckDB) literal(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	return strings.ReplaceAll(quoted, "\x00", "' || chr(0) || '")
}

func (DuckDB) canName(string) bool { return true }

func (DuckDB) typeOf(e table.Encoding) string {
	switch {
	case e.Kind == table.Text:
		return "VARCHAR"
	case e.Kind.IsNested():
		return "JSON"
	}
	return numericType(e)
}

func (d DuckDB) variable(name string) string { return "getvariable(" + d.literal(name) + ")" }

var jsonPointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// createFiles picks the fields out of whole lines, since read_json cannot join names that differ in letter case.
func (d DuckDB) createFiles(name string, files *filesTable) ([]string, error) {
	var pointers, columns []string
	for _, f := range files.fields {
		var cells []string
		for _, spelling := range f.spellings {
			pointers = append(pointers, d.literal("/"+jsonPointerEscaper.Replace(spelling)))
			cells = append(cells, fmt.Sprintf("cells[%d]", len(pointers)))
		}
		columns = append(columns, fmt.Sprintf("CAST(%s AS %s) AS %s", coalesce(cells), d.typeOf(f.Encoding), d.quote(f.name)))
	}
	for i, p := range files.partitions {
		fromEnd := i - len(files.partitions) - 1 // The file's own name is at -1.
		columns = append(columns, fmt.Sprintf("substr(string_split(filename, '/')[%d], %d) AS %s", fromEnd, len([]rune(p.prefix))+1, d.quote(p.name)))
	}
	glob := files.Location + strings.Repeat("*/", len(files.partitions)) + "*" + files.Extension + "*"
	return []string{fmt.Sprintf("CREATE OR REPLACE VIEW %s AS\nSELECT\n  %s\nFROM (\n  SELECT filename, json_extract_string(json, [%s]) AS cells\n"+
		"  FROM read_ndjson_objects(%s, filename = true, hive_partitioning = false)\n)",
		name, strings.Join(columns, ",\n  "), strings.Join(pointers, ", "), d.literal(glob))}, nil
}

// addJobPartition has nothing to do, since the view lists the files for each query.
func (DuckDB) addJobPartition(string, *filesTable) []string { return nil }

func (DuckDB) createFull(name func(string) string, query string) []string {
	return []string{"CREATE TABLE " + name("full") + " AS\n" + query}
}

func (DuckDB) replaceFull(name func(string) string, query string) []string {
	return []string{"CREATE OR REPLACE TABLE " + name("full") + " AS\n" + query}
}
