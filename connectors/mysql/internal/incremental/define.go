package incremental

import (
	"context"
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// pinned takes a turn in which the table is on the server as it is in the stream.
func (r *reader) pinned(ctx context.Context, id tabledef.TableID, act func(stream.Turn) error) error {
	conn := r.conns[0]
	// Catching up first keeps DDL from waiting for a stream that is far behind.
	err := r.atHead(ctx, func(stream.Turn) error { return nil })
	if err == nil {
		err = conn.Exec("BEGIN")
	}
	if err == nil {
		err = conn.Pin(id)
	}
	if err == nil {
		err = r.atHead(ctx, act)
	}
	if err != nil && !errors.Is(err, errAgain) {
		r.close()
		return err
	}
	return errors.Join(conn.Exec("ROLLBACK"), err)
}

// define begins the capture of a table that is unknown or set aside, with the server's definition.
func (r *reader) define(ctx context.Context, id tabledef.TableID) error {
	err := r.pinned(ctx, id, func(turn stream.Turn) error {
		if r.Schema.Knows(id) && !r.Out.IsSetAside(id.String()) {
			return nil
		}
		create, err := r.conns[0].ShowCreate(id)
		if err == nil {
			err = r.Schema.Check(id, create)
		}
		if err != nil {
			return err
		}
		if err := errors.Join(turn.Commit(ctx), r.Schema.Define(ctx, id, create, turn.At())); err != nil {
			return fatal{err}
		}
		turn.Redefined()
		r.Out.TakeBack(id.String())
		r.Report.Log.Info("capturing a table from here on", "table", id.String(), "position", turn.At().String())
		return asFatal(turn.Flush(ctx))
	})
	if code := server.Code(err); code == mysql.ER_NO_SUCH_TABLE || code == mysql.ER_BAD_DB_ERROR {
		return errGone
	}
	return err
}

func (r *reader) defineAwaited(ctx context.Context, id tabledef.TableID) error {
	if err := r.dial(ctx, 1); err != nil {
		return err
	}
	if err := r.define(ctx, id); err != nil {
		if endsTask(ctx, err) {
			return err
		}
		r.Report.Warn(report.SkippedSnapshot, id.String(), "cannot read the definition of a table that is new to the lists: "+err.Error())
	}
	return r.host.Turn(ctx, anywhere, func(stream.Turn) error {
		r.awaited = slices.DeleteFunc(r.awaited, func(other tabledef.TableID) bool { return other == id })
		for _, t := range r.queue.staleTargets() {
			t.Stale = t.id() != id
		}
		for _, request := range r.queue.Requests {
			request.countStale()
		}
		r.save()
		return nil
	})
}
