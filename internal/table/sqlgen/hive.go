package sqlgen

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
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
	for i, c := range text {
		if strings.ContainsRune(`'"\;`, c) || strings.HasPrefix(text[i:], "${") || unicode.IsControl(c) {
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

const (
	// hiveGeometry reads a POINT as well as the GEOMETRY that it may become.
	hiveGeometry = "MAP<STRING,STRING>"
	// hiveVector has text, since Hive cannot cast an array.
	hiveVector = "ARRAY<STRING>"
)

func (Hive) typeOf(t table.Type) string {
	switch t.Kind {
	case table.AsGeometry:
		return hiveGeometry
	case table.AsVector:
		return hiveVector
	}
	return cmp.Or(commonType(t), "STRING")
}

func (Hive) variable(name string) string { return "'" + hiveVariable(name) + "'" }

func hiveVariable(name string) string { return "${hivevar:" + name + "}" }

// createTables drops each table first, which keeps its files. So it works on any earlier state, and no partition keeps old types.
func (h Hive) createTables(g *Generator) (statements []string, _ error) {
	listPartitions := sync.OnceValues(g.options.ListPartitions)
	for _, t := range g.externalTables() {
		name := g.qualified(t.Name)
		statements = append(statements, "DROP TABLE IF EXISTS "+name, h.createExternal(name, t))
		if len(t.Partitions) == 0 {
			continue
		}
		additions, err := h.addAllPartitions(name, t, g.files.location, listPartitions)
		if err != nil {
			return nil, err
		}
		statements = append(statements, additions...)
	}
	return statements, nil
}

func (h Hive) createExternal(name string, t ExternalTable) string {
	list := func(columns []Column, separator string) string {
		definitions := make([]string, len(columns))
		for i, c := range columns {
			definitions[i] = h.quote(c.Name) + " " + c.Type
		}
		return strings.Join(definitions, separator)
	}
	create := fmt.Sprintf("CREATE EXTERNAL TABLE %s (\n  %s\n)\n", name, list(t.Columns, ",\n  "))
	if len(t.Partitions) > 0 {
		create += "PARTITIONED BY (" + list(t.Partitions, ", ") + ")\n"
	}
	create += fmt.Sprintf("ROW FORMAT SERDE '%s'\nSTORED AS INPUTFORMAT '%s'\n  OUTPUTFORMAT '%s'\nLOCATION %s", t.SerDe, t.InputFormat, t.OutputFormat, h.literal(t.Location))
	var properties []string
	for _, key := range slices.Sorted(maps.Keys(t.Properties)) {
		properties = append(properties, h.literal(key)+" = "+h.literal(t.Properties[key]))
	}
	if len(properties) > 0 {
		create += "\nTBLPROPERTIES (" + strings.Join(properties, ", ") + ")"
	}
	return create
}

// unsearchable matches the paths at which MSCK REPAIR TABLE fails in Hive: a value has a character that Hive would escape.
var unsearchable = regexp.MustCompile(`[[:cntrl:]"#%'*:?\\{\[\]^]|=[^/]*=`)

// addAllPartitions leaves the search to Hive if every directory is named column=value, with a plain value.
func (h Hive) addAllPartitions(name string, t ExternalTable, l directory, list func() ([]string, error)) (statements []string, _ error) {
	hiveStyle := true
	for i, p := range l.partitions {
		hiveStyle = hiveStyle && p.prefix == t.Partitions[i].Name+"="
	}
	search := []string{"MSCK REPAIR TABLE " + name}
	if hiveStyle && !slices.ContainsFunc(l.partitions, func(p partitionColumn) bool { return p.hasText }) {
		return search, nil
	}
	paths, err := list()
	if hiveStyle && !slices.ContainsFunc(paths, unsearchable.MatchString) {
		return search, err
	}
	for _, path := range paths {
		values, isPartition := l.partitionValues(path)
		if !isPartition {
			continue
		}
		for i, value := range values {
			// Hive refuses this name in a statement, and an empty value too.
			values[i] = h.literal(strings.ReplaceAll(value, defaultPartition, strings.ToLower(defaultPartition)))
		}
		statements = append(statements, h.addPartition(name, t, values, h.literal(l.url+path)))
	}
	return statements, err
}

func (h Hive) addJobPartition(g *Generator) (statements []string) {
	var values []string
	location := h.escape(g.files.location.url)
	for _, p := range g.files.location.partitions {
		values = append(values, h.variable(p.variable))
		location += h.escape(p.prefix) + hiveVariable(p.variable) + "/"
	}
	for _, t := range g.externalTables() {
		if len(t.Partitions) > 0 {
			statements = append(statements, h.addPartition(g.qualified(t.Name), t, values, "'"+location+"'"))
		}
	}
	return statements
}

// addPartition takes the values and the location as SQL.
func (h Hive) addPartition(name string, t ExternalTable, values []string, location string) string {
	assignments := make([]string, len(values))
	for i, p := range t.Partitions {
		assignments[i] = h.quote(p.Name) + " = " + values[i]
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
