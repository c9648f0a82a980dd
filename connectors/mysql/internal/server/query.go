package server

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
)

// Exec runs statements in order.
func (c *Conn) Exec(statements ...string) error {
	for _, statement := range statements {
		if _, err := c.Query(statement); err != nil {
			return err
		}
	}
	return nil
}

// Query returns a small result as text, with NULL as "".
func (c *Conn) Query(query string) ([][]string, error) {
	var rows [][]string
	err := c.Rows(query, func(packet []byte) error {
		var row []string
		for len(packet) > 0 {
			value, _, size, err := mysql.LengthEncodedString(packet)
			if err != nil {
				return err
			}
			row = append(row, string(value))
			packet = packet[size:]
		}
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

// Row returns the first row of a result that must have at least the given number of columns.
func (c *Conn) Row(query string, columns int) ([]string, error) {
	rows, err := c.Query(query)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 || len(rows[0]) < columns {
		return nil, fmt.Errorf("%s gave no answer to %s", c.addr, query)
	}
	return rows[0], nil
}

// Rows visits each row of a query as a text-protocol packet, which may be kept.
// After an error from visit, the connection can only be closed.
func (c *Conn) Rows(query string, visit func(packet []byte) error) error {
	packets, err := c.Command(mysql.COM_QUERY, []byte(query), 0)
	if err != nil {
		return err
	}
	c.socket.awaited = fmt.Sprintf("MySQL at %s to answer %.40s; its SHOW PROCESSLIST tells why", c.addr, query)
	defer func() { c.socket.awaited = "" }()
	for state := beforeResult; ; {
		packet, err := packets.Next()
		switch {
		case err != nil:
			return fmt.Errorf("%.120s: %w", query, err)
		case state == beforeResult && packet[0] == mysql.OK_HEADER, state == inRows && IsEOF(packet):
			packets.open = hasMoreResults(packet)
			if !packets.open {
				return nil
			}
			state = beforeResult
		case state == inRows:
			if err := visit(packet); err != nil {
				return err
			}
		case IsEOF(packet):
			state = inRows
		default:
			state = inColumns
		}
	}
}

// The parts of a query's answer. A query of several statements has one result for each.
const (
	beforeResult = iota
	inColumns
	inRows
)

// hasMoreResults reads the status in the packet that ends a result.
func hasMoreResults(end []byte) bool {
	status := end[min(3, len(end)):] // after an EOF's count of warnings
	if end[0] == mysql.OK_HEADER {
		_, status, _ = packed.CutInt(end[1:]) // the affected rows
		_, status, _ = packed.CutInt(status)  // the insert id
	}
	return len(status) > 0 && uint16(status[0])&mysql.SERVER_MORE_RESULTS_EXISTS != 0
}

// Quote returns name as an SQL identifier.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// Now returns the server's time.
func (c *Conn) Now() (time.Time, error) {
	// Unlike UNIX_TIMESTAMP(NOW(6)), this is right in the hour that DST repeats.
	micros, err := c.Number("SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))")
	return time.UnixMicro(micros), err
}

// Number returns the last cell of a query's first row.
func (c *Conn) Number(query string) (int64, error) {
	row, err := c.Row(query, 1)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(row[len(row)-1], 10, 64)
}
