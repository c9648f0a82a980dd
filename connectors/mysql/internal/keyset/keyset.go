// Package keyset divides a table into ranges of a unique key. Only the server ever
// compares two keys, so any type, collation and distribution will do.
package keyset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Session must run on a connection that uses a [Key]. In a time zone with DST, one text
// may stand for two TIMESTAMP values, and by default the server sorts a long key by its start alone.
const Session = "SET SESSION time_zone='+00:00', max_sort_length=65536"

var errShortRow = errors.New("a result row lacks its key")

// Key is a unique index whose columns are never NULL.
type Key struct {
	Columns []string
	// Signature changes with whatever changes the order of the rows.
	Signature string

	// selected holds, for each column, the format that makes a SELECT expression of its name.
	// literals holds the format that makes an SQL literal of the selected value.
	selected, literals []string
}

// Bound is one value of a key, as an SQL literal for each column. Nil is no bound.
type Bound []string

// Range holds the keys above After, up to and including Until.
type Range struct{ After, Until Bound }

// Find returns a table's first usable unique index, which is the primary key if that is usable, or nil.
func Find(conn *server.Conn, id tabledef.TableID) (*Key, error) {
	const indexName, columnName = 2, 4
	parts, err := conn.Query("SHOW KEYS FROM " + server.QuoteTable(id))
	if err != nil {
		return nil, err
	}
	columns, err := conn.Query("SHOW FULL COLUMNS FROM " + server.QuoteTable(id))
	if err != nil {
		return nil, err
	}
	for len(parts) > 0 { // The server lists the primary key first.
		key, usable := &Key{}, true
		for name := parts[0][indexName]; len(parts) > 0 && parts[0][indexName] == name; parts = parts[1:] {
			part := parts[0]
			i := slices.IndexFunc(columns, func(c []string) bool { return c[0] == part[columnName] })
			if i < 0 || !isUsable(part) || !key.add(columns[i][0], columns[i][1], columns[i][2]) {
				usable = false
			}
		}
		if usable {
			return key, nil
		}
	}
	return nil, nil
}

// isUsable reports whether a row of SHOW KEYS is a whole NOT NULL column of a unique, sorted index that queries may use.
func isUsable(part []string) bool {
	const nonUnique, prefixLength, nullable, indexType, visibility = 1, 7, 9, 10, 13
	invisible := len(part) > visibility+1 && part[visibility] == "NO" // MySQL's column Visible, which another follows
	ignored := len(part) == visibility+1 && part[visibility] == "YES" // MariaDB's column Ignored, which is its last
	return part[nonUnique] == "0" && part[prefixLength] == "" && part[nullable] != "YES" && part[indexType] == "BTREE" && !invisible && !ignored
}

// add appends a column, or returns false if its type cannot be written as an exact literal.
func (k *Key) add(name, definition, collation string) bool {
	selected, literal := "%s", "%s"
	switch kind := strings.FieldsFunc(definition, func(c rune) bool { return c == '(' || c == ' ' })[0]; kind {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal":
	case "enum", "set", "bit", "year": // These sort by number.
		selected = "CAST(%s AS UNSIGNED)"
	case "float", "double":
		selected = "%s * 1e0" // The server prints every digit only for a DOUBLE without a scale.
	case "date", "time", "datetime", "timestamp", "uuid", "inet4", "inet6":
		literal = "'%s'"
	case "binary", "varbinary":
		literal = "X'%x'"
	case "char", "varchar":
		charset, _, _ := strings.Cut(collation, "_")
		selected, literal = "CAST(%s AS BINARY)", "_"+charset+" X'%x'"
	default:
		return false
	}
	k.Columns = append(k.Columns, name)
	k.selected = append(k.selected, selected)
	k.literals = append(k.literals, literal)
	k.Signature += strings.TrimSpace(name+" "+definition+" "+collation) + ";"
	return true
}

// SelectList returns the expressions that [Key.Bound] reads.
func (k *Key) SelectList() string {
	list := make([]string, len(k.Columns))
	for i, name := range k.Columns {
		list[i] = fmt.Sprintf(k.selected[i], server.Quote(name))
	}
	return strings.Join(list, ", ")
}

// Bound reads a key from a result row that starts with [Key.SelectList].
func (k *Key) Bound(packet []byte) (Bound, error) {
	bound := make(Bound, len(k.Columns))
	for i := range bound {
		cell, rest, ok := packed.CutBytes(packet)
		if !ok {
			return nil, errShortRow
		}
		bound[i] = fmt.Sprintf(k.literals[i], cell)
		packet = rest
	}
	return bound, nil
}

// SplitRow splits a result row after the given number of cells, which must not be NULL.
func SplitRow(packet []byte, cells int) (head, rest []byte, err error) {
	rest = packet
	for range cells {
		var ok bool
		_, rest, ok = packed.CutBytes(rest)
		if !ok {
			return nil, nil, errShortRow
		}
	}
	return packet[:len(packet)-len(rest)], rest, nil
}

// Where returns the condition for a range.
func (k *Key) Where(r Range) string {
	return k.compare(r.After, ">", ">") + " AND " + k.compare(r.Until, "<", "<=")
}

// compare spells the comparison out, since the server uses no index for (a, b) > (1, 2).
func (k *Key) compare(bound Bound, strictly, last string) string {
	condition := "TRUE"
	for i, literal := range slices.Backward(bound) {
		if name := server.Quote(k.Columns[i]); i == len(bound)-1 {
			condition = name + last + literal
		} else {
			condition = fmt.Sprintf("(%[1]s%[2]s%[3]s OR %[1]s=%[3]s AND %[4]s)", name, strictly, literal, condition)
		}
	}
	return condition
}

// OrderBy returns the clause that sorts by the key. direction is ASC or DESC.
func (k *Key) OrderBy(direction string) string {
	list := make([]string, len(k.Columns))
	for i, name := range k.Columns {
		list[i] = server.Quote(name) + " " + direction
	}
	return "ORDER BY " + strings.Join(list, ", ")
}

// Last returns a table's greatest key, or nil if it is empty.
func (k *Key) Last(conn *server.Conn, id tabledef.TableID) (Bound, error) {
	return k.first(conn, id, k.OrderBy("DESC")+" LIMIT 1")
}

// Split returns the key of a range's nth row, or nil if it has fewer.
func (k *Key) Split(conn *server.Conn, id tabledef.TableID, r Range, n int) (Bound, error) {
	return k.first(conn, id, fmt.Sprintf("WHERE %s %s LIMIT 1 OFFSET %d", k.Where(r), k.OrderBy("ASC"), n-1))
}

func (k *Key) first(conn *server.Conn, id tabledef.TableID, clauses string) (bound Bound, err error) {
	err = conn.Rows("SELECT "+k.SelectList()+" FROM "+server.QuoteTable(id)+" "+clauses, func(packet []byte) (err error) {
		bound, err = k.Bound(packet)
		return err
	})
	return bound, err
}
