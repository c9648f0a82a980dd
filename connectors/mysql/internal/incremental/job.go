package incremental

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/keyset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
)

// job reads one version of one table. A signal or DDL may change the queue whenever the job
// does not hold the lock, so it checks that its table is current before it emits anything.
type job struct {
	source   capture.Source
	session  *session
	throttle *capture.Throttle
	kind     kind
	target   *target

	// table is nil until the watch has begun.
	table    *tableVersion
	cursor   cursor
	progress *report.Scan
}

// run returns when the table has been read or left out, or when the queue must be looked at again.
func (j *job) run(ctx context.Context) error {
	readErr := j.read(ctx)
	if j.progress != nil {
		defer j.progress.End(false)
	}
	failed := readErr != nil && !errors.Is(readErr, errTryAgain) && server.Code(readErr) != mysql.ER_TABLE_DEF_CHANGED
	if failed {
		if endsTask(ctx, readErr) {
			return readErr
		}
		j.session.close() // A connection may be in the middle of a result, or of a transaction.
	}
	if err := j.session.dial(ctx, 1); err != nil {
		return err
	}
	// The error may be due to DDL that the stream has not read yet.
	return j.session.whenCaughtUp(ctx, func(b *stream.Boundary, st *state) error {
		altered := j.table != nil && st.watches.wasAltered(j.table)
		st.watches.stop(j.table)
		if !failed || altered || !j.isCurrent(st) {
			return nil
		}
		return j.skipTable(ctx, b, st, readErr)
	})
}

func (j *job) isCurrent(st *state) bool { return st.scheduler.queue.isCurrent(j.target) }

func (j *job) read(ctx context.Context) error {
	if err := j.session.dial(ctx, j.source.Config.Snapshot.Threads); err != nil {
		return fatal(err)
	}
	if err := j.startWatch(ctx); err != nil {
		return err
	}
	conn, id := j.session.conns[0], j.target.id()
	key, err := keyset.Find(conn, id)
	if err != nil {
		return err
	}
	estimate, err := conn.EstimateRows(id)
	if err != nil {
		return err
	}
	if !j.cursor.fits(key) {
		j.cursor = cursor{}
	}
	j.progress = j.source.Report.BeginScan(j.table.records.Name, j.cursor.Rows, estimate)
	if key == nil || j.kind == kindBlocking {
		return j.readWhole(ctx)
	}
	return j.readChunks(ctx, key)
}

// startWatch watches the table, after reading its definition if it is unknown or set aside.
func (j *job) startWatch(ctx context.Context) error {
	id := j.target.id()
	defined := false
	tryToWatch := func(_ *stream.Boundary, st *state) (err error) {
		if !j.isCurrent(st) {
			return errTryAgain
		}
		stored := st.scheduler.queue.current().Cursor
		switch isSetAside := st.out.IsSetAside(id.String()); {
		case !j.source.Config.Filter.Captures(id):
			return errNotCaptured
		case isSetAside && (defined || stored.Rows > 0): // It was set aside during this very snapshot.
			return errSetAside
		case defined || !isSetAside && st.schema.Knows(id):
			j.cursor = stored
			j.table, err = st.watches.start(id)
		}
		return err
	}
	err := j.session.whenCaughtUp(ctx, tryToWatch)
	if err != nil || j.table != nil {
		return err
	}
	if err := j.session.define(ctx, id); err != nil {
		return err
	}
	defined = true
	return j.session.whenCaughtUp(ctx, tryToWatch)
}

// fromAndWhere returns what to select from, and the condition on its rows.
func (j *job) fromAndWhere() (from, where string) {
	id, condition := j.target.id(), j.target.Condition
	override := j.source.Config.Snapshot.Queries[id.String()]
	switch {
	case condition != "" && j.kind == kindBlocking: // Debezium takes a whole SELECT for a blocking snapshot.
		return "(" + condition + "\n) AS chosen", "TRUE"
	case condition != "":
		return server.QuoteTable(id), "(" + condition + "\n)"
	case override != "" && j.kind != kindIncremental:
		return "(" + override + "\n) AS chosen", "TRUE"
	}
	return server.QuoteTable(id), "TRUE"
}

func (j *job) marker() record.Marker {
	if j.kind == kindIncremental {
		return record.Incremental
	}
	return record.InSnapshot
}

// readWhole reads a table in one query, while the stream waits. A change that the query sees
// is emitted again when the stream goes on.
func (j *job) readWhole(ctx context.Context) error {
	conn := j.session.conns[0]
	return j.session.withTablePinned(ctx, j.target.id(), func(b *stream.Boundary, st *state) error {
		if st.watches.wasAltered(j.table) || !j.isCurrent(st) {
			return errTryAgain
		}
		if err := j.session.awaitVisible(ctx, j.session.pointAt(b)); err != nil {
			return err
		}
		now, err := conn.Now()
		if err != nil {
			return err
		}
		emitter := rowEmitter{out: st.out, table: j.table.records, origin: j.session.origin(b, now, j.marker())}
		st.scheduler.currentNotifier().InProgress(j.target.id())
		from, where := j.fromAndWhere()
		uncounted := 0
		err = conn.Rows("SELECT "+j.table.records.Plan.SelectList()+" FROM "+from+" WHERE "+where, func(packet []byte) error {
			uncounted++
			err := emitter.add(ctx, packet)
			if err == nil && len(emitter.rows) == 0 { // A batch has been emitted.
				j.progress.Add(uncounted)
				err = j.throttle.Wait(ctx, uncounted)
				uncounted = 0
			}
			return err
		})
		if err == nil {
			err = emitter.flush(ctx)
		}
		j.progress.Add(uncounted)
		if err != nil {
			return err
		}
		return j.finishTable(ctx, b, st)
	})
}

func (j *job) finishTable(ctx context.Context, b *stream.Boundary, st *state) error {
	st.scheduler.currentNotifier().TableRead(j.target.id(), j.progress.End(true))
	return st.scheduler.endTable(ctx, b)
}

// skipTable leaves out a table that cannot be read. In a first load that is a fault, since its rows would stay missing.
func (j *job) skipTable(ctx context.Context, b *stream.Boundary, st *state, cause error) error {
	id, at := j.target.id(), b.Position()
	cause = j.source.Server.MissingGrant(cause, "read the table", "SELECT", server.QuoteTable(id))
	if j.kind.isFirstLoad() && !errors.Is(cause, errDropped) && !errors.Is(cause, errNotCaptured) {
		cause = fmt.Errorf("its snapshot failed: %w", cause)
		if err := st.out.Fault(capture.Fault{Table: id.String(), At: report.Place{File: at.File, Pos: at.Pos}, Cause: cause}); err != nil {
			return err
		}
	} else {
		j.source.Report.Warn(report.SkippedSnapshot, id.String(), "leaving a table out of a snapshot: "+cause.Error(), "id", st.scheduler.queue.current().ID)
	}
	st.scheduler.currentNotifier().TableFailed(id, j.cursor.Rows)
	return st.scheduler.endTable(ctx, b)
}
