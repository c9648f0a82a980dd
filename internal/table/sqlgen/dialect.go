package sqlgen

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/internal/table"
)

// Dialect is what differs between the engines. It is [Hive] or [DuckDB].
type Dialect interface {
	syntax
	functions
	readers
	statements
}

type syntax interface {
	quote(identifier string) string
	literal(text string) string
	// canName reports whether a table can have a column of this name.
	canName(name string) bool
	// typeOf returns a column's type in a view.
	typeOf(t table.Type) string
	// variable returns the expression for a value that a job is given.
	variable(name string) string
}

// functions return expressions. Each gives NULL for NULL.
type functions interface {
	// exactText takes a plain value of any type, and keeps all digits of a decimal.
	exactText(value string) string
	// computeOnce names a text, so that the planner does not write out its expression at each use.
	computeOnce(s *steps, text string) string
	matches(text, pattern string) string
	// replaceAll names the pattern's groups as $1 and $2.
	replaceAll(text, pattern, replacement string) string
	divide(dividend string, divisor int64) string
	// dateOfDays and daysOfDate count from 1970.
	dateOfDays(days string) string
	daysOfDate(text string) string
	bytesOfBase64(text string) string
	bytesOfText(text string) string
	textOfBytes(bytes string) string
	// numberOfHex takes eight digits.
	numberOfHex(digits string) string
	// tryNumber gives NULL for a text that is no number of the type.
	tryNumber(s *steps, text string, to table.Type) string
	// nested turns JSON into a value of a nested type.
	nested(text string, to table.Type) string
}

// readers return what a query needs to read files.
type readers interface {
	// fromLines and fromColumns return what follows FROM for the rows of JSON files, and of Parquet or Avro files.
	fromLines(name string, location directory) string
	fromColumns(name string, files *filesTable) string
	// addMembers adds members of a JSON object as text, and returns their names in the query.
	addMembers(s *steps, object string, names []string) []string
	// addBoth repeats each row with true and with false, and returns that value's name in the query.
	addBoth(s *steps) string
	// scalarText returns a plain value of a Parquet or Avro file as text, and bytes in hex.
	scalarText(value string, t *fileType) string
}

type statements interface {
	// createTables returns the statements that make the tables over the files and the floors.
	createTables(g *Generator) ([]string, error)
	// addJobPartition returns the statements that add the directory that a job is given to those tables.
	addJobPartition(g *Generator) []string
	// createFull and replaceFull return the statements that store the rows of a query. name gives a table's name for a suffix.
	createFull(name func(suffix string) string, query string) []string
	replaceFull(name func(suffix string) string, query string) []string
}

// commonType returns the type that all engines have for a column, or "".
func commonType(t table.Type) string {
	switch t.Kind {
	case table.AsBoolean:
		return "BOOLEAN"
	case table.AsInt:
		return "INT"
	case table.AsBigInt:
		return "BIGINT"
	case table.AsDecimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case table.AsFloat, table.AsDouble:
		return "DOUBLE"
	case table.AsDate:
		return "DATE"
	case table.AsDateTime, table.AsTimestamp:
		return "TIMESTAMP"
	case table.AsBinary:
		return "BINARY"
	}
	return ""
}

// landedNumberType returns the type that all engines have for booleans or numbers as they land, and "" for other values.
func landedNumberType(e table.Encoding) string {
	kinds := map[table.Kind]table.TypeKind{
		table.Boolean: table.AsBoolean, table.Int: table.AsInt, table.BigInt: table.AsBigInt, table.Decimal: table.AsDecimal, table.Double: table.AsDouble,
	}
	return commonType(table.Type{Kind: kinds[e.Kind], Precision: e.Precision, Scale: e.Scale})
}

// The functions below write SQL that means the same in all engines.

const nullText = "CAST(NULL AS STRING)"

func cast(value, sqlType string) string { return "CAST(" + value + " AS " + sqlType + ")" }

// asText is not for decimals, which need the dialect's exactText.
func asText(value string) string { return cast(value, "STRING") }

// onlyIf gives NULL unless the condition holds. A cast of its result cannot fail, in whatever order an engine evaluates.
func onlyIf(condition, value string) string {
	return "CASE WHEN " + condition + " THEN " + value + " END"
}

func ifElse(condition, value, otherwise string) string {
	return "CASE WHEN " + condition + " THEN " + value + " ELSE " + otherwise + " END"
}

// concat gives NULL if any part is NULL, which DuckDB's function of that name does not.
func concat(parts ...string) string { return "(" + strings.Join(parts, " || ") + ")" }

func substr(text string, from, length int) string {
	return fmt.Sprintf("substr(%s, %d, %d)", text, from, length)
}

func coalesce(expressions ...string) string {
	if len(expressions) == 1 {
		return expressions[0]
	}
	return "coalesce(" + strings.Join(expressions, ", ") + ")"
}

// isBefore compares binlog positions. The length comes first, since binlog.1000000 follows binlog.999999.
func isBefore(file, pos, otherFile, otherPos string) string {
	return fmt.Sprintf("(length(%[1]s) < length(%[3]s) OR length(%[1]s) = length(%[3]s) AND %[1]s < %[3]s OR %[1]s = %[3]s AND %[2]s < %[4]s)",
		file, pos, otherFile, otherPos)
}
