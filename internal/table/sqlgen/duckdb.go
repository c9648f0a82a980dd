package sqlgen

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/internal/table"
)

// DuckDB is DuckDB's SQL. Its views read the files themselves, and list them for each query.
type DuckDB struct{}

func (DuckDB) quote(identifier string) string {
	return `"` + strings.ReplaceAll(identifier, `"`, `""`) + `"`
}

func (DuckDB) literal(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	return strings.ReplaceAll(quoted, "\x00", "' || chr(0) || '")
}

func (DuckDB) canName(string) bool { return true }

func (DuckDB) typeOf(t table.Type) string {
	if t.Kind.IsNested() {
		return "JSON"
	}
	return cmp.Or(commonType(t), "VARCHAR")
}

func (d DuckDB) variable(name string) string { return "getvariable(" + d.literal(name) + ")" }

func (DuckDB) exactText(value string) string { return asText(value) }

func (DuckDB) computeOnce(s *steps, text string) string { return s.let(text) }

func (d DuckDB) matches(text, pattern string) string {
	return "regexp_matches(" + text + ", " + d.literal(pattern) + ")"
}

func (d DuckDB) replaceAll(text, pattern, replacement string) string {
	return fmt.Sprintf("regexp_replace(%s, %s, %s, 'g')", text, d.literal(pattern), d.literal(strings.ReplaceAll(replacement, "$", `\`)))
}

func (DuckDB) divide(dividend string, divisor int64) string {
	return fmt.Sprintf("((%s) // %d)", dividend, divisor)
}

func (DuckDB) dateOfDays(days string) string {
	return "(DATE '1970-01-01' + " + cast(days, "INT") + ")"
}

func (DuckDB) daysOfDate(text string) string {
	return "(" + cast(text, "DATE") + " - DATE '1970-01-01')"
}
func (DuckDB) bytesOfBase64(text string) string { return "from_base64(" + text + ")" }
func (DuckDB) bytesOfText(text string) string   { return "encode(" + text + ")" }
func (DuckDB) textOfBytes(bytes string) string  { return "try(decode(" + bytes + "))" }
func (DuckDB) numberOfHex(digits string) string { return cast("'0x' || "+digits, "BIGINT") }

func (DuckDB) tryNumber(_ *steps, text string, to table.Type) string {
	return "TRY_" + cast(text, commonType(to))
}

func (DuckDB) nested(text string, _ table.Type) string { return "TRY_" + cast(text, "JSON") }

// partitions returns the columns that come from a file's path.
func (d DuckDB) partitions(levels []partitionColumn, name func(partitionColumn) string) (columns string) {
	for i, p := range levels {
		fromEnd := i - len(levels) - 1 // The file's own name is at -1.
		columns += fmt.Sprintf(", substr(string_split(millrace_file, '/')[%d], %d) AS %s", fromEnd, len([]rune(p.prefix))+1, d.quote(name(p)))
	}
	return columns
}

func (d DuckDB) read(function string, l directory, options string) string {
	glob := l.url + strings.Repeat("*/", len(l.partitions)) + "*" + l.extension + "*"
	return fmt.Sprintf("%s(%s, filename = 'millrace_file', hive_partitioning = false%s)", function, d.literal(glob), options)
}

func (d DuckDB) fromLines(_ string, l directory) string {
	return fmt.Sprintf("(SELECT %s AS %s%s\nFROM %s)", asText("json"), lineColumn, d.partitions(l.partitions, partitionColumn.nameInLines), d.read("read_ndjson_objects", l, ""))
}

// fromColumns adds a row that is never selected. It supplies the columns that no file has yet.
func (d DuckDB) fromColumns(_ string, files *filesTable) string {
	read := d.read("read_parquet", files.location, ", union_by_name = true")
	if files.format == table.Avro {
		read = d.read("read_avro", files.location, "")
	}
	var empty []string
	for _, m := range files.record.members {
		empty = append(empty, d.emptyValue(m.fileType)+" AS "+d.quote(m.name))
	}
	return fmt.Sprintf("(SELECT * EXCLUDE (millrace_file)%s\nFROM %s\nUNION ALL BY NAME SELECT %s WHERE false)",
		d.partitions(files.location.partitions, partitionColumn.nameInFiles), read, strings.Join(empty, ", "))
}

func (d DuckDB) emptyValue(t *fileType) string {
	if t.kind != fileStruct {
		return "NULL"
	}
	var members []string
	for _, m := range t.members {
		members = append(members, d.literal(m.name)+": "+d.emptyValue(m.fileType))
	}
	return "{" + strings.Join(members, ", ") + "}"
}

var jsonPointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

func (d DuckDB) extract(object string, names []string) string {
	pointers := make([]string, len(names))
	for i, name := range names {
		pointers[i] = d.literal("/" + jsonPointerEscaper.Replace(name))
	}
	return "json_extract_string(" + object + ", [" + strings.Join(pointers, ", ") + "])"
}

func (d DuckDB) addMembers(s *steps, object string, names []string) (values []string) {
	all := s.let(d.extract(object, names))
	for i := range names {
		values = append(values, s.let(fmt.Sprintf("%s[%d]", all, i+1)))
	}
	return values
}

func (DuckDB) addBoth(s *steps) string { return s.let("unnest([true, false])") }

func (DuckDB) scalarText(value string, t *fileType) string {
	switch t.kind {
	case fileBytes:
		return "hex(" + value + ")"
	case fileTime, fileTimestamp: // Their text would depend on the session's time zone.
		return asText("epoch_ms(" + value + ")")
	case fileArray:
		return asText("to_json(" + value + ")")
	}
	return asText(value)
}

// createTables makes only a view of the files as they are, which the other views do not need.
func (d DuckDB) createTables(g *Generator) ([]string, error) {
	create := "CREATE OR REPLACE VIEW " + g.tableName("files") + " AS\n"
	lines := d.fromLines("", g.files.location)
	switch {
	case g.files.format != table.JSON:
		return []string{create + "SELECT * FROM " + d.fromColumns("", g.files)}, nil
	case g.table.Shape != table.Shape{}:
		return []string{"CREATE OR REPLACE VIEW " + g.tableName("lines") + " AS\nSELECT * FROM " + lines}, nil
	}
	var names, columns []string
	for _, f := range g.files.fields {
		var cells []string
		for _, spelling := range f.spellings {
			names = append(names, spelling)
			cells = append(cells, fmt.Sprintf("millrace_cells[%d]", len(names)))
		}
		columns = append(columns, cast(coalesce(cells...), d.landedType(f.Encoding))+" AS "+d.quote(f.name))
	}
	for _, p := range g.files.location.partitions {
		columns = append(columns, d.quote(p.nameInLines())+" AS "+d.quote(p.name))
	}
	return []string{fmt.Sprintf("%sSELECT\n  %s\nFROM (SELECT *, %s AS millrace_cells FROM %s)",
		create, strings.Join(columns, ",\n  "), d.extract(lineColumn, names), lines)}, nil
}

func (DuckDB) landedType(e table.Encoding) string {
	if e.Kind.IsNested() {
		return "JSON"
	}
	return cmp.Or(landedNumberType(e), "VARCHAR")
}

func (DuckDB) addJobPartition(*Generator) []string { return nil }

func (DuckDB) createFull(name func(string) string, query string) []string {
	return []string{"CREATE TABLE " + name("full") + " AS\n" + query}
}

func (DuckDB) replaceFull(name func(string) string, query string) []string {
	return []string{"CREATE OR REPLACE TABLE " + name("full") + " AS\n" + query}
}
