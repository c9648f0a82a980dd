package resume

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

// location is a position between transactions, with the GTIDs executed up to it.
type location struct {
	position.Position
	// statementBefore is the GTID of DDL that ends here, and next that of a transaction that begins here.
	statementBefore, next position.GTID
}

// locate reads an offset's file up to its position, to check that a transaction starts there.
// The server itself would start a dump anywhere, even in the middle of a transaction.
func (f *Finder) locate(ctx context.Context, s position.Stored) (location, error) {
	f.log.Info("checking the offset against the binlog", "file", s.File, "pos", s.Pos)
	l := locator{stored: s, location: location{Position: position.Position{File: s.File, Pos: s.Pos}}}
	l.reached = s.Pos == position.FirstEvent || slices.Contains(f.files, server.File{Name: s.File, Size: s.Pos})
	err := binlog.Scan(ctx, f.server, s.File, position.FirstEvent, l.visit)
	if err == nil && !l.reached {
		err = l.misplaced("an event", l.lastEnd)
	}
	if !f.server.GTIDs {
		l.GTIDs = nil
	}
	if err == nil {
		l.GTIDs, err = f.withOtherServersNow(ctx, l.GTIDs)
	}
	return l.location, err
}

// locator is the state of one scan for an offset's position.
type locator struct {
	location
	stored position.Stored
	// reached means that the position has been found to lie between two events.
	reached bool
	lastEnd int64
}

func (l *locator) visit(e *binlog.Event, step binlog.Step, tx *binlog.Transaction) (more bool, err error) {
	pos := l.stored.Pos
	if step == binlog.Between {
		if e.Type == binlog.TypePreviousGTIDs || e.Type == binlog.TypeMariaDBGTIDList {
			l.GTIDs, err = e.EarlierGTIDs()
		}
		if !l.reached && e.Start < pos && pos < e.End {
			return false, l.misplaced("an event", e.Start)
		}
		l.passEnd(e)
		return true, err
	}
	opensHere := e.Start == pos && (step == binlog.Begins || step == binlog.Ends && !tx.Begun)
	switch {
	case opensHere:
		l.Pos = tx.Start
		l.next = tx.GTID
		l.reached = true
		// Debezium counts the events of a compressed or XA transaction differently, so that is read from its start.
		if step == binlog.Begins && (l.stored.Untouched() || !e.Packed && !tx.XA) {
			l.Event, l.Row, l.OwnCount = l.stored.Event, l.stored.Row, l.stored.OwnCount
		}
		return false, nil
	case tx.Start >= pos:
		return false, nil
	case step != binlog.Ends:
		return true, nil
	case e.End > pos && tx.XA && isDebeziums(l.stored): // Debezium may stop anywhere in an XA transaction.
		l.Pos = tx.Start
		l.reached = true
		return false, nil
	case e.End > pos:
		return false, fmt.Errorf(`%w to read it, or to %d to pass over it`, l.misplaced("a transaction", tx.Start), e.End)
	}
	l.GTIDs.Add(tx.GTID)
	l.passEnd(e)
	if e.End == pos && !tx.Begun {
		l.statementBefore = tx.GTID
	}
	return true, nil
}

func (l *locator) passEnd(e *binlog.Event) {
	l.lastEnd = e.End
	if e.End == l.stored.Pos {
		l.reached = true
	}
}

func (l *locator) misplaced(inside string, start int64) error {
	return fmt.Errorf(`the offset's position %s:%d lies inside %s; set "pos" to %d`, l.File, l.stored.Pos, inside, start)
}

// GTIDsAt reads a file up to the start of a transaction, and returns the GTIDs that were executed before it.
func GTIDsAt(ctx context.Context, srv *server.Server, file string, pos int64) (position.GTIDSet, error) {
	l := locator{stored: position.Stored{Position: position.Position{File: file, Pos: pos}}}
	err := binlog.Scan(ctx, srv, file, position.FirstEvent, l.visit)
	return l.GTIDs, err
}
