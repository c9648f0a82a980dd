package servers

import (
	"context"
	"fmt"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
)

// Null stands for SQL's NULL in the result of a query.
const Null = "NULL"

// Addr returns the server's host:port.
func (m *MySQL) Addr() string { return address(m.Port) }

// Connect opens a utf8mb4 session as root.
func (m *MySQL) Connect(ctx context.Context) (*client.Conn, error) {
	conn, err := client.ConnectWithContext(ctx, m.Addr(), "root", "", "", probeTimeout)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Execute("SET NAMES utf8mb4"); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// Exec runs statements in order, in one new session.
func (m *MySQL) Exec(ctx context.Context, statements ...string) error {
	conn, err := m.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Quit() //nolint:errcheck // The statements have had their answers.
	for _, statement := range statements {
		if _, err := conn.Execute(statement); err != nil {
			return fmt.Errorf("%.200s: %w", statement, err)
		}
	}
	return nil
}

// Query returns a result's column names, and its rows in the server's own text.
func (m *MySQL) Query(ctx context.Context, query string) (columns []string, rows [][]string, err error) {
	conn, err := m.Connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer conn.Quit() //nolint:errcheck // The query has had its answer.
	result, err := QuerySession(conn, query)
	return result.Columns, result.Rows, err
}

// QueryMaps is Query with each row keyed by column name.
func (m *MySQL) QueryMaps(ctx context.Context, query string) ([]map[string]string, error) {
	columns, rows, err := m.Query(ctx, query)
	return Result{columns, rows}.Maps(), err
}

// Result holds rows in the server's own text.
type Result struct {
	Columns []string
	Rows    [][]string
}

// QuerySession runs a query in a session that is already open.
func QuerySession(conn *client.Conn, query string) (Result, error) {
	reply, err := conn.Execute(query)
	if err != nil {
		return Result{}, fmt.Errorf("%.200s: %w", query, err)
	}
	if reply.Resultset == nil {
		return Result{}, fmt.Errorf("%.200s: not a query", query)
	}
	var result Result
	for _, field := range reply.Fields {
		result.Columns = append(result.Columns, string(field.Name))
	}
	for _, packet := range reply.RowDatas {
		row, err := textRow(packet)
		if err != nil {
			return Result{}, err
		}
		result.Rows = append(result.Rows, row)
	}
	return result, nil
}

// Maps returns each row keyed by column name.
func (r Result) Maps() []map[string]string {
	named := make([]map[string]string, len(r.Rows))
	for i, row := range r.Rows {
		named[i] = make(map[string]string, len(r.Columns))
		for c, column := range r.Columns {
			named[i][column] = row[c]
		}
	}
	return named
}

// textRow reads the packet itself, because the library's parsed values round numbers and drop ZEROFILL padding.
func textRow(packet []byte) ([]string, error) {
	var row []string
	for len(packet) > 0 {
		value, isNull, size, err := mysql.LengthEncodedString(packet)
		if err != nil {
			return nil, err
		}
		if isNull {
			value = []byte(Null)
		}
		row = append(row, string(value))
		packet = packet[size:]
	}
	return row, nil
}
