package stream

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// maxMappedTables bounds the cache, as a server gives a table a new number each
// time it opens it.
const maxMappedTables = 1 << 14

// mappedTable is what follows from a table-map event, until the next DDL.
type mappedTable struct {
	body, columns []byte
	id            tabledef.TableID
	signals       bool
	name          string
	captured      bool
	table         *record.Table
	layout        *column.Layout
	// err is reported with the first rows, since a table may be mapped and get none.
	err error
}

func (s *stream) mapTable(ctx context.Context, e *binlog.Event, tx *binlog.Transaction) error {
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
	id := tabledef.TableID{Database: parsed.Database, Name: parsed.Table}
	m := &mappedTable{body: own.Body, columns: parsed.Columns, id: id, name: id.String(), captured: s.Config.Filter.Captures(id)}
	m.signals = strings.EqualFold(m.name, s.Config.Signals.Table)
	s.tables[number] = m
	if m.captured && s.Server.MariaDB && !s.Schema.Knows(id) && column.IsSequence(parsed.Columns) {
		m.captured = false
	}
	if !m.captured {
		return nil
	}
	m.table, m.err = s.Schema.Table(id)
	if m.err == nil {
		m.name = m.table.Name
		m.layout, m.err = m.table.Plan.Bind(parsed.Columns)
	}
	if m.err == nil && m.layout.Warning != "" {
		m.err = s.Schema.CheckHiddenRowID(ctx, id, binlog.Request{File: tx.File, Pos: tx.Start})
		if m.err == nil {
			s.Env.WarnOnce(m.layout.Warning)
		}
	}
	return nil
}

func (s *stream) rows(ctx context.Context, e *binlog.Event, tx *binlog.Transaction) error {
	m := s.tables[e.TableID()]
	kind := rowsKind(e.Type)
	versioned := m != nil && m.layout != nil && m.layout.IsVersioned()
	switch {
	case s.foreign, s.isDelivered(tx), !versioned && s.skips(kind) && !s.isSignal(m, kind):
		return nil
	case m == nil:
		return s.Out.Fault(capture.Fault{At: placeOf(e, tx), Cause: errors.New("no table map comes before its rows")})
	case !m.captured:
		return nil
	case m.err != nil && s.isAwaited(m.id):
		return nil
	}
	if undone, err := s.isUndone(ctx, tx); undone || err != nil {
		return err
	}
	body, err := e.Rows()
	if err != nil || m.err != nil {
		return s.Out.Fault(capture.Fault{Table: m.name, At: placeOf(e, tx), Cause: errors.Join(m.err, err)})
	}
	rows := &s.lastRows
	*rows = record.RowsEvent{Table: m.table, Layout: m.layout, Kind: kind, Body: body, Origin: originOf(e, tx)}
	rows.Origin.Query, rows.Origin.Order = s.query, s.order(tx)
	s.keepWatermark(m.name, tx, &rows.Origin)
	if versioned {
		return s.deliverCurrent(ctx, m, *rows)
	}
	if tx.Events == s.delivered.Event+1 {
		rows.Origin.Row = int32(s.delivered.Row)
	}
	return s.deliver(ctx, m, rows)
}

func (s *stream) deliver(ctx context.Context, m *mappedTable, rows *record.RowsEvent) error {
	if !s.skips(rows.Kind) {
		s.Out.Rows(rows)
		if s.guest != nil {
			s.guest.Saw(rows, m.columns)
		}
	}
	if s.isSignal(m, rows.Kind) {
		return s.guest.Signalled(ctx, rows, m.columns)
	}
	return nil
}

// deliverCurrent delivers what an event of a system-versioned table does to its current rows.
func (s *stream) deliverCurrent(ctx context.Context, m *mappedTable, rows record.RowsEvent) error {
	parts, err := m.layout.CurrentRows(rows.Kind, rows.Body)
	if err != nil {
		return s.Out.Fault(capture.Fault{Table: m.name, At: capture.PlaceOf(&rows.Origin), Cause: err})
	}
	for _, part := range parts {
		rows.Kind, rows.Body = part.Kind, part.Body
		if err := s.deliver(ctx, m, &rows); err != nil {
			return err
		}
		rows.Origin.Order.Ordinal += uint64(part.Rows)
	}
	return nil
}

func (s *stream) isSignal(m *mappedTable, kind column.RowsKind) bool {
	return m != nil && m.signals && kind == column.WriteRows && s.guest != nil
}

func (s *stream) skips(kind column.RowsKind) bool {
	switch kind {
	case column.WriteRows:
		return s.Config.Records.Skips('c')
	case column.DeleteRows:
		return s.Config.Records.Skips('d')
	default:
		return s.Config.Records.Skips('u')
	}
}

// isAwaited warns of a change to a table whose capture has yet to begin.
func (s *stream) isAwaited(id tabledef.TableID) bool {
	if s.guest == nil || s.Schema.Knows(id) || s.Schema.IsUndefined(id) || !s.guest.Awaits(id) {
		return false
	}
	s.Report.Warn(report.SkippedEvent, id.String(), "passing over changes of a table that is new to the lists; "+
		"it is captured once the task has caught up and can read its definition")
	return true
}

func rowsKind(t binlog.Type) column.RowsKind {
	switch t {
	case binlog.TypeWriteRows, binlog.TypeWriteRowsV1:
		return column.WriteRows
	case binlog.TypeDeleteRows, binlog.TypeDeleteRowsV1:
		return column.DeleteRows
	case binlog.TypePartialUpdateRows:
		return column.PartialUpdateRows
	default:
		return column.UpdateRows
	}
}
