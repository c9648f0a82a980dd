package sqlgen

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/millrace-cdc/millrace/internal/table"
)

// Hive is the SQL that Hive and Spark have in common.
type Hive struct {
	// StoredAs is the file format of the full table: ORC or PARQUET.
	StoredAs string
}

// quote repeats an identifier with an odd quotation mark in a comment, which closes the mark.
// Hive's shell does not know backticks when it looks for the end of a statement.
func (Hive) quote(identifier string) string {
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

func (h Hive) literal(text string) string { return "'" + h.escape(text) + "'" }

// escape also hides what the shells act on before they parse a statement: ; and ${variable}.
func (Hive) escape(text string) string {
	var out strings.Builder
	for _, c := range text {
		if strings.ContainsRune(`'"\;$`, c) || unicode.IsControl(c) {
			fmt.Fprintf(&out, `\u%04x`, c)
		} else {
			out.WriteRune(c)
		}
	}
	return out.String()
}

// canName refuses the metastore's separators, and the marks that the shells act on.
func (Hive) canName(name string) bool {
	return !strings.ContainsAny(name, `,:.;\`) && !strings.Contains(name, "${") && !strings.Contains(name, "--") &&
		!strings.Contains(name, "/*") && !strings.ContainsFunc(name, unicode.IsControl) && !leavesQuoteOpen(name+name)
}

func (Hive) typeOf(e table.Encoding) string {
	switch e.Kind {
	case table.Text:
		return "STRING"
	case table.FlatStruct: // A MAP reads a POINT as well as the GEOMETRY that it may become.
		return "MAP<STRING,STRING>"
	case table.FloatArray:
		return "ARRAY<DOUBLE>"
	case table.TextArray:
		return "ARRAY<STRING>"
	}
	return numericType(e)
}

func (Hive) variable(name string) string { return "'" + hiveVariable(name) + "'" }

func hiveVariable(name string) string { return "${hivevar:" + name + "}" }

// createFiles drops the table first, which keeps its files. So it works on any earlier state, and no partition keeps old types.
func (h Hive) createFiles(name string, files *filesTable) ([]string, error) {
	var columns, partitions []string
	for _, f := range files.fields {
		// With a capital in a name, Spark takes the partitions for another type than the table, and fails.
		columns = append(columns, h.quote(strings.ToLower(f.name))+" "+h.typeOf(f.Encoding))
	}
	for _, p := range files.partitions {
		partitions = append(partitions, h.quote(p.name)+" STRING")
	}
	create := fmt.Sprintf("CREATE EXTERNAL TABLE %s (\n  %s\n)\nPARTITIONED BY (%s)\nROW FORMAT SERDE 'org.apache.hive.hcatalog.data.JsonSerDe'\nSTORED AS TEXTFILE\nLOCATION %s",
		name, strings.Join(columns, ",\n  "), strings.Join(partitions, ", "), h.literal(files.Location))
	additions, err := h.addAllPartitions(name, files)
	return append([]string{"DROP TABLE IF EXISTS " + name, create}, additions...), err
}

// addAllPartitions leaves the search to Hive if every directory is named column=value.
func (h Hive) addAllPartitions(name string, files *filesTable) (statements []string, _ error) {
	hiveStyle := true
	for _, p := range files.partitions {
		hiveStyle = hiveStyle && p.prefix == p.name+"="
	}
	if hiveStyle {
		return []string{"MSCK REPAIR TABLE " + name}, nil
	}
	paths, err := files.ListPartitions()
	for _, path := range paths {
		values := strings.Split(path, "/")
		if len(values) != len(files.partitions) {
			continue
		}
		for i, p := range files.partitions {
			values[i] = h.literal(strings.TrimPrefix(values[i], p.prefix))
		}
		statements = append(statements, h.addPartition(name, files, values, h.literal(files.Location+path)))
	}
	return statements, err
}

func (h Hive) addJobPartition(name string, files *filesTable) []string {
	var values []string
	location := h.escape(files.Location)
	for _, p := range files.partitions {
		values = append(values, h.variable(p.variable))
		location += h.escape(p.prefix) + hiveVariable(p.variable) + "/"
	}
	return []string{h.addPartition(name, files, values, "'"+location+"'")}
}

// addPartition takes the values and the location as SQL.
func (h Hive) addPartition(name string, files *filesTable, values []string, location string) string {
	assignments := make([]string, len(values))
	for i, p := range files.partitions {
		assignments[i] = h.quote(p.name) + " = " + values[i]
	}
	return fmt.Sprintf("ALTER TABLE %s ADD IF NOT EXISTS PARTITION (%s)\n  LOCATION %s", name, strings.Join(assignments, ", "), location)
}

func (h Hive) createFull(name func(string) string, query string) []string {
	return []string{h.createAs(name("full"), query)}
}

func (h Hive) createAs(name, query string) string {
	return fmt.Sprintf("CREATE TABLE %s STORED AS %s AS\n%s", name, h.StoredAs, query)
}

// replaceFull drops no table that is still needed, wherever an earlier run broke off.
func (h Hive) replaceFull(name func(string) string, query string) []string {
	full, next, previous := name("full"), name("full_next"), name("full_previous")
	return []string{
		"DROP TABLE IF EXISTS " + next,
		h.createAs(next, query),
		"DROP TABLE IF EXISTS " + previous,
		"ALTER TABLE " + full + " RENAME TO " + previous,
		"ALTER TABLE " + next + " RENAME TO " + full,
	}
}
