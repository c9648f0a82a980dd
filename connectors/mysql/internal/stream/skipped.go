package stream

import (
	"context"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/resume"
)

// ReadSkippedDDL adds the DDL between two places to the schema history. It writes
// no record and moves no offset.
func ReadSkippedDDL(ctx context.Context, t *capture.Task, from resume.Start, until position.Position) error {
	t.Report.Log.Info("reading the DDL that the offset may have passed over", "position", from.String(), "until", until.String())
	s := newStream(t, from)
	return binlog.ScanToEnd(ctx, t.Server, from.Request(), func(e *binlog.Event, step binlog.Step, tx *binlog.Transaction) (bool, error) {
		switch {
		case step == binlog.Between:
			return true, nil
		case isPast(tx, until):
			return false, nil
		case e.IsGTID():
			if err := s.followGTIDs(ctx, tx); err != nil {
				return false, err
			}
		case e.Type == binlog.TypeQuery && step != binlog.Begins:
			s.enter(tx)
			s.seconds, s.serverID = tx.Micros/microsPerSecond, e.ServerID
			if err := s.storeDDL(ctx, e, tx); err != nil {
				return false, err
			}
		}
		if step == binlog.Ends {
			s.leave(e, tx)
		}
		return true, nil
	})
}

func (s *stream) storeDDL(ctx context.Context, e *binlog.Event, tx *binlog.Transaction) error {
	sql, session, err := s.Schema.Statement(e, tx)
	if err == nil && ddl.Classify(sql, session).Class == ddl.Schema {
		_, err = s.followDDL(ctx, e, tx, sql, session)
	}
	return err
}
