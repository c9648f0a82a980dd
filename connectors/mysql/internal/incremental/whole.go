package incremental

import (
	"context"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
)

// readWhole reads a table in one query, while the stream waits. A change that the query sees
// is emitted again when the stream goes on.
func (j *job) readWhole(ctx context.Context) error {
	// seenUntil is a position after every change that the query has seen. It matters only without a key,
	// where a change that is emitted again counts twice.
	var seenUntil position.Position
	markSeen := func() (err error) {
		if j.floors.keyless && seenUntil.File == "" {
			seenUntil, err = j.source.Server.Head(j.session.conns[1])
		}
		return err
	}
	if j.floors.keyless {
		if err := j.session.dial(ctx, 2); err != nil {
			return fatal(err)
		}
	}
	err := j.session.withTablePinned(ctx, j.target.id(), func(b *stream.Boundary, st *state) error {
		if st.watches.wasAltered(j.table) || !j.isCurrent(st) {
			return errTryAgain
		}
		st.watches.forgetChanges(j.table)
		if err := j.emitAllRows(ctx, b, st, markSeen); err != nil || j.floors.keyless {
			return err
		}
		return j.finishTable(ctx, b, st)
	})
	if err != nil || !j.floors.keyless {
		return err
	}
	return j.session.shared.atBoundary(ctx, seenUntil, func(b *stream.Boundary, st *state) error {
		if !j.isCurrent(st) || st.watches.wasAltered(j.table) {
			return errTryAgain
		}
		if st.watches.changedBefore(j.table, seenUntil) {
			if err := j.floors.reportRepeatedChange(ctx); err != nil {
				return err
			}
		}
		return j.finishTable(ctx, b, st)
	})
}

// emitAllRows calls markSeen as soon as the query has fixed which rows it returns, and perhaps again later.
func (j *job) emitAllRows(ctx context.Context, b *stream.Boundary, st *state, markSeen func() error) error {
	conn := j.session.conns[0]
	if err := j.session.awaitVisible(ctx, j.session.pointAt(b)); err != nil {
		return err
	}
	now, err := conn.Now()
	if err != nil {
		return err
	}
	j.cursor, err = j.floors.begin(ctx, j.session.epoch, b.Position(), now)
	if err != nil {
		return err
	}
	emitter := rowEmitter{out: st.out, table: j.table.records, origin: j.session.origin(b, now, j.marker())}
	st.scheduler.currentNotifier().InProgress(j.target.id())
	from, where := j.fromAndWhere()
	uncounted := 0
	defer j.pacer.spendSince(time.Now())
	err = conn.Rows("SELECT "+j.table.records.Plan.SelectList()+" FROM "+from+" WHERE "+where, func(packet []byte) error {
		if err := markSeen(); err != nil {
			return err
		}
		uncounted++
		err := emitter.add(ctx, packet)
		if err == nil && len(emitter.rows) == 0 { // A batch has been emitted.
			j.progress.Add(uncounted)
			err = j.throttle.Wait(ctx, uncounted)
			uncounted = 0
		}
		return err
	})
	j.progress.Add(uncounted)
	if err != nil {
		return err
	}
	if err := markSeen(); err != nil {
		return err
	}
	return emitter.flush(ctx)
}
