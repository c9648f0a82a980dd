package warehouse

import (
	"fmt"
	"strings"
	"unicode"
)

// dialect is what differs between the engines.
type dialect interface {
	name(identifier string) string
	literal(text string) string
	// typeOf is "" for values that the engine cannot read.
	typeOf(e encoding) string
	// variable is the value that a job is given for a level of directories.
	variable(l level) string
	// canName reports whether a table can have a column with this name.
	canName(name string) bool

	// files makes the table or view over the objects.
	files(s *script) error
	// addPartition registers the directory that a job is given.
	addPartition(s *script)
	// createFull and replaceFull store the rows of a query.
	createFull(s *script, query string)
	replaceFull(s *script, query string)
}

// hive is the SQL that Hive and Spark have in common.
type hive struct{}

// name closes a quote that the identifier opens, by repeating it in a comment. Hive's shell
// does not know backticks when it looks for a statement's end.
func (hive) name(identifier string) string {
	quoted := "`" + strings.ReplaceAll(identifier, "`", "``") + "`"
	if leavesQuoteOpen(identifier) {
		return quoted + " -- " + quoted + "\n"
	}
	return quoted
}

func leavesQuoteOpen(text string) bool {
	var open rune
	for _, c := range text {
		if c == open {
			open = 0
		} else if open == 0 && (c == '\'' || c == '"') {
			open = c
		}
	}
	return open != 0
}

// literal also hides what the shells act on before they parse: ; and ${variable}.
func (hive) literal(text string) string {
	var out strings.Builder
	for _, c := range text {
		if strings.ContainsRune(`'"\;$`, c) || unicode.IsControl(c) {
			fmt.Fprintf(&out, `\u%04x`, c)
		} else {
			out.WriteRune(c)
		}
	}
	return "'" + out.String() + "'"
}

func (hive) typeOf(e encoding) string { return e.hiveType() }

func (hive) variable(l level) string { return "'${hivevar:" + l.variable + "}'" }

// canName knows the metastore's separators, and the marks that the shells act on.
func (hive) canName(name string) bool {
	return !strings.ContainsAny(name, `,:.;\`) && !strings.Contains(name, "${") && !strings.Contains(name, "--") &&
		!strings.Contains(name, "/*") && !strings.ContainsFunc(name, unicode.IsControl) && !leavesQuoteOpen(name+name)
}

// files drops the table first, which keeps its objects. So it suits any earlier state, and no partition keeps old types.
func (h hive) files(s *script) error {
	var columns, partitions []string
	for _, f := range s.stored {
		// With a capital in a name, Spark takes the partitions for another type than the table, and fails.
		columns = append(columns, h.name(strings.ToLower(f.name))+" "+f.hiveType())
	}
	discoverable := true
	for _, l := range s.levels {
		partitions = append(partitions, h.name(l.column)+" STRING")
		discoverable = discoverable && l.prefix == l.column+"="
	}
	s.add("DROP TABLE IF EXISTS %s", s.named("files"))
	s.add("CREATE EXTERNAL TABLE %s (\n  %s\n)\nPARTITIONED BY (%s)\nROW FORMAT SERDE 'org.apache.hive.hcatalog.data.JsonSerDe'\nSTORED AS TEXTFILE\nLOCATION %s",
		s.named("files"), strings.Join(columns, ",\n  "), strings.Join(partitions, ", "), h.literal(s.location))
	if discoverable {
		s.add("MSCK REPAIR TABLE %s", s.named("files"))
		return nil
	}
	paths, err := s.listPaths()
	for _, path := range paths {
		if parts := strings.Split(path, "/"); len(parts) == len(s.levels) {
			h.partition(s, h.literal(s.location+path), func(i int) string { return h.literal(strings.TrimPrefix(parts[i], s.levels[i].prefix)) })
		}
	}
	return err
}

func (h hive) addPartition(s *script) {
	location := strings.TrimSuffix(h.literal(s.location), "'")
	for _, l := range s.levels {
		location += strings.Trim(h.literal(l.prefix), "'") + strings.Trim(h.variable(l), "'") + "/"
	}
	h.partition(s, location+"'", func(i int) string { return h.variable(s.levels[i]) })
}

func (h hive) partition(s *script, location string, value func(level int) string) {
	values := make([]string, len(s.levels))
	for i, l := range s.levels {
		values[i] = h.name(l.column) + " = " + value(i)
	}
	s.add("ALTER TABLE %s ADD IF NOT EXISTS PARTITION (%s)\n  LOCATION %s", s.named("files"), strings.Join(values, ", "), location)
}

func (hive) createFull(s *script, query string) {
	s.add("CREATE TABLE %s STORED AS %s AS\n%s", s.named("full"), strings.ToUpper(s.options.StoredAs), query)
}

// replaceFull drops nothing that is still needed, wherever an earlier run broke off.
func (hive) replaceFull(s *script, query string) {
	full, next, previous := s.named("full"), s.named("full_next"), s.named("full_previous")
	s.add("DROP TABLE IF EXISTS %s", next)
	s.add("CREATE TABLE %s STORED AS %s AS\n%s", next, strings.ToUpper(s.options.StoredAs), query)
	s.add("DROP TABLE IF EXISTS %s", previous)
	s.add("ALTER TABLE %s RENAME TO %s", full, previous)
	s.add("ALTER TABLE %s RENAME TO %s", next, full)
}

type duckDB struct{}

func (duckDB) name(identifier string) string {
	return `"` + strings.ReplaceAll(identifier, `"`, `""`) + `"`
}

func (duckDB) literal(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	return strings.ReplaceAll(quoted, "\x00", "' || chr(0) || '")
}

func (duckDB) typeOf(e encoding) string {
	switch e.kind {
	case text:
		return "VARCHAR"
	case nested:
		return "JSON"
	}
	return e.hiveType()
}

func (d duckDB) variable(l level) string { return "getvariable(" + d.literal(l.variable) + ")" }

func (duckDB) canName(string) bool { return true }

// files picks the fields from whole lines, since read_json cannot join names that differ in letter case.
func (d duckDB) files(s *script) error {
	pointer := strings.NewReplacer("~", "~0", "/", "~1")
	var pointers, columns []string
	for _, f := range s.stored {
		var cells []string
		for _, spelling := range f.spellings {
			pointers = append(pointers, d.literal("/"+pointer.Replace(spelling)))
			cells = append(cells, fmt.Sprintf("cells[%d]", len(pointers)))
		}
		columns = append(columns, fmt.Sprintf("CAST(%s AS %s) AS %s", coalesce(cells), d.typeOf(f.encoding), d.name(f.name)))
	}
	for i, l := range s.levels {
		columns = append(columns, fmt.Sprintf("substr(string_split(filename, '/')[%d], %d) AS %s",
			i-len(s.levels)-1, len([]rune(l.prefix))+1, d.name(l.column)))
	}
	s.add("CREATE OR REPLACE VIEW %s AS\nSELECT\n  %s\nFROM (\n  SELECT filename, json_extract_string(json, [%s]) AS cells\n"+
		"  FROM read_ndjson_objects(%s, filename = true, hive_partitioning = false)\n)", s.named("files"), strings.Join(columns, ",\n  "),
		strings.Join(pointers, ", "), d.literal(s.location+strings.Repeat("*/", len(s.levels))+"*"+s.extension+"*"))
	return nil
}

func (duckDB) addPartition(*script) {}

func (duckDB) createFull(s *script, query string) {
	s.add("CREATE TABLE %s AS\n%s", s.named("full"), query)
}

func (duckDB) replaceFull(s *script, query string) {
	s.add("CREATE OR REPLACE TABLE %s AS\n%s", s.named("full"), query)
}

func coalesce(expressions []string) string {
	if len(expressions) == 1 {
		return expressions[0]
	}
	return "coalesce(" + strings.Join(expressions, ", ") + ")"
}
