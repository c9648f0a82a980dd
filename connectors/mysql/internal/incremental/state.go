package incremental

import (
	"context"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// state is all that the loader's goroutines share with the stream, whose lock guards it.
// The stream reaches it as a [stream.Observer], and the goroutines through [guardedState].
type state struct {
	schema    *capture.Schema
	out       *capture.Output
	scheduler *scheduler
	watches   watches
	// awaited are the captured tables whose definitions have yet to be read from the server.
	awaited []tabledef.TableID
}

// lockedFunc runs while the stream is stopped between two transactions. It must not keep its arguments.
type lockedFunc func(*stream.Boundary, *state) error

// guardedState gives out the state only while the stream's lock is held. The state is hidden in
// a closure, so that not even this package can reach it from here in another way.
type guardedState struct {
	// atBoundary runs act once the stream is at or after a position.
	atBoundary func(ctx context.Context, after position.Position, act lockedFunc) error
	// transactions returns how many transactions the stream has read.
	transactions func() int64
}

func guard(lock *stream.Lock, s *state) guardedState {
	return guardedState{
		transactions: lock.Transactions,
		atBoundary: func(ctx context.Context, after position.Position, act lockedFunc) error {
			return lock.AtBoundary(ctx, after, func(b *stream.Boundary) error { return act(b, s) })
		},
	}
}

func (g guardedState) atAnyBoundary(ctx context.Context, act lockedFunc) error {
	return g.atBoundary(ctx, position.Position{}, act)
}

func (s *state) RowsEmitted(e *record.RowsEvent, columns []byte) { s.watches.addRows(e, columns) }

func (s *state) SignalInserted(ctx context.Context, e *record.RowsEvent, columns []byte) error {
	reporter := s.scheduler.source.Report
	signals, err := signalsIn(e, columns)
	if err != nil {
		return warnUnlessFatal(reporter, "", err)
	}
	for _, inserted := range signals {
		err := s.scheduler.handleSignal(ctx, inserted)
		if err := warnUnlessFatal(reporter, inserted.ID, err); err != nil {
			return err
		}
	}
	return nil
}

func (s *state) SchemaChanged(changes []ddl.Change) {
	for _, c := range changes {
		s.watches.addChange(c)
		if c.Kind == ddl.RenameTable {
			s.scheduler.followRename(c.PreviousID, c.ID)
		}
	}
}

func (s *state) AwaitsDefinition(id tabledef.TableID) bool {
	return slices.ContainsFunc(s.awaited, func(other tabledef.TableID) bool { return s.schema.Same(id, other) })
}

func (s *state) HoldsWatermark() bool {
	return s.scheduler.queue.hasFirstLoad()
}
