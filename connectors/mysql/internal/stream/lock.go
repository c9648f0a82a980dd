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

// Observer is how incremental snapshots follow the stream. The stream holds the [Lock] during each call.
type Observer interface {
	// RowsEmitted is called for each rows event that gives records. columns is from its table map.
	RowsEmitted(e *record.RowsEvent, columns []byte)
	// SignalInserted is called for each insert into the signal table.
	SignalInserted(ctx context.Context, e *record.RowsEvent, columns []byte) error
	// SchemaChanged is called with the effects of each DDL statement.
	SchemaChanged(changes []ddl.Change)
	// AwaitsDefinition reports whether a table's definition is about to be read from the server.
	AwaitsDefinition(id tabledef.TableID) bool
	// HoldsWatermark reports whether rows from before the stream began have yet to be emitted.
	HoldsWatermark() bool
}

// noObserver serves a stream that runs without incremental snapshots.
type noObserver struct{}

func (noObserver) RowsEmitted(*record.RowsEvent, []byte)                           {}
func (noObserver) SignalInserted(context.Context, *record.RowsEvent, []byte) error { return nil }
func (noObserver) SchemaChanged([]ddl.Change)                                      {}
func (noObserver) AwaitsDefinition(tabledef.TableID) bool                          { return false }
func (noObserver) HoldsWatermark() bool                                            { return false }

// Lock guards the stream's state, the schema, the output and the observer's state. The stream
// holds it, except while it waits for the server or has handed it to a waiting goroutine.
type Lock struct {
	// held is full while the lock is held. Unlike a mutex, a channel can be waited for with a context.
	held         chan struct{}
	transactions atomic.Int64

	// The lock guards these too.
	waiters  []*waiter
	boundary Boundary
}

// waiter is a goroutine that wants the lock at a boundary which the stream has not reached.
type waiter struct {
	after position.Position
	// Whoever receives from granted holds the lock.
	granted  chan struct{}
	canceled <-chan struct{}
}

// newLock returns a lock that the caller holds.
func newLock(boundary Boundary) *Lock {
	l := &Lock{held: make(chan struct{}, 1), boundary: boundary}
	l.acquire()
	return l
}

// Transactions returns how many transactions the stream has read. It may be called without the lock.
func (l *Lock) Transactions() int64 { return l.transactions.Load() }

// AtBoundary stops the stream between two transactions, at or after a position, and runs act
// with the lock held. With the zero position, any boundary will do.
func (l *Lock) AtBoundary(ctx context.Context, after position.Position, act func(*Boundary) error) error {
	select {
	case l.held <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if !l.boundary.progress.isAtBoundary(after) {
		w := &waiter{after: after, granted: make(chan struct{}), canceled: ctx.Done()}
		l.waiters = append(l.waiters, w)
		l.release()
		select {
		case <-w.granted:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer l.release()
	handle := l.boundary
	defer func() { handle = Boundary{} }() // A handle that is kept panics, where it would otherwise race.
	return act(&handle)
}

func (l *Lock) acquire() { l.held <- struct{}{} }
func (l *Lock) release() { <-l.held }

// serveWaiters hands the lock to each waiter whose position the stream has reached, and takes it back.
func (l *Lock) serveWaiters() {
	for len(l.waiters) > 0 {
		i := slices.IndexFunc(l.waiters, func(w *waiter) bool { return l.boundary.progress.isAtBoundary(w.after) })
		if i < 0 {
			return
		}
		w := l.waiters[i]
		l.waiters = slices.Delete(l.waiters, i, i+1)
		select {
		case w.granted <- struct{}{}:
			l.acquire()
		case <-w.canceled:
		}
	}
}

// Boundary is all that another goroutine may do with the stream. It is valid only during
// the call that [Lock.AtBoundary] passes it to.
type Boundary struct {
	progress  *progress
	batches   *batcher
	tables    *tableMaps
	watermark *watermark
}

// Position returns where the stream has stopped.
func (b *Boundary) Position() position.Position {
	at := b.progress.boundary
	at.GTIDs = at.GTIDs.Clone()
	return at
}

// Watermark returns the time, in epoch milliseconds, before which every change has been read, or 0.
func (b *Boundary) Watermark() int64 { return b.watermark.millis }

// Flush emits the output's pending records with the stream's offset.
func (b *Boundary) Flush(ctx context.Context) error {
	b.progress.dirty = true
	return b.batches.flush(ctx)
}

// Commit is Flush, and waits until Kafka has the records and the offset.
func (b *Boundary) Commit(ctx context.Context) error {
	if err := b.Flush(ctx); err != nil {
		return err
	}
	return b.batches.out.Commit(ctx, nil)
}

// ForgetTableMaps must be called after a table's definition has been replaced.
func (b *Boundary) ForgetTableMaps() { b.tables.clear() }
