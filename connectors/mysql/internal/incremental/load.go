// Package incremental reads tables while the binlog is being streamed: resumable and
// incremental snapshots, and repairs. It takes no lock and writes nothing.
//
// Rows are selected inside a window of the stream. It opens at a place whose
// transactions are all visible to a query, and closes after all that the query can
// have seen. A row that changed in the window is left out, since the stream has
// delivered it. Any other is as it was when the window closed, and is emitted there.
package incremental

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// anywhere is a place that the stream has always reached.
var anywhere position.Position

// Loader is a task's [stream.Guest].
type Loader struct {
	*capture.Task
	host      *stream.Host
	signalLog connect.Log
	// wake says that the queue has changed.
	wake chan struct{}
	// errands are the routes' work. running is closed when they begin to be taken, and ended when no more are.
	errands        chan errand
	running, ended chan struct{}
	overview       atomic.Pointer[overview]

	// The rest needs the turn, once there is a stream.
	queue   queue
	watches []*watch
	// awaited are captured tables that the history does not define.
	awaited []tabledef.TableID
	// inherited is the offset that the task started with.
	inherited connect.SourceOffset
	// listsChanged means that it does not hold the present lists.
	listsChanged bool
}

// Open takes over the work that an offset holds, and serves the task's routes.
func Open(ctx context.Context, t *capture.Task, offset connect.SourceOffset) (*Loader, error) {
	q, err := parseQueue(offset)
	if err != nil {
		return nil, err
	}
	l := &Loader{
		Task: t, queue: q, inherited: offset, wake: make(chan struct{}, 1),
		errands: make(chan errand), running: make(chan struct{}), ended: make(chan struct{}),
	}
	if err := errors.Join(l.restore(ctx), l.carryLists(ctx), l.openSignalTopic(ctx)); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	l.save()
	l.serveRoutes()
	return l, nil
}

// Close releases the signal topic.
func (l *Loader) Close() error {
	close(l.ended)
	if l.signalLog == nil {
		return nil
	}
	return l.signalLog.Close()
}

// StartOver is called as a new initial snapshot is emitted, with the tables that it leaves to the loader.
func (l *Loader) StartOver(ctx context.Context, tables []tabledef.TableID) error {
	l.queue.Requests = slices.DeleteFunc(l.queue.Requests, func(r *request) bool {
		r.Cursor = cursor{} // The changes of the rows before it may have been missed.
		return r.Kind.isFirstLoad()
	})
	l.inherited, l.listsChanged = nil, false
	l.save()
	return l.add(ctx, &request{ID: uuid.NewString(), Kind: initial, Tables: targetsOf(tables)})
}

// Prepare finds what has to be done before the stream begins: tables that are new
// to the lists, and an incremental snapshot that Debezium began.
func (l *Loader) Prepare(ctx context.Context) error {
	cfg, offset := l.Config, l.inherited
	partial := cfg.History.OnlyTables || cfg.History.OnlyDatabases
	if offset == nil || !partial && !l.listsChanged && offset[keyDebezium] == nil {
		return nil
	}
	captured, err := l.capturedTables(ctx)
	if err != nil {
		return err
	}
	mayBeUnknown, err := l.queueAdded(ctx, captured)
	if err != nil {
		return err
	}
	for _, t := range l.queue.staleTargets() {
		l.Schema.Forget(t.id())
	}
	if partial {
		mayBeUnknown = captured
	}
	for _, id := range mayBeUnknown {
		if !l.Schema.Knows(id) && !l.Out.IsSetAside(id.String()) {
			l.awaited = append(l.awaited, id)
		}
	}
	return errors.Join(l.takeOver(ctx, offset, captured), cfg.Filter.Err())
}

func (l *Loader) capturedTables(ctx context.Context) ([]tabledef.TableID, error) {
	conn, err := l.Server.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	ids, err := conn.Tables()
	return l.Config.Filter.Captured(ids), err
}

// Run implements [stream.Guest].
func (l *Loader) Run(ctx context.Context, host *stream.Host) error {
	l.host = host
	group, ctx := connect.NewGroup(ctx)
	group.Go(func() error { return l.work(ctx) })
	group.Go(func() error { return l.runErrands(ctx) })
	if l.signalLog != nil {
		group.Go(func() error { return l.pollSignals(ctx) })
	}
	close(l.running)
	return group.Wait()
}

// work reads one table after another. It has no connection while there is none to read.
func (l *Loader) work(ctx context.Context) error {
	r := &reader{Loader: l, throttle: capture.Throttle{Rate: l.Config.Snapshot.RowsPerSecond}}
	defer r.close()
	if l.listsChanged || l.signalLog != nil {
		// The next start needs the lists and the place among the signals, even if the binlog never moves.
		if err := l.host.Turn(ctx, anywhere, func(turn stream.Turn) error { return turn.Commit(ctx) }); err != nil {
			return err
		}
	}
	for _, id := range slices.Clone(l.awaited) { // Only this goroutine changes the list.
		if err := r.defineAwaited(ctx, id); err != nil {
			return err
		}
	}
	for {
		var next *job
		err := l.host.Turn(ctx, anywhere, func(stream.Turn) error {
			if q := &l.queue; len(q.Requests) > 0 && !q.Paused {
				next = &job{reader: r, request: q.Requests[0], target: q.Requests[0].Tables[0]}
			}
			return l.attachAll(ctx) // The queue may be an earlier release's, or have grown by renames.
		})
		switch {
		case err != nil:
		case next != nil:
			err = next.run(ctx)
		default:
			r.close()
			select {
			case <-l.wake:
			case <-ctx.Done():
				return nil
			}
		}
		if err != nil {
			return err
		}
	}
}

// Altered implements [stream.Guest].
func (l *Loader) Altered(changes []ddl.Change) {
	for _, c := range changes {
		for _, w := range l.watches {
			named := slices.ContainsFunc([]tabledef.TableID{c.ID, c.PreviousID, c.Exchanged}, func(id tabledef.TableID) bool { return l.Schema.Same(id, w.id) })
			now, _ := l.Schema.Table(w.id) // A table without a plan has changed as well.
			w.altered = w.altered || named || now != w.table
		}
		if c.Kind == ddl.RenameTable {
			l.followRename(c)
		}
	}
}

// Awaits implements [stream.Guest].
func (l *Loader) Awaits(id tabledef.TableID) bool {
	return slices.ContainsFunc(l.awaited, func(other tabledef.TableID) bool { return l.Schema.Same(id, other) })
}

// HoldsWatermark implements [stream.Guest].
func (l *Loader) HoldsWatermark() bool {
	return slices.ContainsFunc(l.queue.Requests, func(r *request) bool { return r.Kind.isFirstLoad() })
}
