package sqlgen

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/internal/table"
)

// Dialect is what differs between the engines. It is [Hive] or [DuckDB].
type Dialect interface {
	quote(identifier string) string
	literal(text string) string
	// canName reports whether a table can have a column of this name.
	canName(name string) bool
	// typeOf returns "" for values that the engine cannot read.
	typeOf(e table.Encoding) string
	// variable returns the expression for a value that a job is given.
	variable(name string) string

	// createFiles returns the statements that make the table over the files.
	createFiles(name string, files *filesTable) ([]string, error)
	// addJobPartition returns the statements that add the directory that a job is given to that table.
	addJobPartition(name string, files *filesTable) []string
	// createFull and replaceFull return the statements that store the rows of a query. name gives a table's name for a suffix.
	createFull(name func(suffix string) string, query string) []string
	replaceFull(name func(suffix string) string, query string) []string
}

// numericType returns the type that all engines have for booleans or numbers, and "" for other values.
func numericType(e table.Encoding) string {
	switch e.Kind {
	case table.Boolean:
		return "BOOLEAN"
	case table.Int:
		return "INT"
	case table.BigInt:
		return "BIGINT"
	case table.Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", e.Precision, e.Scale)
	case table.Double:
		return "DOUBLE"
	}
	return ""
}

func coalesce(expressions []string) string {
	if len(expressions) == 1 {
		return expressions[0]
	}
	return "coalesce(" + strings.Join(expressions, ", ") + ")"
}
