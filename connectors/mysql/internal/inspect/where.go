package inspect

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

var plainNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?\d{1,65}(\.\d{1,30})?$`) })

// whereClause returns the clause for a range, or "" for all rows. A limit reaches the server only as digits or in hex.
func whereClause(within connect.ColumnRange, columns []*tabledef.Column) (string, error) {
	if within.From == "" && within.Before == "" {
		return "", nil
	}
	i := slices.IndexFunc(columns, func(c *tabledef.Column) bool { return c.Name == within.Column })
	if i < 0 {
		return "", fmt.Errorf("there is no column %q", within.Column)
	}
	var conditions []string
	for _, limit := range []struct{ value, condition string }{{within.From, "%[1]s >= %[2]s"}, {within.Before, "(%[1]s < %[2]s OR %[1]s IS NULL)"}} {
		if limit.value == "" {
			continue
		}
		column, literal, err := operands(columns[i], limit.value)
		if err != nil {
			return "", err
		}
		conditions = append(conditions, fmt.Sprintf(limit.condition, column, literal))
	}
	return " WHERE " + strings.Join(conditions, " AND "), nil
}

// operands returns the two sides of a comparison between a column and a value.
func operands(c *tabledef.Column, value string) (column, literal string, _ error) {
	column, bytes := server.Quote(c.Name), fmt.Sprintf("X'%x'", value)
	switch t := c.Type; {
	case t.IsInteger(), t == tabledef.Decimal, t == tabledef.Year, t == tabledef.Bit:
		if !plainNumber().MatchString(value) {
			return "", "", fmt.Errorf("%s holds numbers, and %q is none", c.Name, value)
		}
		if t == tabledef.Year { // The server would take 30 for the year 2030.
			column += " + 0"
		}
		return column, value, nil
	case t == tabledef.Date, t == tabledef.DateTime, t == tabledef.Timestamp:
		return column, "CAST(_utf8mb4 " + bytes + " AS DATETIME(6))", nil
	case t == tabledef.Time:
		return column, "CAST(_utf8mb4 " + bytes + " AS TIME(6))", nil
	case t.IsBinary():
		return column, bytes, nil
	}
	return "CAST(CONVERT(" + column + " USING utf8mb4) AS BINARY)", bytes, nil
}
