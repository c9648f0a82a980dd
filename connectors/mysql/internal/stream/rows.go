package stream

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/catalog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
)

// maxMappedTables bounds the cache, as a server gives a table a new number each
// time it opens it.
const maxMappedTables = 1 << 14

// mappedTable is what follows from a table-map event, until the next DDL.
type mappedTable struct {
	body, columns []byte
	id            catalog.TableID
	signals       bool
	name          string
	captured      bool
	table         *record.Table
	layout        *column.Layout
	// err is reported with the first rows, since a table may be mapped and get none.
	err error
}

func (s *stream) mapTable(e *binlog.Event, tx *binlog.Transaction) error {
	number := e.TableID()
	if known := s.tables[number]; known != nil && bytes.Equal(known.body, e.Body) {
		return nil
	}
	own := *e
	own.Body = bytes.Clone(e.Body) // so as not to keep its neighbours in memory
	parsed, err := own.TableMap()
	if err != nil {
		delete(s.tables, number)
		return s.Out.Fault(capture.Fault{At: placeOf(e, tx), Cause: err})
	}
	id := catalog.TableID{Database: parsed.Database, Name: parsed.Table}
	m := &mappedTable{body: own.Body, columns: parsed.Columns, id: id, name: id.String(), captured: s.Config.Filter.Captures(id)}
	m.signals = strings.EqualFold(m.name, s.Config.Signals.Table)
	s.tables[number] = m
	if !m.captured {
		return nil
	}
	if m.table, m.err = s.Schema.Table(id); m.err == nil {
		m.name = m.table.Name
		m.layout, m.err = m.table.Plan.Bind(parsed.Columns)
	}
	if m.err == nil && m.layout.Warning != "" {
		s.Env.WarnOnce(m.layout.Warning)
	}
	return nil
}

func (s *stream) rows(ctx context.Context, e *binlog.Event, tx *binlog.Transaction) error {
	m := s.tables[e.TableID()]
	kind, operation := rowsKind(e.Type)
	skipped, signals := s.Config.Records.Skips(operation), m != nil && m.signals && kind == column.WriteRows && s.guest != nil
	switch {
	case s.foreign, s.isDelivered(tx), skipped && !signals:
		return nil
	case m == nil:
		return s.Out.Fault(capture.Fault{At: placeOf(e, tx), Cause: errors.New("no table map comes before its rows")})
	case !m.captured:
		return nil
	case m.err != nil && s.isAwaited(m.id):
		return nil
	}
	body, err := e.Rows()
	if err != nil || m.err != nil {
		return s.Out.Fault(capture.Fault{Table: m.name, At: placeOf(e, tx), Cause: errors.Join(m.err, err)})
	}
	rows := &s.lastRows
	*rows = record.RowsEvent{Table: m.table, Layout: m.layout, Kind: kind, Body: body, Origin: originOf(e, tx)}
	rows.Origin.Query, rows.Origin.Order = s.query, s.order(tx)
	s.keepWatermark(m.name, tx, &rows.Origin)
	if tx.Events == s.delivered.Event+1 {
		rows.Origin.Row = int32(s.delivered.Row)
	}
	if !skipped {
		s.hasRows = true
		if s.Out.Rows(rows); s.guest != nil {
			s.guest.Saw(rows, m.columns)
		}
	}
	if signals {
		return s.guest.Signalled(ctx, rows, m.columns)
	}
	return nil
}

// isAwaited warns of a change to a table whose capture has yet to begin.
func (s *stream) isAwaited(id catalog.TableID) bool {
	if s.guest == nil || s.Schema.Knows(id) || !s.guest.Awaits(id) {
		return false
	}
	s.Report.Warn(report.SkippedEvent, id.String(), "passing over changes of a table that is new to the lists; "+
		"it is captured once the task has caught up and can read its definition")
	return true
}

func rowsKind(t binlog.Type) (kind column.RowsKind, operation byte) {
	switch t {
	case binlog.TypeWriteRows, binlog.TypeWriteRowsV1:
		return column.WriteRows, 'c'
	case binlog.TypeDeleteRows, binlog.TypeDeleteRowsV1:
		return column.DeleteRows, 'd'
	case binlog.TypePartialUpdateRows:
		return column.PartialUpdateRows, 'u'
	default:
		return column.UpdateRows, 'u'
	}
}
