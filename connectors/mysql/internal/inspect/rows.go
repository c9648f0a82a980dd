package inspect

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// rowReader is a table's [connect.RowReader].
type rowReader struct {
	server  *server.Server
	id      tabledef.TableID
	version *version
}

func (r *rowReader) Estimate(ctx context.Context) (int64, error) {
	conn, err := r.server.Dial(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	rows, err := conn.Query(fmt.Sprintf("SELECT COALESCE(TABLE_ROWS, 0) FROM information_schema.TABLES "+
		"WHERE TABLE_SCHEMA = _utf8mb4 X'%x' AND TABLE_NAME = _utf8mb4 X'%x'", r.id.Database, r.id.Name))
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	return strconv.ParseInt(rows[0][0], 10, 64)
}

// Scan reads the table with one plain SELECT.
func (r *rowReader) Scan(ctx context.Context, within connect.ColumnRange, visit func(*connect.TableRow) error) error {
	where, err := whereClause(within, r.version.definitions)
	if err != nil {
		return err
	}
	conn, err := r.server.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	noTimeLimit := "max_execution_time=0"
	if r.server.MariaDB {
		noTimeLimit = "max_statement_time=0"
	}
	if err := conn.Exec(column.SnapshotSession, "SET SESSION sql_mode='', time_zone='+00:00', sql_select_limit=18446744073709551615, "+noTimeLimit); err != nil {
		return err
	}
	decoder := newRowDecoder(r.version)
	query := "SELECT " + decoder.selectList() + " FROM " + server.Quote(r.id.Database) + "." + server.Quote(r.id.Name) + where
	return conn.Rows(query, func(packet []byte) error {
		row, err := decoder.decode(packet)
		if err != nil {
			return err
		}
		return visit(row)
	})
}

// rowDecoder turns the rows of a scan into change events, and finds the values that a setting alters.
type rowDecoder struct {
	version *version
	checks  []lossCheck
	columns column.Decoder
	row     connect.TableRow
	// stored has the server's own value for each check, or nil for NULL.
	stored [][]byte
}

func newRowDecoder(v *version) *rowDecoder {
	d := &rowDecoder{version: v, checks: lossChecksOf(v)}
	d.stored = make([][]byte, len(d.checks))
	d.row = connect.TableRow{Arena: new(connect.Arena), AlteredBy: make([]string, len(v.Columns))}
	positions := map[string]int{}
	for i := range v.Columns {
		positions[v.Columns[i].SQLName] = i
	}
	d.columns = column.Decoder{Arena: d.row.Arena, OnFailure: func(f column.Failure) {
		if i, found := positions[f.Column]; found {
			d.row.AlteredBy[i] = settingBehind(f)
		}
	}}
	return d
}

// selectList has the checks' expressions first, and then the columns as a snapshot reads them.
func (d *rowDecoder) selectList() string {
	var list strings.Builder
	for _, check := range d.checks {
		fmt.Fprintf(&list, check.expression+", ", server.Quote(d.version.Columns[check.column].SQLName))
	}
	return list.String() + d.version.planned.Plan.SelectList()
}

func (d *rowDecoder) decode(packet []byte) (*connect.TableRow, error) {
	for i := range d.checks {
		cell, rest, notNull := packed.CutBytes(packet)
		if !notNull {
			cell, rest = nil, packet[min(1, len(packet)):]
		}
		d.stored[i], packet = cell, rest
	}
	row := &d.row
	row.Arena.Reset()
	clear(row.AlteredBy)
	var key []connect.Value
	row.Record, key, row.Values = debezium.NewChangeEvent(row.Arena, d.version.Template, debezium.OpCreate)
	if err := d.version.planned.Plan.DecodeText(&d.columns, packet, column.Row{Key: key, Value: row.Values}); err != nil {
		return nil, err
	}
	d.version.planned.AdmitZeroDates(&row.Record)
	for i, check := range d.checks {
		if d.stored[i] != nil && row.AlteredBy[check.column] == "" && check.isAltered(string(d.stored[i]), row.Values[check.column]) {
			row.AlteredBy[check.column] = check.setting
		}
	}
	return row, nil
}
