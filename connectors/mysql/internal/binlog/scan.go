package binlog

import (
	"context"
	"errors"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

// Visitor is called with each event and its transaction, and returns whether to go on.
type Visitor func(e *Event, step Step, tx *Transaction) (more bool, err error)

// omitAll suits a visitor that decodes no rows.
var omitAll = Omissions{Queries: true, RowsOf: func(TableMap) bool { return true }}

// Scan visits one file's events from a position to its present end. Large rows events are cut short.
func Scan(ctx context.Context, srv *server.Server, file string, pos int64, visit Visitor) error {
	return ScanRows(ctx, srv, file, pos, omitAll, visit)
}

// ScanRows is Scan for a visitor that decodes rows.
func ScanRows(ctx context.Context, srv *server.Server, file string, pos int64, omit Omissions, visit Visitor) error {
	return scan(ctx, srv, Request{File: file, Pos: pos, Omit: omit}, func(e *Event, step Step, tx *Transaction) (bool, error) {
		if e.File != file {
			return false, nil
		}
		return visit(e, step, tx)
	})
}

// ScanToEnd visits all events up to the binlog's present end. The request must have no ReplicaID. Large rows events are cut short.
func ScanToEnd(ctx context.Context, srv *server.Server, req Request, visit Visitor) error {
	return scan(ctx, srv, req.WithoutRows(), visit)
}

func scan(ctx context.Context, srv *server.Server, req Request, visit Visitor) error {
	r, err := Open(ctx, srv, req)
	if err != nil {
		return err
	}
	defer r.Close()
	frame := NewFrame(srv)
	for {
		e, err := r.Next()
		if errors.Is(err, ErrEnded) {
			return nil
		}
		if err != nil {
			return err
		}
		step, err := frame.Step(e)
		if err != nil {
			return r.unreadable(err)
		}
		if more, err := visit(e, step, &frame.Transaction); !more || err != nil {
			return err
		}
	}
}

// CreatedAt returns the second in which a file was created.
func CreatedAt(ctx context.Context, srv *server.Server, file string) (seconds uint32, err error) {
	err = Scan(ctx, srv, file, position.FirstEvent, func(e *Event, _ Step, _ *Transaction) (bool, error) {
		seconds = e.Time
		return seconds == 0, nil
	})
	return seconds, err
}

// WithoutRows returns the request for a reader that needs statements alone.
func (r Request) WithoutRows() Request {
	r.Omit = omitAll
	return r
}
