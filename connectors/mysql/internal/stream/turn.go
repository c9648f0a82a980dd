package stream

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Guest puts records of its own between the stream's transactions. All but Run is
// called while the stream has the turn.
type Guest interface {
	// Run lasts as long as the stream.
	Run(ctx context.Context, host *Host) error
	// Saw is shown each rows event that gives records, with its table map's columns.
	Saw(e *record.RowsEvent, columns []byte)
	// Signalled is shown the inserts into the signal table.
	Signalled(ctx context.Context, e *record.RowsEvent, columns []byte) error
	// Altered is shown the effects of each DDL statement.
	Altered(changes []ddl.Change)
	// Awaits reports whether the guest is about to find a table's definition.
	Awaits(id tabledef.TableID) bool
	// HoldsWatermark reports whether rows from before the stream began have yet to come.
	HoldsWatermark() bool
}

// Host lets a stream and its guest's goroutines take turns at the task.
type Host struct {
	stream *stream
	// taken is full while someone has the turn. It guards waiters and all of the stream.
	taken   chan struct{}
	waiters []*waiter
	passed  atomic.Int64
}

type waiter struct {
	after    position.Position
	handOver chan struct{}
	givenUp  <-chan struct{}
}

// Passed counts the transactions that the stream has read. It needs no turn.
func (h *Host) Passed() int64 { return h.passed.Load() }

// Turn runs act while the stream stands between two transactions, at or after a place.
func (h *Host) Turn(ctx context.Context, after position.Position, act func(Turn) error) error {
	select {
	case h.taken <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if !h.stream.rests(after) {
		w := &waiter{after, make(chan struct{}), ctx.Done()}
		h.waiters = append(h.waiters, w)
		h.release()
		select {
		case <-w.handOver:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer h.release()
	return act(Turn{h.stream})
}

func (h *Host) release() { <-h.taken }
func (h *Host) regain()  { h.taken <- struct{}{} }

// serve gives a turn to each waiter whose place has come.
func (h *Host) serve() {
	for len(h.waiters) > 0 {
		i := slices.IndexFunc(h.waiters, func(w *waiter) bool { return h.stream.rests(w.after) })
		if i < 0 {
			return
		}
		w := h.waiters[i]
		h.waiters = slices.Delete(h.waiters, i, i+1)
		select {
		case w.handOver <- struct{}{}:
			h.regain()
		case <-w.givenUp:
		}
	}
}

func (s *stream) rests(after position.Position) bool {
	return s.placed && !s.amid && s.delivered.Event == 0 && !s.at.Precedes(after.File, after.Pos)
}

// Turn is what a guest may do with the stream while it has the turn.
type Turn struct{ stream *stream }

// At returns the stream's place.
func (t Turn) At() position.Position {
	at := t.stream.at
	at.GTIDs = at.GTIDs.Clone()
	return at
}

// Flush emits what has been added, with the stream's offset.
func (t Turn) Flush(ctx context.Context) error {
	t.stream.moved = true
	return t.stream.flush(ctx)
}

// Commit is Flush, and waits until Kafka has the records and the offset.
func (t Turn) Commit(ctx context.Context) error {
	if err := t.Flush(ctx); err != nil {
		return err
	}
	return t.stream.Out.Commit(ctx, nil)
}

// Redefined says that a table's definition has been replaced.
func (t Turn) Redefined() { clear(t.stream.tables) }
