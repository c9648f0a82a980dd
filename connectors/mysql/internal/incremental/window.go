package incremental

import (
	"context"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
)

// row is a result row, split into the columns that identify it and those of its record.
type row struct{ identity, cells []byte }

// window describes one read of rows beside the stream.
type window struct {
	table    *tableVersion
	identity rowIdentity
	marker   record.Marker
	// read selects the rows while the stream goes on.
	read func() error
	// emit runs where the window closes, unless the table was altered or too many rows changed.
	emit func(b *stream.Boundary, st *state, changed *changedRows, origin record.Origin) error
}

func (s *session) readInWindow(ctx context.Context, w window) error {
	var opened streamPoint
	err := s.whenCaughtUp(ctx, func(b *stream.Boundary, st *state) error {
		st.watches.openWindow(w.table, w.identity)
		opened = s.pointAt(b)
		return nil
	})
	if err != nil {
		return err
	}
	if err := s.awaitVisible(ctx, opened); err != nil {
		return err
	}
	selected, err := s.conns[0].Now()
	if err != nil {
		return err
	}
	// An error from the server may be due to DDL, which shows when the window closes. Any other leaves the connection unusable.
	readErr := w.read()
	if readErr != nil && server.Code(readErr) == 0 {
		return readErr
	}
	return s.whenCaughtUp(ctx, func(b *stream.Boundary, st *state) error {
		changed, usable := st.watches.closeWindow(w.table)
		switch {
		case !usable:
			return errTryAgain
		case readErr != nil:
			return readErr
		}
		return w.emit(b, st, changed, s.origin(b, selected, w.marker))
	})
}

// rowEmitter emits selected rows in batches, under the stream's lock.
type rowEmitter struct {
	out    *capture.Output
	table  *record.Table
	origin record.Origin
	rows   []record.SnapshotRow
	size   int
}

func (e *rowEmitter) add(ctx context.Context, cells []byte) error {
	e.rows = append(e.rows, record.SnapshotRow{Packet: cells, Marker: e.origin.Marker})
	e.size += len(cells) + capture.RowOverhead
	if e.size < capture.BatchSize {
		return nil
	}
	return e.flush(ctx)
}

func (e *rowEmitter) flush(ctx context.Context) error {
	if len(e.rows) == 0 {
		return nil
	}
	e.out.SnapshotRows(e.table, e.origin, e.rows)
	size := e.size
	e.rows = make([]record.SnapshotRow, 0, len(e.rows))
	e.size = 0
	return fatal(e.out.Flush(ctx, size, nil))
}

// emitUnchanged emits those of a window's rows that the stream has not delivered.
func (e *rowEmitter) emitUnchanged(ctx context.Context, rows []row, changed *changedRows) error {
	rows, err := changed.removeFrom(rows)
	if err != nil {
		return err
	}
	for _, r := range rows {
		if err := e.add(ctx, r.cells); err != nil {
			return err
		}
	}
	return e.flush(ctx)
}
