package shop

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// Row holds each column's value as a literal: null, a bare number, or a quoted string. So 1 and "1" differ.
type Row map[string]string

func (r Row) String() string {
	var parts []string
	for _, column := range slices.Sorted(maps.Keys(r)) {
		parts = append(parts, column+"="+r[column])
	}
	return strings.Join(parts, " ")
}

// Key identifies a row among all servers and shards.
type Key struct {
	Server, Table string
	ID            int64
}

func (k Key) String() string { return fmt.Sprintf("%s.%s#%d", k.Server, k.Table, k.ID) }

// Compare orders keys by server, table and id.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Server, other.Server), cmp.Compare(k.Table, other.Table), cmp.Compare(k.ID, other.ID))
}

// Change is a row as a statement left it, or as it was when it was deleted. Every update raises the column rev, so no
// two changes are equal.
type Change struct {
	Key     Key
	Deleted bool
	Row     Row
}

func (c Change) String() string { return fmt.Sprintf("%s deleted=%t %s", c.Key, c.Deleted, c.Row) }

// encodeRow turns MySQL's text into what Debezium writes under decimal.handling.mode=string.
func encodeRow(text map[string]string) (Row, error) {
	row := make(Row, len(text))
	for column, value := range text {
		switch {
		case value == servers.Null:
			row[column] = "null"
		case column == "id" || column == "user_id" || column == "rev":
			row[column] = value
		case column == "created_at":
			instant, err := time.Parse(time.DateTime, value)
			if err != nil {
				return nil, err
			}
			row[column] = strconv.FormatInt(instant.UnixMilli(), 10)
		default:
			row[column] = strconv.Quote(value)
		}
	}
	return row, nil
}
