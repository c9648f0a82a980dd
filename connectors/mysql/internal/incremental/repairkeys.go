package incremental

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// keyColumns are the columns of a table's record key, in the table's order. They turn a repair's keys into SQL.
type keyColumns []*tabledef.Column

// givenKey has a value for each of the [keyColumns].
type givenKey []givenValue

// givenValue holds the results of [keyText] and [literals].
type givenValue struct{ text, compared, selected string }

func parseValue(c *tabledef.Column, value json.RawMessage) (v givenValue, err error) {
	v.text, err = keyText(c, value)
	if err == nil {
		v.compared, v.selected, err = literals(c, v.text)
	}
	return v, err
}

func keyColumnsOf(source column.Source) (columns keyColumns, err error) {
	if len(source.Key) == 0 {
		return nil, errors.New("its records have no key; load it with millrace reload")
	}
	for _, i := range slices.Sorted(slices.Values(source.Key)) {
		columns = append(columns, &source.Table.Columns[i])
	}
	return columns, nil
}

func (cs keyColumns) names() (names []string) {
	for _, c := range cs {
		names = append(names, c.Name)
	}
	return names
}

// areSelectedVerbatim reports whether a query gives each value unconverted, so that [keyColumns.cells] need not ask the server.
func (cs keyColumns) areSelectedVerbatim() bool {
	return !slices.ContainsFunc(cs, func(c *tabledef.Column) bool {
		isUTF8 := (c.Type == tabledef.Char || c.Type == tabledef.VarChar) && strings.EqualFold(cmp.Or(c.Charset, "utf8mb4"), "utf8mb4")
		return !isUTF8 && !c.Type.IsInteger() && !c.Type.IsBinary()
	})
}

func (cs keyColumns) parse(given []map[string]json.RawMessage) ([]givenKey, error) {
	keys := make([]givenKey, len(given))
	for k, values := range given {
		key := make(givenKey, len(cs))
		for name, value := range values {
			i := slices.IndexFunc(cs, func(c *tabledef.Column) bool { return strings.EqualFold(c.Name, name) })
			if i < 0 {
				return nil, fmt.Errorf("%.100q is not one of its key's columns, %q", name, cs.names())
			}
			parsed, err := parseValue(cs[i], value)
			if err != nil {
				return nil, fmt.Errorf("the value %.100s of %s %w", value, cs[i].Name, err)
			}
			key[i] = parsed
		}
		if slices.Contains(key, givenValue{}) {
			return nil, fmt.Errorf("each key needs the columns %q", cs.names())
		}
		keys[k] = key
	}
	return keys, nil
}

// keysPerQuery keeps a query fast. The server tests each row against every part of an OR, and
// MariaDB turns a list of 1000 values into a subquery.
func (cs keyColumns) keysPerQuery() int {
	if len(cs) == 1 {
		return 900
	}
	return 100
}

// condition finds the rows of keys. Several columns are not compared as one row, since the
// server would then not convert each value to its column's charset.
func (cs keyColumns) condition(keys []givenKey) string {
	if len(cs) == 1 {
		list := joinKeys(keys, ",", "", func(_ int, v givenValue) string { return v.compared })
		return server.Quote(cs[0].Name) + " IN (" + list + ")"
	}
	return joinKeys(keys, " OR ", " AND ", func(i int, v givenValue) string { return server.Quote(cs[i].Name) + "=" + v.compared })
}

// union returns a query whose rows are the keys.
func (cs keyColumns) union(keys []givenKey) string {
	return "SELECT " + joinKeys(keys, " UNION ALL SELECT ", ", ", func(i int, v givenValue) string { return v.selected + " AS " + server.Quote(cs[i].Name) })
}

func joinKeys(keys []givenKey, betweenKeys, betweenValues string, format func(column int, v givenValue) string) string {
	var sql strings.Builder
	for k, key := range keys {
		for i, value := range key {
			switch {
			case i > 0:
				sql.WriteString(betweenValues)
			case k > 0:
				sql.WriteString(betweenKeys)
			}
			sql.WriteString(format(i, value))
		}
	}
	return sql.String()
}

// cells returns a key as the row that [keyColumns.union] would give for it.
func (cs keyColumns) cells(key givenKey) (cells []byte) {
	for i, value := range key {
		cell := value.text
		switch c := cs[i]; {
		case c.Type.IsInteger():
			cell = value.compared
		case c.Type == tabledef.Binary:
			cell += strings.Repeat("\x00", max(max(c.Length, 1)-len(cell), 0))
		}
		cells = append(mysql.AppendLengthEncodedInteger(cells, uint64(len(cell))), cell...)
	}
	return cells
}
