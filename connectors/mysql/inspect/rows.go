package inspect

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Row is a table's row as the connector would send it. It is good until the next one.
type Row struct {
	Arena  *connect.Arena
	Record connect.Record
	// Values has one for each of the version's columns.
	Values []connect.Value
	// Altered holds, for each column, what made its value differ from the server's, or "".
	Altered []string
}

// EstimateRows returns the server's own guess at a table's size.
func (s *Source) EstimateRows(ctx context.Context, v *Version) (int64, error) {
	conn, err := s.server.Dial(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	id := v.definition.ID
	rows, err := conn.Query(fmt.Sprintf("SELECT COALESCE(TABLE_ROWS, 0) FROM information_schema.TABLES "+
		"WHERE TABLE_SCHEMA = _utf8mb4 X'%x' AND TABLE_NAME = _utf8mb4 X'%x'", id.Database, id.Name))
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	return strconv.ParseInt(rows[0][0], 10, 64)
}

// Scan visits each row of a table, whose present definition v must be, with one plain SELECT.
func (s *Source) Scan(ctx context.Context, v *Version, visit func(*Row) error) error {
	conn, err := s.server.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	noTimeLimit := "max_execution_time=0"
	if s.server.MariaDB {
		noTimeLimit = "max_statement_time=0"
	}
	err = conn.Exec(column.SnapshotSession, "SET SESSION sql_mode='', sql_select_limit=18446744073709551615, "+noTimeLimit)
	if err != nil {
		return err
	}
	row := &Row{Arena: new(connect.Arena), Altered: make([]string, len(v.Columns))}
	places := map[string]int{}
	for i := range v.Columns {
		places[v.Columns[i].SQLName] = i
	}
	decoder := column.Decoder{Arena: row.Arena, OnFailure: func(f column.Failure) {
		if i, lands := places[f.Column]; lands {
			row.Altered[i] = causeOf(f)
		}
	}}
	losses := lossesOf(v)
	var query strings.Builder
	for _, l := range losses {
		fmt.Fprintf(&query, l.selectAs+", ", server.Quote(v.Columns[l.column].SQLName))
	}
	id, stored := v.definition.ID, make([][]byte, len(losses))
	return conn.Rows("SELECT "+query.String()+v.planned.Plan.SelectList()+" FROM "+server.Quote(id.Database)+"."+server.Quote(id.Name), func(packet []byte) error {
		for i := range losses {
			cell, rest, notNull := packed.CutBytes(packet)
			if !notNull {
				cell, rest = nil, packet[min(1, len(packet)):]
			}
			stored[i], packet = cell, rest
		}
		row.Arena.Reset()
		clear(row.Altered)
		var target column.Row
		row.Record, target = v.newRecord(row.Arena, false)
		if err := v.planned.Plan.DecodeText(&decoder, packet, target); err != nil {
			return err
		}
		v.planned.AdmitZeroDates(&row.Record)
		row.Values = target.Value
		for i, l := range losses {
			if stored[i] != nil && row.Altered[l.column] == "" && l.alters(string(stored[i]), row.Values[l.column]) {
				row.Altered[l.column] = l.cause
			}
		}
		return visit(row)
	})
}

// causeOf names the setting that let the decoder write another value.
func causeOf(f column.Failure) string {
	if errors.Is(f.Err, column.ErrMovedYear) {
		return "enable.time.adjuster=true"
	}
	return "event.converting.failure.handling.mode (" + f.Err.Error() + ")"
}

// loss is a way in which a setting may alter a column's values.
type loss struct {
	column   int
	cause    string
	selectAs string
	alters   func(stored string, sent connect.Value) bool
}

func lossesOf(v *Version) (losses []loss) {
	for i, c := range v.Columns {
		add := func(cause, selectAs string, alters func(string, connect.Value) bool) {
			losses = append(losses, loss{i, cause, selectAs, alters})
		}
		_, masked := c.Schema.Parameter("masked")
		_, truncated := c.Schema.Parameter("truncateLength")
		switch t := c.definition.Type; {
		case masked && t.HasCharset():
			add("column.mask", "%s", textDiffers)
		case truncated && (t.HasCharset() || c.Schema.Type == connect.TypeBytes):
			add("column.truncate", "%s", textDiffers)
		case t == tabledef.BigInt && c.Unsigned && c.Schema.Type == connect.TypeInt64:
			add("bigint.unsigned.handling.mode=long", "%s", func(_ string, sent connect.Value) bool {
				return sent.Type() == connect.TypeInt64 && sent.Int() < 0
			})
		case t == tabledef.Decimal && c.Schema.Type == connect.TypeFloat64:
			add("decimal.handling.mode=double", "%s", decimalDiffers)
		case t.IsInteger() && c.Schema.Type == connect.TypeBoolean:
			add("TinyIntOneToBooleanConverter", "%s", func(stored string, _ connect.Value) bool { return stored != "0" && stored != "1" })
		case c.Schema.Name == connect.LogicalTimestamp, c.Schema.Name == connect.LogicalTime:
			add("time.precision.mode=connect", "MICROSECOND(%s) %% 1000", func(stored string, _ connect.Value) bool { return stored != "0" })
		}
	}
	return losses
}

func textDiffers(stored string, sent connect.Value) bool {
	if sent.Type() == connect.TypeBytes {
		return stored != string(sent.Bytes())
	}
	return sent.IsNull() || stored != sent.Text()
}

func decimalDiffers(stored string, sent connect.Value) bool {
	exact, ok := new(big.Rat).SetString(stored)
	written, _ := new(big.Rat).SetString(strconv.FormatFloat(sent.Float(), 'g', -1, 64))
	return ok && exact.Cmp(written) != 0
}
