package resume

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

// spot is a place between transactions, with the GTIDs executed up to it.
type spot struct {
	position.Position
	// statementBefore is set if DDL ends here, and next if a transaction begins.
	statementBefore, next position.GTID
}

// locate reads an offset's file up to its position. The server would send from
// anywhere, also from the middle of a transaction.
func (f *Finder) locate(ctx context.Context, s position.Stored) (spot, error) {
	f.log.Info("checking the offset against the binlog", "file", s.File, "pos", s.Pos)
	l := locator{stored: s, spot: spot{Position: position.Position{File: s.File, Pos: s.Pos}}}
	l.reached = s.Pos == position.FirstEvent || slices.Contains(f.files, server.File{Name: s.File, Size: s.Pos})
	err := binlog.Scan(ctx, f.server, s.File, position.FirstEvent, l.visit)
	if err == nil && !l.reached {
		err = l.misplaced("an event", l.lastEnd)
	}
	if !f.server.GTIDs {
		l.GTIDs = nil
	}
	if err == nil {
		l.GTIDs, err = f.completed(ctx, l.GTIDs)
	}
	return l.spot, err
}

type locator struct {
	spot
	stored  position.Stored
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
		l.reached, l.lastEnd = l.reached || e.End == pos, e.End
		return true, err
	}
	opensHere := e.Start == pos && (step == binlog.Begins || step == binlog.Ends && !tx.Begun)
	switch {
	case opensHere:
		l.Pos, l.next, l.reached = tx.Start, tx.GTID, true
		if step == binlog.Begins && (l.stored.Untouched() || !e.Packed && !tx.XA) {
			l.Event, l.Row, l.OwnCount = l.stored.Event, l.stored.Row, l.stored.OwnCount
		}
		return false, nil
	case tx.Start >= pos:
		return false, nil
	case step != binlog.Ends:
		return true, nil
	case e.End > pos && tx.XA && l.stored.Dated && !l.stored.HasChecksum: // Debezium may stop anywhere in one.
		l.Pos, l.reached = tx.Start, true
		return false, nil
	case e.End > pos:
		return false, fmt.Errorf(`%w to read it, or to %d to pass over it`, l.misplaced("a transaction", tx.Start), e.End)
	}
	l.GTIDs.Add(tx.GTID)
	l.reached, l.lastEnd = l.reached || e.End == pos, e.End
	if e.End == pos && !tx.Begun {
		l.statementBefore = tx.GTID
	}
	return true, nil
}

func (l *locator) misplaced(inside string, start int64) error {
	return fmt.Errorf(`the offset's position %s:%d lies inside %s; set "pos" to %d`, l.File, l.stored.Pos, inside, start)
}

// GTIDsAt reads a file up to the start of a transaction, and returns those that were executed before it.
func GTIDsAt(ctx context.Context, srv *server.Server, file string, pos int64) (position.GTIDSet, error) {
	l := locator{stored: position.Stored{Position: position.Position{File: file, Pos: pos}}}
	err := binlog.Scan(ctx, srv, file, position.FirstEvent, l.visit)
	return l.GTIDs, err
}
