package incremental

import (
	"context"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/keyset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
)

// reader is one goroutine's connections.
type reader struct {
	*Loader
	conns    []*server.Conn
	throttle capture.Throttle
}

// row is a result row, in the two parts that were selected.
type row struct{ identity, cells []byte }

// dial makes sure of so many connections.
func (r *reader) dial(ctx context.Context, count int) error {
	for len(r.conns) < count {
		conn, err := r.Server.Dial(ctx, column.SnapshotSession, keyset.Session, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY")
		if err != nil {
			return err
		}
		r.conns = append(r.conns, conn)
	}
	return nil
}

func (r *reader) close() {
	for _, conn := range r.conns {
		conn.Close()
	}
	r.conns = nil
}

// atHead takes a turn once the stream has read all that the binlog holds now.
func (r *reader) atHead(ctx context.Context, act func(stream.Turn) error) error {
	head, err := r.Server.Head(r.conns[0])
	if err != nil {
		return err
	}
	return r.host.Turn(ctx, head, act)
}

// inWindow runs read, and then in a turn emit, unless the table changed too much between.
func (r *reader) inWindow(ctx context.Context, w *watch, read func() error, emit func(stream.Turn, time.Time) error) error {
	var opened mark
	err := r.atHead(ctx, func(turn stream.Turn) error {
		w.changed, opened = map[string]struct{}{}, r.mark(turn)
		return nil
	})
	if err == nil {
		err = r.awaitVisible(ctx, opened)
	}
	if err != nil {
		return err
	}
	now, err := r.conns[0].Now()
	if err != nil {
		return err
	}
	readErr := read()
	if readErr != nil && server.Code(readErr) == 0 { // Anything but the server's own refusal leaves the connection unusable.
		return readErr
	}
	return r.atHead(ctx, func(turn stream.Turn) error {
		defer func() { w.changed = nil }()
		switch {
		case w.altered, w.changed == nil:
			return errAgain
		case readErr != nil:
			return readErr
		}
		return emit(turn, now)
	})
}

// origin describes rows that were selected at some time, and are emitted in a turn.
func (r *reader) origin(turn stream.Turn, selected time.Time, marker record.Marker) record.Origin {
	at := turn.At()
	return record.Origin{
		// Changes that follow may be dated in whole seconds, and must not look older.
		Micros: max(selected.Truncate(time.Second).UnixMicro(), r.Watermark*1000),
		File:   at.File, Pos: at.Pos, Thread: binlog.NoThread, Marker: marker,
		Order: position.OrderOfRead(r.Epoch, at, selected.UnixMicro()),
	}
}

// batcher emits rows in batches. It needs the turn.
type batcher struct {
	out    *capture.Output
	table  *record.Table
	origin record.Origin
	rows   []record.SnapshotRow
	size   int
}

func (b *batcher) add(ctx context.Context, cells []byte) error {
	b.rows = append(b.rows, record.SnapshotRow{Packet: cells, Marker: b.origin.Marker})
	b.size += len(cells) + capture.RowOverhead
	if b.size < capture.BatchSize {
		return nil
	}
	return b.flush(ctx)
}

func (b *batcher) flush(ctx context.Context) error {
	if len(b.rows) == 0 {
		return nil
	}
	b.out.SnapshotRows(b.table, b.origin, b.rows)
	size := b.size
	b.rows, b.size = make([]record.SnapshotRow, 0, len(b.rows)), 0
	if err := b.out.Flush(ctx, size, nil); err != nil {
		return fatal{err}
	}
	return nil
}

// emitUnchanged emits those of a window's rows that the stream has not delivered.
func (r *reader) emitUnchanged(ctx context.Context, w *watch, origin record.Origin, rows []row) error {
	rows, err := w.unchanged(rows)
	if err != nil {
		return err
	}
	b := batcher{out: r.Out, table: w.table, origin: origin}
	for _, row := range rows {
		if err := b.add(ctx, row.cells); err != nil {
			return err
		}
	}
	return b.flush(ctx)
}
