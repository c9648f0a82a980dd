package incremental

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/keyset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
)

var (
	errSetAside    = errors.New("it is set aside")
	errNotCaptured = errors.New("it is not captured")
	errGone        = errors.New("it no longer exists")
)

// fatal is an error that ends the task, whichever table met it.
type fatal struct{ error }

func (f fatal) Unwrap() error { return f.error }

func asFatal(err error) error {
	if err == nil {
		return nil
	}
	return fatal{err}
}

func endsTask(ctx context.Context, err error) bool {
	_, isFatal := errors.AsType[fatal](err)
	return isFatal || ctx.Err() != nil || connect.IsRetriable(err)
}

// job reads one version of one table.
type job struct {
	*reader
	request *request
	target  *target

	watch    *watch
	cursor   cursor
	progress *report.Scan
}

// run returns when the table has been read, or the queue must be looked at again.
func (j *job) run(ctx context.Context) error {
	readErr := j.read(ctx)
	if j.progress != nil {
		defer j.progress.End(false)
	}
	if server.Code(readErr) == mysql.ER_TABLE_DEF_CHANGED {
		readErr = errAgain
	}
	if readErr != nil && !errors.Is(readErr, errAgain) {
		if endsTask(ctx, readErr) {
			return readErr
		}
		j.close() // A connection may be in the middle of an answer, or of a transaction.
	}
	if err := j.dial(ctx, 1); err != nil {
		return err
	}
	// DDL that explains an error may lie ahead of the stream.
	return j.atHead(ctx, func(turn stream.Turn) error {
		j.unwatch(j.watch)
		if readErr == nil || errors.Is(readErr, errAgain) || j.watch != nil && j.watch.altered || !j.isDue() {
			return nil
		}
		return j.giveUp(ctx, turn, readErr)
	})
}

// isDue reports whether the job's table is still the one to read. It needs the turn.
func (j *job) isDue() bool {
	q := &j.queue
	return !q.Paused && len(q.Requests) > 0 && q.Requests[0] == j.request && j.request.Tables[0] == j.target
}

func (j *job) read(ctx context.Context) error {
	if err := j.dial(ctx, j.Config.Snapshot.Threads); err != nil {
		return fatal{err}
	}
	if err := j.begin(ctx); err != nil {
		return err
	}
	conn, id := j.conns[0], j.target.id()
	key, err := keyset.Find(conn, id)
	if err != nil {
		return err
	}
	estimate, err := conn.EstimateRows(id)
	if err != nil {
		return err
	}
	if key == nil || key.Signature != j.cursor.Signature || len(j.cursor.Until) != len(key.Columns) || len(j.cursor.After) > len(key.Columns) {
		j.cursor = cursor{}
	}
	j.progress = j.Report.BeginScan(j.watch.table.Name, j.cursor.Rows, estimate)
	if key == nil || j.request.Kind == blocking {
		return j.readWhole(ctx)
	}
	return j.readChunks(ctx, key)
}

// begin watches the table, after finding its definition if that is unknown or in doubt.
func (j *job) begin(ctx context.Context) error {
	id := j.target.id()
	for defined := false; ; defined = true {
		err := j.atHead(ctx, func(stream.Turn) (err error) {
			switch aside := j.Out.IsSetAside(id.String()); {
			case !j.isDue():
				return errAgain
			case !j.Config.Filter.Captures(id):
				return errNotCaptured
			case aside && (defined || j.request.Cursor.Rows > 0):
				return errSetAside
			case defined || !aside && j.Schema.Knows(id):
				j.cursor = j.request.Cursor
				j.watch, err = j.Loader.watch(id)
			}
			return err
		})
		if err != nil || j.watch != nil {
			return err
		}
		if err := j.define(ctx, id); err != nil {
			return err
		}
	}
}

// from returns what to select from, and the condition on its rows.
func (j *job) from() (rows, condition string) {
	rows, condition = server.QuoteTable(j.target.id()), "TRUE"
	if chosen := j.Config.Snapshot.Queries[j.target.id().String()]; chosen != "" && j.request.Kind != incremental && j.target.Condition == "" {
		rows = "(" + chosen + "\n) AS chosen"
	}
	switch where := j.target.Condition; {
	case where == "":
	case j.request.Kind == blocking: // Debezium wants a whole statement for these.
		rows = "(" + where + "\n) AS chosen"
	default:
		condition = "(" + where + "\n)"
	}
	return rows, condition
}

func (j *job) marker() record.Marker {
	if j.request.Kind == incremental {
		return record.Incremental
	}
	return record.InSnapshot
}

// readWhole streams a table in one query, while the binlog waits. A change that the
// query sees comes from the binlog as well.
func (j *job) readWhole(ctx context.Context) error {
	conn := j.conns[0]
	return j.pinned(ctx, j.target.id(), func(turn stream.Turn) error {
		if j.watch.altered || !j.isDue() {
			return errAgain
		}
		if err := j.awaitVisible(ctx, j.mark(turn)); err != nil {
			return err
		}
		now, err := conn.Now()
		if err != nil {
			return err
		}
		b, uncounted := batcher{out: j.Out, table: j.watch.table, origin: j.origin(turn, now, j.marker())}, 0
		j.notifier(j.request).InProgress(j.target.id())
		rows, condition := j.from()
		err = conn.Rows("SELECT "+j.watch.table.Plan.SelectList()+" FROM "+rows+" WHERE "+condition, func(packet []byte) error {
			err := b.add(ctx, packet)
			uncounted++
			if err == nil && len(b.rows) == 0 {
				j.progress.Add(uncounted)
				uncounted, err = 0, j.throttle.Wait(ctx, uncounted)
			}
			return err
		})
		if err == nil {
			err = b.flush(ctx)
		}
		j.progress.Add(uncounted)
		if err != nil {
			return err
		}
		return j.finish(ctx, turn)
	})
}

// finish takes a table that has been read out of the queue.
func (j *job) finish(ctx context.Context, turn stream.Turn) error {
	j.notifier(j.request).Scanned(j.target.id(), j.progress.End(true), true)
	return j.leave(ctx, turn)
}

func (j *job) giveUp(ctx context.Context, turn stream.Turn, cause error) error {
	id, at := j.target.id(), turn.At()
	cause = j.Server.MissingGrant(cause, "read the table", "SELECT", server.QuoteTable(id))
	if j.request.Kind.isFirstLoad() && !errors.Is(cause, errGone) && !errors.Is(cause, errNotCaptured) {
		cause = fmt.Errorf("its snapshot failed: %w", cause)
		if err := j.Out.Fault(capture.Fault{Table: id.String(), At: report.Place{File: at.File, Pos: at.Pos}, Cause: cause}); err != nil {
			return err
		}
	} else {
		j.Report.Warn(report.SkippedSnapshot, id.String(), "leaving a table out of a snapshot: "+cause.Error(), "id", j.request.ID)
	}
	j.notifier(j.request).Scanned(id, j.cursor.Rows, false)
	return j.leave(ctx, turn)
}

func (j *job) leave(ctx context.Context, turn stream.Turn) error {
	isLast := len(j.request.Tables) == 1
	if isLast { // Whoever hears of the end finds all rows.
		if err := turn.Commit(ctx); err != nil {
			return fatal{err}
		}
		j.notifier(j.request).Completed()
	}
	j.dropFirst(j.request)
	if !isLast {
		return asFatal(turn.Flush(ctx))
	}
	if err := turn.Commit(ctx); err != nil {
		return fatal{err}
	}
	if j.request.Kind == initial {
		j.Report.SnapshotCompleted.Set(1)
	}
	j.Report.Log.Info("snapshot finished", "id", j.request.ID, "kind", string(j.request.Kind))
	return nil
}
