package stream

import (
	"context"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
)

const microsPerSecond = 1_000_000

// apply captures one event of a transaction that is known to commit.
func (s *stream) apply(ctx context.Context, e *binlog.Event, step binlog.Step, tx *binlog.Transaction) (err error) {
	s.seconds, s.serverID, s.idle = tx.Micros/microsPerSecond, e.ServerID, false
	switch {
	case step == binlog.Begins:
		s.begin(tx)
	case e.IsRows():
		err = s.rows(ctx, e, tx)
	case e.Type == binlog.TypeTableMap:
		err = s.mapTable(ctx, e, tx)
	case e.Type == binlog.TypeQuery, e.Type == binlog.TypeExecuteLoadQuery:
		err = s.statement(ctx, e, tx)
	case e.Type == binlog.TypeRowsQuery, e.Type == binlog.TypeAnnotateRows:
		if s.Config.Records.Query {
			s.query = strings.ToValidUTF8(string(e.RowsQuery()), "\ufffd")
		}
	case e.Type == binlog.TypeIncident:
		s.Report.Warn(report.Incident, "", "the server says that its binlog may lack changes here", "at", placeOf(e, tx).String())
	case !e.IsKnown():
		err = s.unknownEvent(e, tx)
	}
	if err == nil && step == binlog.Ends && tx.Begun && s.Config.Records.Transactions {
		micros := tx.Micros
		s.Out.Write(func(w *record.Writer) { w.End(micros) })
	}
	return err
}

func (s *stream) begin(tx *binlog.Transaction) {
	if !tx.XA { // Its replay has seen to these.
		s.checkDelivered(tx)
		s.rollbacks = rollbacks{}
	}
	s.query = ""
	if g := tx.GTID; g.Source != s.source.Source || g.Server != s.source.Server {
		filter := &s.Config.Filter
		s.source, s.foreign = g, !g.IsZero() && filter.DropsForeignRows && !filter.CapturesSource(g.Origin())
	}
	if len(s.tables) > maxMappedTables {
		clear(s.tables)
	}
	if s.Config.Records.Transactions && s.delivered.Event == 0 {
		id, micros := transactionID(tx), tx.BeginMicros
		s.Out.Write(func(w *record.Writer) { w.Begin(id, micros) })
	}
}

func transactionID(tx *binlog.Transaction) string {
	if tx.GTID.IsZero() {
		return fmt.Sprintf("file=%s,pos=%d", tx.File, tx.Begin)
	}
	return tx.GTID.String()
}

// isDelivered reports whether an earlier run emitted the latest event's records.
func (s *stream) isDelivered(tx *binlog.Transaction) bool {
	return tx.Begun && tx.Events <= s.delivered.Event
}

func (s *stream) unknownEvent(e *binlog.Event, tx *binlog.Transaction) error {
	return s.Out.Fault(capture.Fault{At: placeOf(e, tx), Cause: fmt.Errorf("the event has the unknown type %d, and may hold rows", e.Type)})
}

// order ranks the latest event. An XA transaction ranks where it commits, which is where the frame is.
func (s *stream) order(tx *binlog.Transaction) position.Order {
	if !s.Config.Records.Order {
		return position.Order{}
	}
	// A dump that resumes at BEGIN does not see where the transaction started.
	return position.OrderOfChange(s.Epoch, s.frame.File, max(s.frame.Start, s.frame.Begin), tx.Events)
}

func originOf(e *binlog.Event, tx *binlog.Transaction) record.Origin {
	return record.Origin{Micros: tx.Micros, ServerID: e.ServerID, GTID: tx.GTID, File: e.File, Pos: e.Start, Thread: tx.Thread}
}

func placeOf(e *binlog.Event, tx *binlog.Transaction) report.Place {
	origin := originOf(e, tx)
	return capture.PlaceOf(&origin)
}
