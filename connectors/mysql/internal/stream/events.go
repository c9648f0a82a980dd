package stream

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/remedy"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/resume"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

const microsPerSecond = 1_000_000

// handle processes one event of the binlog, and moves the stream's progress past it.
func (s *stream) handle(ctx context.Context, e *binlog.Event, step binlog.Step) error {
	tx := &s.frame.Transaction
	if step == binlog.Between {
		return s.handleOutsideTransaction(e, tx)
	}
	if e.Start == tx.Start && !e.Packed {
		if err := s.progress.trackGTIDs(tx, gtidsBefore(ctx, s.source.Server)); err != nil {
			return err
		}
		s.progress.enterTransaction(tx)
	} else {
		s.progress.continueTransaction()
	}
	var err error
	if tx.XA {
		err = s.bufferXA(ctx, e, step, tx)
	} else {
		err = s.capture(ctx, e, step, tx)
	}
	switch {
	case err != nil:
		return err
	case step == binlog.Ends:
		s.progress.leaveTransaction(e, tx)
		s.lock.transactions.Add(1)
	case tx.Begun && !tx.XA:
		s.progress.advanceTo(position.Position{Pos: tx.Begin, Event: tx.Events, OwnCount: e.Packed})
	}
	return nil
}

// gtidsBefore returns a function that reads from the binlog which GTIDs precede a transaction.
func gtidsBefore(ctx context.Context, srv *server.Server) func(*binlog.Transaction) (position.GTIDSet, error) {
	return func(tx *binlog.Transaction) (position.GTIDSet, error) {
		return resume.GTIDsAt(ctx, srv, tx.File, tx.Start)
	}
}

// handleOutsideTransaction also gets the heartbeats that arrive while a transaction is open.
func (s *stream) handleOutsideTransaction(e *binlog.Event, tx *binlog.Transaction) error {
	switch e.Type {
	case binlog.TypeHeartbeat:
		s.progress.serverIdle = true
	case binlog.TypeRotate:
		s.rows.latest = record.RowsEvent{}
	}
	switch {
	case e.IsRows():
		return s.out.Fault(capture.Fault{At: placeOf(e, tx), Cause: errors.New("it has rows but is in no transaction")})
	case !e.IsKnown():
		return s.out.Fault(unknownEvent(e, tx))
	case !tx.Open:
		s.progress.skipEvent(e)
	}
	return nil
}

// capture processes one event of a transaction that is known to commit.
func (s *stream) capture(ctx context.Context, e *binlog.Event, step binlog.Step, tx *binlog.Transaction) (err error) {
	settings := &s.source.Config.Records
	s.progress.recordEventTime(e, tx)
	switch {
	case step == binlog.Begins:
		s.begin(tx)
	case e.IsRows():
		err = s.rows.handle(ctx, e, tx)
	case e.Type == binlog.TypeTableMap:
		err = s.tables.add(ctx, e, tx)
		if err != nil {
			err = s.out.Fault(capture.Fault{At: placeOf(e, tx), Cause: err})
		}
	case e.Type == binlog.TypeQuery, e.Type == binlog.TypeExecuteLoadQuery:
		err = s.captureStatement(ctx, e, tx)
	case e.Type == binlog.TypeRowsQuery, e.Type == binlog.TypeAnnotateRows:
		if settings.Query {
			s.transaction.query = strings.ToValidUTF8(string(e.RowsQuery()), "\ufffd")
		}
	case e.Type == binlog.TypeIncident:
		s.source.Report.Warn(report.Incident, "", "the server says that its binlog may lack changes here", "at", placeOf(e, tx).String())
		err = s.gaps.incident(ctx, e, tx)
	case !e.IsKnown():
		err = s.out.Fault(unknownEvent(e, tx))
	}
	if err == nil && step == binlog.Ends && tx.Begun && settings.Transactions {
		micros := tx.Micros
		s.out.Write(func(w *record.Writer) { w.End(micros) })
	}
	return err
}

func (s *stream) begin(tx *binlog.Transaction) {
	if !tx.XA { // replayXA has done both, for the transaction that commits it.
		s.progress.checkResumed(tx)
		s.rollbacks.reset()
	}
	s.transaction.begin(tx)
	s.tables.trim()
	if s.source.Config.Records.Transactions && !s.progress.isResuming() {
		id, micros := transactionID(tx), tx.BeginMicros
		s.out.Write(func(w *record.Writer) { w.Begin(id, micros) })
	}
}

func (s *stream) captureStatement(ctx context.Context, e *binlog.Event, tx *binlog.Transaction) error {
	sql, session, err := s.source.Statement(e, tx)
	if err != nil {
		return s.out.Fault(capture.Fault{At: placeOf(e, tx), Cause: err})
	}
	switch query := ddl.Classify(sql, session); query.Class {
	case ddl.Schema:
		s.tables.clear()
		return s.statements.handleDDL(ctx, e, tx, sql, session)
	case ddl.DML:
		return s.statements.handleDML(ctx, e, tx, query)
	case ddl.XACommit:
		return s.commitXA(ctx, e, tx, query.XID)
	case ddl.XARollback:
		s.xa.forget(query.XID)
	default:
	}
	return nil
}

// bufferXA keeps an event of an XA transaction until the binlog says whether it commits.
func (s *stream) bufferXA(ctx context.Context, e *binlog.Event, step binlog.Step, tx *binlog.Transaction) error {
	committed := s.xa.add(e, step, tx, classifyXA(s.source, e))
	if committed == nil {
		return nil
	}
	defer s.xa.dropEvents(committed)
	return s.replayXA(ctx, committed, tx)
}

func (s *stream) commitXA(ctx context.Context, e *binlog.Event, commit *binlog.Transaction, xid string) error {
	if commit.XA {
		return nil // This is the last event of a transaction that is being replayed.
	}
	if s.xa.prepared[xid] == nil {
		if err := s.xa.findPrepared(ctx, s.source, xid, commit); err != nil {
			return err
		}
	}
	defer s.xa.forget(xid)
	prepared := s.xa.prepared[xid]
	if prepared == nil {
		return s.out.Fault(capture.Fault{At: placeOf(e, commit), Cause: remedy.NewSnapshot(fmt.Errorf(
			"the XA transaction %s commits, but the binlog file with its rows has been purged. Take a new snapshot", xid))})
	}
	return s.replayXA(ctx, prepared, commit)
}

// replayXA captures an XA transaction, from memory or else from the binlog. Meanwhile
// offsets point at the transaction that commits it.
func (s *stream) replayXA(ctx context.Context, xa *xaTransaction, commit *binlog.Transaction) error {
	s.progress.checkResumed(commit)
	if err := s.rollbacks.readXA(ctx, xa); err != nil {
		return err
	}
	ended := false
	visit := func(e *binlog.Event, step binlog.Step, tx *binlog.Transaction) (more bool, err error) {
		if !tx.XA {
			return true, nil
		}
		if err := s.capture(ctx, e, step, tx); err != nil {
			return false, err
		}
		ended = step == binlog.Ends
		if ended {
			return false, nil
		}
		s.progress.advanceTo(position.Position{Pos: commit.Start, Event: tx.Events, OwnCount: true})
		s.batches.add(e, s.transaction.query)
		if s.batches.isFull() {
			err = s.batches.end(ctx)
		}
		return true, err
	}
	for i := range xa.events {
		buffered := &xa.events[i]
		if _, err := visit(&buffered.event, buffered.step, &buffered.tx); err != nil {
			return err
		}
	}
	if ended {
		return nil
	}
	err := binlog.ScanRows(ctx, s.source.Server, xa.file, xa.pos, omissions(s.source.Config), visit)
	if err != nil || ended {
		return err
	}
	return fmt.Errorf("the XA transaction %s is no longer at %s:%d; restart the task", xa.xid, xa.file, xa.pos)
}

func unknownEvent(e *binlog.Event, tx *binlog.Transaction) capture.Fault {
	return capture.Fault{At: placeOf(e, tx), Cause: fmt.Errorf("the event has the unknown type %d, and may hold rows", e.Type)}
}
