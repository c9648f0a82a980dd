// Package incremental reads tables while the binlog is being streamed: incremental, blocking and
// resumable snapshots, mends of stale tables, and repairs of single rows. It writes nothing to the server.
//
// A chunk of rows is selected inside a window of the stream. The window opens at a position whose
// transactions are all visible to queries, and closes after all that the query can have seen. A
// row that changed in the window is left out, since the stream has delivered it. Any other row is
// as it was when the window closed, and is emitted at that position.
package incremental

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mend"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Params is what a [Loader] works with. Once the stream runs, the loader uses Schema and Out
// only under the stream's lock.
type Params struct {
	Source      capture.Source
	Schema      *capture.Schema
	Out         *capture.Output
	Attachments capture.Attachments
}

// Loader is the task's handle on its incremental snapshots. The task calls StartOver and Prepare
// before the stream begins, and Run beside it.
type Loader struct {
	source capture.Source
	state  *state
	routes *routes
	mender *mender
	// signals is nil unless signals come from a Kafka topic.
	signals *signalTopic
	// startOffset is the offset that the task started with, or nil after a new initial snapshot.
	startOffset connect.SourceOffset
	// listsChanged means that startOffset was written under other include and exclude lists.
	listsChanged bool
	// newTables are the captured tables that Prepare found no definition for.
	newTables []tabledef.TableID
}

// Open takes over the unfinished snapshots in an offset, which may be nil, and serves the task's routes.
func Open(ctx context.Context, p Params, offset connect.SourceOffset) (*Loader, error) {
	q, err := parseQueue(offset)
	if err != nil {
		return nil, err
	}
	if stored, err := position.Parse(offset); err != nil || !stored.Untouched() || p.Source.Config.FloorObstacle() != "" {
		q.forgetFloors()
	}
	scheduler := newScheduler(p, q)
	l := &Loader{
		source: p.Source, startOffset: offset, routes: newRoutes(p.Source.Report, scheduler.backlog),
		mender: &mender{source: p.Source, shown: p.Source.Report.Stale},
		state: &state{
			schema: p.Schema, out: p.Out, scheduler: scheduler,
			watches: watches{schema: p.Schema, skipsUnchanged: p.Source.Config.Records.SkipUnchanged},
		},
	}
	if err := errors.Join(scheduler.loadAttachments(ctx), l.storeLists(ctx), l.openSignalTopic(ctx)); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	scheduler.save()
	l.routes.register(p.Source.Env.Routes)
	p.Source.Env.Routes.Handle("stale", l.mender.shown)
	return l, nil
}

// Close makes the routes refuse work, and releases the signal topic.
func (l *Loader) Close() error {
	close(l.routes.closed)
	if l.signals == nil {
		return nil
	}
	return l.signals.log.Close()
}

// StartOver is called before a new initial snapshot is emitted, with the tables whose rows it leaves to the loader.
func (l *Loader) StartOver(ctx context.Context, tables []tabledef.TableID) error {
	l.startOffset = nil
	l.listsChanged = false
	scheduler := l.state.scheduler
	l.mender.captured = l.state.schema.CapturedTables()
	l.mender.show(l.mender.staleTables(l.source.Gaps.Known()), mend.Plan{}) // The mender runs only after the snapshot.
	scheduler.queue.restart()
	scheduler.save()
	return scheduler.add(ctx, &request{ID: uuid.NewString(), Kind: kindInitial, Tables: targetsOf(tables)})
}

// Prepare queues the tables that are new to the include lists, and an incremental snapshot that Debezium began.
func (l *Loader) Prepare(ctx context.Context) error {
	cfg, offset, s := l.source.Config, l.startOffset, l.state
	if offset == nil || !hasPartialHistory(cfg) && !l.listsChanged && offset[keyDebezium] == nil {
		return nil
	}
	captured, err := capturedTables(ctx, l.source)
	if err != nil {
		return err
	}
	mayBeUnknown, err := l.queueNewTables(ctx, captured)
	if err != nil {
		return err
	}
	for _, t := range s.scheduler.queue.staleTargets() {
		s.schema.Forget(t.id())
	}
	if hasPartialHistory(cfg) {
		mayBeUnknown = captured
	}
	for _, id := range mayBeUnknown {
		if !s.schema.Knows(id) && !s.out.IsSetAside(id.String()) {
			l.newTables = append(l.newTables, id)
		}
	}
	s.awaited = slices.Clone(l.newTables)
	unfinished, err := debeziumRequest(offset, captured)
	if err == nil {
		err = s.scheduler.add(ctx, unfinished)
	}
	return errors.Join(err, cfg.Filter.Err())
}

// hasPartialHistory reports whether the schema history leaves out the DDL of tables that are not captured.
func hasPartialHistory(cfg *config.Config) bool {
	return cfg.History.OnlyTables || cfg.History.OnlyDatabases
}

func capturedTables(ctx context.Context, source capture.Source) ([]tabledef.TableID, error) {
	conn, err := source.Server.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	ids, err := conn.Tables()
	return source.Config.Filter.Captured(ids), err
}

// Observer returns what the stream calls as it reads.
func (l *Loader) Observer() stream.Observer { return l.state }

// Run reads the queued tables, mends stale ones, and serves the routes and the signal topic,
// until ctx ends or something fails. epoch is the first part of source.order.
func (l *Loader) Run(ctx context.Context, lock *stream.Lock, epoch uint32) error {
	shared := guard(lock, l.state)
	newSession := func() *session { return &session{source: l.source, shared: shared, epoch: epoch} }
	tables := &tableReader{
		session: newSession(), queueChanged: l.state.scheduler.changed,
		throttle: capture.Throttle{Rate: l.source.Config.Snapshot.RowsPerSecond},
		budget:   mend.BudgetOf(l.source.Server.Identity()),
	}
	// The next start needs the lists and the signal topic's offset, even if the binlog never moves.
	mustCommit := l.listsChanged || l.signals != nil
	group, ctx := connect.NewGroup(ctx)
	group.Go(func() error {
		if mustCommit {
			err := shared.atAnyBoundary(ctx, func(b *stream.Boundary, _ *state) error { return b.Commit(ctx) })
			if err != nil {
				return err
			}
		}
		return tables.run(ctx, l.newTables)
	})
	group.Go(func() error { return l.routes.run(ctx, newSession()) })
	group.Go(func() error { return l.mender.run(ctx, shared, l.state.scheduler.mendEnded) })
	if l.signals != nil {
		group.Go(func() error { return l.signals.poll(ctx, shared) })
	}
	close(l.routes.streaming)
	return group.Wait()
}
