package stream

import (
	"context"
	"fmt"
	"sort"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

// A server logs a transaction together with its ROLLBACK, or ROLLBACK TO, if some part of it
// cannot be undone, such as the creation of a temporary table. Rows of non-transactional tables
// are logged separately, so every row that such a statement covers has been undone.

const (
	// maxReadAhead is how many bytes of a transaction are queued in memory to see how it ends.
	// A larger transaction is read to its end on another connection.
	maxReadAhead  = 2 << 20
	queueOverhead = 96
)

// readAhead is a dump whose coming events can be inspected before the stream handles them.
type readAhead struct {
	reader  *binlog.Reader
	current binlog.Event
	queue   []binlog.Event
	taken   int
}

func (r *readAhead) Ready() bool { return r.taken < len(r.queue) || r.reader.Ready() }

// Next returns an event that is valid until the next call of Next. peek does not change it.
func (r *readAhead) Next() (*binlog.Event, error) {
	if r.taken == len(r.queue) {
		e, err := r.reader.Next()
		if err != nil {
			return nil, err
		}
		r.current = *e
		return &r.current, nil
	}
	r.current, r.queue[r.taken] = r.queue[r.taken], binlog.Event{}
	r.taken++
	if r.taken == len(r.queue) {
		r.queue, r.taken = r.queue[:0], 0
	}
	return &r.current, nil
}

// peek reads one more event from the server, and queues it for Next.
func (r *readAhead) peek() (*binlog.Event, error) {
	e, err := r.reader.Next()
	if err == nil {
		r.queue = append(r.queue, *e)
	}
	return e, err
}

// rollbacks tells which events of one transaction are undone. Events are numbered from BEGIN on.
type rollbacks struct {
	// complete means that the transaction has been read to its end.
	complete   bool
	savepoints map[string]int64
	// undone is in order, and has no overlaps.
	undone []eventRange
}

type eventRange struct{ after, before int64 }

// add takes in the next event. The first may be from the middle of the transaction: a savepoint
// that add has not seen then lies before all events that matter.
func (r *rollbacks) add(e *binlog.Event, step binlog.Step, tx *binlog.Transaction) {
	r.complete = step == binlog.Ends
	if e.Type != binlog.TypeQuery {
		return
	}
	q, err := e.Query()
	if err != nil || !q.HasPrefix("SAVEPOINT") && !q.HasPrefix("ROLLBACK") {
		return
	}
	switch query := ddl.Classify(string(q.SQL), ddl.Context{SQLMode: ddl.NoBackslashEscapes}); query.Class {
	case ddl.Savepoint:
		if r.savepoints == nil {
			r.savepoints = map[string]int64{}
		}
		r.savepoints[query.Savepoint] = tx.Events
	case ddl.RollbackToSavepoint:
		r.undo(eventRange{r.savepoints[query.Savepoint], tx.Events})
	case ddl.Rollback:
		r.undo(eventRange{0, tx.Events})
	default:
	}
}

func (r *rollbacks) undo(events eventRange) {
	kept := sort.Search(len(r.undone), func(i int) bool { return r.undone[i].after >= events.after })
	r.undone = append(r.undone[:kept], events)
}

func (r *rollbacks) undoes(event int64) bool {
	i := sort.Search(len(r.undone), func(i int) bool { return r.undone[i].before > event })
	return i < len(r.undone) && r.undone[i].after < event
}

// rollbackFinder reads ahead in the stream's current transaction, to learn which events it undoes.
type rollbackFinder struct {
	server *server.Server
	dump   *readAhead
	frame  *binlog.Frame
	found  rollbacks
}

func (f *rollbackFinder) reset() { f.found = rollbacks{} }

// isUndone reports whether the rest of tx undoes its latest event.
func (f *rollbackFinder) isUndone(ctx context.Context, tx *binlog.Transaction) (bool, error) {
	if !f.found.complete {
		if err := f.readToEnd(ctx); err != nil {
			return false, err
		}
	}
	return f.found.undoes(tx.Events), nil
}

func (f *rollbackFinder) readToEnd(ctx context.Context) error {
	ahead := *f.frame
	for size := 0; size < maxReadAhead; {
		e, err := f.dump.peek()
		if err != nil {
			return err
		}
		step, err := ahead.Step(e)
		if err != nil || ahead.Start != f.frame.Start {
			f.found.complete = true
			return nil //nolint:nilerr // The stream reports a malformed event when it gets there.
		}
		f.found.add(e, step, &ahead.Transaction)
		if f.found.complete {
			return nil
		}
		size += len(e.Body) + queueOverhead
	}
	return f.scan(ctx, f.frame.File, f.frame.Start)
}

// readXA finds the rollbacks of an XA transaction that is about to be replayed.
func (f *rollbackFinder) readXA(ctx context.Context, xa *xaTransaction) error {
	f.reset()
	for i := range xa.events {
		buffered := &xa.events[i]
		f.found.add(&buffered.event, buffered.step, &buffered.tx)
	}
	if f.found.complete {
		return nil
	}
	return f.scan(ctx, xa.file, xa.pos)
}

// scan reads the transaction at a position, on a connection of its own.
func (f *rollbackFinder) scan(ctx context.Context, file string, start int64) error {
	f.reset()
	from := binlog.Request{File: file, Pos: start}.WithoutRows()
	err := binlog.ScanToEnd(ctx, f.server, from, func(e *binlog.Event, step binlog.Step, tx *binlog.Transaction) (bool, error) {
		f.found.add(e, step, tx)
		return !f.found.complete, nil
	})
	if err == nil && !f.found.complete {
		err = fmt.Errorf("the transaction at %s:%d has no end; check the file with mysqlbinlog", file, start)
	}
	return err
}
