package stream

import (
	"context"
	"errors"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// rowHandler decides which rows events give records, and adds those to the output undecoded.
type rowHandler struct {
	settings    *config.Records
	report      *report.Reporter
	schema      *capture.Schema
	out         *capture.Output
	observer    Observer
	gaps        *gapRecorder
	tables      *tableMaps
	progress    *progress
	transaction *transaction
	rollbacks   *rollbackFinder
	watermark   *watermark

	// latest is the last captured rows event in the current binlog file.
	latest record.RowsEvent
}

func (h *rowHandler) handle(ctx context.Context, e *binlog.Event, tx *binlog.Transaction) error {
	m := h.tables.byNumber[e.TableID()]
	kind := rowsKind(e.Type)
	// In a system-versioned table an event's kind may differ from its effect, so emit applies skipped.operations.
	versioned := m != nil && m.layout != nil && m.layout.IsVersioned()
	if h.transaction.excluded || h.progress.wasEmitted(tx) {
		return nil
	}
	if m != nil && m.cascades != nil {
		if err := h.gaps.cascade(ctx, e, tx, kind != column.DeleteRows, m.cascades.Of(e, kind)...); err != nil {
			return err
		}
	}
	switch {
	case !versioned && h.skips(kind) && !isSignal(m, kind):
		return nil
	case m == nil:
		return h.out.Fault(capture.Fault{At: placeOf(e, tx), Cause: errors.New("no table map comes before its rows")})
	case !m.captured:
		return nil
	case m.err != nil && h.skipUntilDefined(m.id):
		return h.out.Skip(m.name, "changes were passed over until the table's definition was read")
	}
	undone, err := h.rollbacks.isUndone(ctx, tx)
	if undone || err != nil {
		return err
	}
	body, err := e.Rows()
	if err != nil || m.err != nil {
		return h.out.Fault(capture.Fault{Table: m.name, At: placeOf(e, tx), Cause: errors.Join(m.err, err)})
	}
	if tx.XA && !h.settings.Order {
		if err := h.gaps.preparedBeforeReload(ctx, e, tx, m.table.TableName()); err != nil {
			return err
		}
	}
	rows := &h.latest
	*rows = record.RowsEvent{Table: m.table, Layout: m.layout, Kind: kind, Body: body, Origin: originOf(e, tx)}
	rows.Origin.Query = h.transaction.query
	rows.Origin.Order = h.transaction.order(tx)
	if h.watermark.isLate(tx) {
		h.report.Warn(report.LateChange, m.name, "a transaction began before the watermark, so its changes are dated at the watermark")
		rows.Origin.Micros = h.watermark.micros()
	}
	if versioned {
		return h.emitVersioned(ctx, m, *rows)
	}
	rows.Origin.Row = int32(h.progress.emittedRows(tx))
	return h.emit(ctx, m, rows)
}

func (h *rowHandler) emit(ctx context.Context, m *mappedTable, rows *record.RowsEvent) error {
	if !h.skips(rows.Kind) {
		h.out.Rows(rows)
		h.observer.RowsEmitted(rows, m.columns)
	}
	if isSignal(m, rows.Kind) {
		return h.observer.SignalInserted(ctx, rows, m.columns)
	}
	return nil
}

// emitVersioned emits what an event of a system-versioned table does to the table's current rows.
func (h *rowHandler) emitVersioned(ctx context.Context, m *mappedTable, rows record.RowsEvent) error {
	parts, err := m.layout.CurrentRows(rows.Kind, rows.Body)
	if err != nil {
		return h.out.Fault(capture.Fault{Table: m.name, At: capture.PlaceOf(&rows.Origin), Cause: err})
	}
	for _, part := range parts {
		rows.Kind, rows.Body = part.Kind, part.Body
		if err := h.emit(ctx, m, &rows); err != nil {
			return err
		}
		rows.Origin.Order.Ordinal += uint64(part.Rows)
	}
	return nil
}

func isSignal(m *mappedTable, kind column.RowsKind) bool {
	return m != nil && m.isSignalTable && kind == column.WriteRows
}

// skips applies skipped.operations.
func (h *rowHandler) skips(kind column.RowsKind) bool {
	switch kind {
	case column.WriteRows:
		return h.settings.Skips('c')
	case column.DeleteRows:
		return h.settings.Skips('d')
	default:
		return h.settings.Skips('u')
	}
}

// skipUntilDefined reports whether a change is skipped because its table is new to the include
// lists and its definition has not been read yet. If so, it warns.
func (h *rowHandler) skipUntilDefined(id tabledef.TableID) bool {
	if h.schema.Knows(id) || h.schema.IsUndefined(id) || !h.observer.AwaitsDefinition(id) {
		return false
	}
	h.report.Warn(report.SkippedEvent, id.String(), "passing over changes of a table that is new to the lists; "+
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
