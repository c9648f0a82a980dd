package server

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Label returns the label of an ENUM or SET at an index, from 0, or "" if the server cannot tell.
// SHOW CREATE TABLE replaces some characters, such as emoji, so the label is read from a stored value:
// one in a temporary table if the account may create it, and otherwise one in a row of the table itself.
func (s *Server) Label(ctx context.Context, id tabledef.TableID, c *tabledef.Column, index int) (string, error) {
	conn, err := s.Dial(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	name, table := Quote(c.Name), QuoteTable(id)
	stored, condition := uint64(index+1), "%s + 0 = %d"
	if c.Type == tabledef.Set {
		stored, condition = 1<<index, "%s & %d"
	}
	temporary := QuoteTable(tabledef.TableID{Database: id.Database, Name: "millrace_label"})
	err = conn.Exec(fmt.Sprintf("CREATE TEMPORARY TABLE %s SELECT %s FROM %s LIMIT 0", temporary, name, table),
		fmt.Sprintf("INSERT INTO %s VALUES (%d)", temporary, stored))
	if connect.IsRetriable(err) {
		return "", err
	} else if err == nil {
		table = temporary
	}
	rows, err := conn.Query(fmt.Sprintf("SELECT CAST(%[1]s AS UNSIGNED), %[1]s FROM %s WHERE %s LIMIT 1", name, table, fmt.Sprintf(condition, name, stored)))
	if code := Code(err); code == mysql.ER_NO_SUCH_TABLE || code == mysql.ER_BAD_DB_ERROR || code == mysql.ER_BAD_FIELD_ERROR {
		return "", nil
	}
	switch {
	case err != nil || len(rows) == 0:
		return "", err
	case c.Type == tabledef.Enum:
		return rows[0][1], nil
	}
	// Counting from the end, since an empty first member leaves no comma.
	members, err := strconv.ParseUint(rows[0][0], 10, 64)
	labels := strings.Split(rows[0][1], ",")
	return labels[max(len(labels)-bits.OnesCount64(cmp.Or(members>>index, 1)), 0)], err
}
