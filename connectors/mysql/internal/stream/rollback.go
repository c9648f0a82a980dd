package stream

import (
	"context"
	"fmt"
	"sort"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
)

// A server logs a transaction together with its ROLLBACK, or ROLLBACK TO, if some part of
// it cannot be undone, such as a temporary table. Rows of tables without transactions are
// logged apart, so every row before that statement has been undone.

const (
	// maxReadAhead is how many bytes of a transaction wait in memory until its end is
	// seen. The end of a larger one is sought on another connection.
	maxReadAhead  = 2 << 20
	queueOverhead = 96
)

// readAhead is a dump whose next events can be looked at before their turn.
type readAhead struct {
	reader  *binlog.Reader
	current binlog.Event
	queue   []binlog.Event
	taken   int
}

func (r *readAhead) Ready() bool { return r.taken < len(r.queue) || r.reader.Ready() }

// Next returns an event that is good until the next call, whatever is peeked at.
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

// peek returns the first event that has not been seen.
func (r *readAhead) peek() (*binlog.Event, error) {
	e, err := r.reader.Next()
	if err == nil {
		r.queue = append(r.queue, *e)
	}
	return e, err
}

// rollbacks tells which events of one transaction are undone. Events are numbered from BEGIN on.
type rollbacks struct {
	// known means that the transaction has been seen to its end.
	known      bool
	savepoints map[string]int64
	// undone is in order, and has no overlaps.
	undone []eventRange
}

type eventRange struct{ after, before int64 }

// note takes in an event. It may begin anywhere: a savepoint that it has not seen lies earlier.
func (r *rollbacks) note(e *binlog.Event, step binlog.Step, tx *binlog.Transaction) {
	r.known = step == binlog.Ends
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

// isUndone reports whether the rest of its transaction undoes the latest event.
func (s *stream) isUndone(ctx context.Context, tx *binlog.Transaction) (bool, error) {
	if !s.rollbacks.known {
		if err := s.findRollbacks(ctx); err != nil {
			return false, err
		}
	}
	return s.rollbacks.undoes(tx.Events), nil
}

func (s *stream) findRollbacks(ctx context.Context) error {
	frame := s.frame
	for size := 0; size < maxReadAhead; {
		e, err := s.dump.peek()
		if err != nil {
			return err
		}
		step, err := frame.Step(e)
		if err != nil || frame.Start != s.frame.Start { // The stream deals with that event when it comes to it.
			s.rollbacks.known = true
			return nil //nolint:nilerr // See above.
		}
		s.rollbacks.note(e, step, &frame.Transaction)
		if s.rollbacks.known {
			return nil
		}
		size += len(e.Body) + queueOverhead
	}
	return s.scanForRollbacks(ctx, s.frame.File, s.frame.Start)
}

// scanForRollbacks reads the transaction at a place, on a connection of its own.
func (s *stream) scanForRollbacks(ctx context.Context, file string, start int64) error {
	s.rollbacks = rollbacks{}
	from := binlog.Request{File: file, Pos: start}.WithoutRows()
	err := binlog.ScanToEnd(ctx, s.Server, from, func(e *binlog.Event, step binlog.Step, tx *binlog.Transaction) (bool, error) {
		s.rollbacks.note(e, step, tx)
		return !s.rollbacks.known, nil
	})
	if err == nil && !s.rollbacks.known {
		err = fmt.Errorf("the transaction at %s:%d has no end; check the file with mysqlbinlog", file, start)
	}
	return err
}
