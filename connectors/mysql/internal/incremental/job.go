package incremental

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/keyset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mend"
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
	pacer    pacer
	kind     kind
	target   *target

	// table is nil until the watch has begun.
	table    *tableVersion
	floors   floorKeeper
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

// connections returns how many chunks are read at a time.
func (j *job) connections() int {
	if j.kind == kindMend {
		return 1
	}
	return j.source.Config.Snapshot.Threads
}

func (j *job) read(ctx context.Context) error {
	if err := j.pacer.wait(ctx); err != nil {
		return err
	}
	if err := j.session.dial(ctx, j.connections()); err != nil {
		return fatal(err)
	}
	if err := j.startWatch(ctx); err != nil {
		return err
	}
	key, estimate, err := j.describeTable()
	if err != nil {
		return err
	}
	records := j.table.records
	j.floors = floorKeeper{source: j.source, kind: j.kind, target: j.target, table: records.TableName(), keyless: !records.HasKey()}
	missesMoves := key != nil && chunksMissMoves(j.source.Config.Records.SkipUnchanged, records, key)
	if j.kind == kindBlocking || j.floors.keyless || j.kind == kindMend && missesMoves {
		key = nil
	}
	j.floors.missesMoves = missesMoves && key != nil
	if refusal := mend.UnchunkedRefusal(estimate); j.kind == kindMend && key == nil && refusal != "" {
		return j.whileCurrent(ctx, func(b *stream.Boundary, st *state) error {
			if err := refuseMends(ctx, j.source, map[connect.TableName]string{j.floors.table: refusal}); err != nil {
				return err
			}
			return j.abandonMend(ctx, b, st, mend.Interrupted)
		})
	}
	j.cursor = j.floors.resume(j.cursor, key)
	j.progress = j.source.Report.BeginScan(records.Name, j.cursor.Rows, estimate)
	switch {
	case j.cursor.AllEmitted:
		return j.whileCurrent(ctx, func(b *stream.Boundary, st *state) error { return j.finishTable(ctx, b, st) })
	case key == nil:
		return j.readWhole(ctx)
	}
	return j.readChunks(ctx, key)
}

// describeTable returns the key by which to read chunks, or nil, and the server's estimate of the rows.
func (j *job) describeTable() (key *keyset.Key, rows int64, err error) {
	defer j.pacer.spendSince(time.Now())
	conn, id := j.session.conns[0], j.target.id()
	key, err = keyset.Find(conn, id)
	if err == nil {
		rows, err = conn.EstimateRows(id)
	}
	return key, rows, err
}

func (j *job) whileCurrent(ctx context.Context, act lockedFunc) error {
	return j.session.shared.atAnyBoundary(ctx, func(b *stream.Boundary, st *state) error {
		if !j.isCurrent(st) {
			return errTryAgain
		}
		return act(b, st)
	})
}

// startWatch watches the table, after reading its definition if it is unknown or set aside.
func (j *job) startWatch(ctx context.Context) error {
	id := j.target.id()
	defined := false
	tryToWatch := func(b *stream.Boundary, st *state) (err error) {
		if !j.isCurrent(st) {
			return errTryAgain
		}
		stored := st.scheduler.queue.current().Cursor
		switch isSetAside := st.out.IsSetAside(id.String()); {
		case !j.source.Config.Filter.Captures(id):
			return errNotCaptured
		case j.kind == kindMend && !j.isMendWanted(st):
			return j.abandonMend(ctx, b, st, mend.Interrupted)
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

// isMendWanted is false if another snapshot has done the mend's work, or the settings have changed, since it was queued.
func (j *job) isMendWanted(st *state) bool {
	id := j.target.id()
	gaps := j.source.Gaps.Known().Of(j.source.GapName(id))
	return gaps.MendRequested && mend.Obstacle(j.source.Config, id, st.schema.Definition(id), gaps) == ""
}

// abandonMend takes a mend out of the queue before its end. It returns errTryAgain, which ends the job.
func (j *job) abandonMend(ctx context.Context, b *stream.Boundary, st *state, outcome mend.Outcome) error {
	st.scheduler.currentNotifier().Step("ABORTED")
	st.scheduler.recordOutcome(st.scheduler.queue.current(), outcome)
	st.scheduler.queue.current().removeFirst()
	st.scheduler.save()
	return cmp.Or(fatal(b.Flush(ctx)), errTryAgain)
}

// override returns the SELECT in snapshot.select.statement.overrides that applies, or "".
func override(cfg *config.Config, k kind, t *target) string {
	if k == kindIncremental {
		return ""
	}
	return cfg.Snapshot.Queries[t.id().String()]
}

// fromAndWhere returns what to select from, and the condition on its rows.
func (j *job) fromAndWhere() (from, where string) {
	id, condition := j.target.id(), j.target.Condition
	query := override(j.source.Config, j.kind, j.target)
	switch {
	case condition != "" && j.kind == kindBlocking: // Debezium takes a whole SELECT for a blocking snapshot.
		return "(" + condition + "\n) AS chosen", "TRUE"
	case condition != "":
		return server.QuoteTable(id), "(" + condition + "\n)"
	case query != "":
		return "(" + query + "\n) AS chosen", "TRUE"
	}
	return server.QuoteTable(id), "TRUE"
}

func (j *job) marker() record.Marker {
	if j.kind.isIncremental() {
		return record.Incremental
	}
	return record.InSnapshot
}

func (j *job) finishTable(ctx context.Context, b *stream.Boundary, st *state) error {
	j.cursor.AllEmitted = true
	st.scheduler.queue.current().Cursor = j.cursor
	st.scheduler.save()
	outcome, err := j.floors.finish(ctx, j.cursor, func() (isSetAside bool, err error) {
		err = b.Commit(ctx)
		return st.out.IsSetAside(j.table.records.Name), err
	})
	if err != nil {
		return err
	}
	st.scheduler.currentNotifier().TableRead(j.target.id(), j.progress.End(true))
	return st.scheduler.endTable(ctx, b, outcome)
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
	if errors.Is(cause, errSetAside) {
		return st.scheduler.endTable(ctx, b, mend.SkippedRecord)
	}
	return st.scheduler.endTable(ctx, b, mend.Interrupted)
}
