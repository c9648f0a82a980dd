package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

var errStatementFormat = errors.New("it was changed by a statement that the binlog holds without its rows. " +
	"Make every session use binlog_format=ROW, and take a new snapshot")

var errUnknownWrites = errors.New("the binlog holds a statement without its rows, such as the call of a stored function, and it may " +
	"have changed a captured table. Make every session use binlog_format=ROW, and take a new snapshot")

var errVersionedByTransaction = errors.New("it is versioned by transaction id, and MariaDB logs no rows for such a table. " +
	"Version it by TIMESTAMP(6) columns and take a new snapshot, or put it in table.exclude.list")

// changesPerBatch bounds the memory of a statement with very many tables, and the list of them in each record.
const changesPerBatch, changeSize = 100, 10 << 10

func (s *stream) statement(ctx context.Context, e *binlog.Event, tx *binlog.Transaction) error {
	sql, session, err := s.Schema.Statement(e, tx)
	if err != nil {
		return s.Out.Fault(capture.Fault{At: placeOf(e, tx), Cause: err})
	}
	switch query := ddl.Classify(sql, session); query.Class {
	case ddl.Schema:
		return s.changeSchema(ctx, e, tx, sql, session)
	case ddl.DML:
		if query.EmptiesTable && s.Schema.Traits(query.Tables[0]).InMemory {
			return s.emptyMemoryTable(e, tx, query.Tables[0])
		}
		return s.refuseDML(e, tx, query.Tables)
	case ddl.XACommit:
		return s.commitXA(ctx, e, tx, query.XID)
	case ddl.XARollback:
		s.xa.forget(query.XID)
	default:
	}
	return nil
}

func (s *stream) refuseDML(e *binlog.Event, tx *binlog.Transaction, tables []tabledef.TableID) error {
	if tx.Begun && s.foreign || s.isDelivered(tx) {
		return nil
	}
	if len(tables) == 0 {
		return s.Out.Fault(capture.Fault{At: placeOf(e, tx), Cause: errUnknownWrites})
	}
	for _, id := range tables {
		if !s.Config.Filter.Captures(id) {
			continue
		}
		cause := errStatementFormat
		if s.Schema.IsVersionedByTransaction(id) {
			cause = errVersionedByTransaction
		}
		if err := s.Out.Fault(capture.Fault{Table: id.String(), At: placeOf(e, tx), Cause: cause}); err != nil {
			return err
		}
	}
	return nil
}

// emptyMemoryTable takes MySQL 5.7's own DELETE for the TRUNCATE that later servers log in its place.
func (s *stream) emptyMemoryTable(e *binlog.Event, tx *binlog.Transaction, id tabledef.TableID) error {
	if tx.Begun && s.foreign || s.isDelivered(tx) || !s.Config.Filter.Captures(id) {
		return nil
	}
	origin := originOf(e, tx)
	origin.Order = s.order(tx)
	return s.truncate(id, origin)
}

// followDDL applies and stores a statement, and returns the changes that are yet to be published.
func (s *stream) followDDL(ctx context.Context, e *binlog.Event, tx *binlog.Transaction, sql string, session ddl.Context) ([]ddl.Change, error) {
	p := s.at
	p.Pos = e.End
	if tx.Begun {
		p.Pos, p.Event = tx.Begin, tx.Events-1
	}
	at := s.dated(p.Offset())
	if tx.Begun && s.Config.Records.Transactions {
		at[record.KeyTransactionID] = transactionID(tx)
	}
	session, err := s.Schema.SettleEscapes(ctx, sql, session)
	after := binlog.Request{File: tx.File, Pos: e.End}
	if err == nil {
		err = s.Schema.SettleDatabase(ctx, sql, session, s.at, after)
	}
	if err != nil {
		return nil, err
	}
	changes, err := s.Schema.Apply(sql, session, at, placeOf(e, tx))
	clear(s.tables)
	if s.guest != nil {
		s.guest.Altered(changes)
	}
	if err != nil || s.isDelivered(tx) {
		return nil, err
	}
	adopted, err := s.Schema.Adopt(ctx, changes, at, placeOf(e, tx), after)
	if err != nil {
		return nil, err
	}
	return changes, s.Schema.Store(ctx, at, slices.Concat(changes, adopted))
}

func (s *stream) changeSchema(ctx context.Context, e *binlog.Event, tx *binlog.Transaction, sql string, session ddl.Context) error {
	changes, err := s.followDDL(ctx, e, tx, sql, session)
	if err != nil {
		return err
	}
	origin := originOf(e, tx)
	// Debezium dates a statement in milliseconds, and leaves it the number of the row before it.
	origin.Micros, origin.Row = origin.Micros-origin.Micros%1000, s.lastRows.LastRow()
	origin.Order = s.order(tx)
	for part := range slices.Chunk(changes, changesPerBatch) {
		s.Schema.Publish(origin, part)
		if len(changes) > changesPerBatch {
			if err := s.Out.Flush(ctx, len(part)*changeSize, nil); err != nil {
				return err
			}
		}
	}
	for _, c := range changes {
		if c.Kind == ddl.TruncateTable && s.Config.Filter.Captures(c.ID) && !s.isAwaited(c.ID) {
			err = errors.Join(err, s.truncate(c.ID, origin))
		}
		if c.Partitions != "" {
			s.warnOfPartitions(c, origin)
		}
	}
	return err
}

func (s *stream) truncate(id tabledef.TableID, origin record.Origin) error {
	if s.Config.Records.Skips('t') {
		s.Report.Warn(report.SkippedTruncate, id.String(), fmt.Sprintf("the TRUNCATE at %s gives no record; "+
			"set skipped.operations=none to get one", capture.PlaceOf(&origin)))
		return nil
	}
	table, err := s.Schema.Table(id)
	if err != nil {
		return s.Out.Fault(capture.Fault{Table: id.String(), At: capture.PlaceOf(&origin), Cause: err})
	}
	s.Out.Write(func(w *record.Writer) {
		if !s.Out.IsSetAside(table.Name) {
			w.Truncate(table, &origin)
		}
	})
	return nil
}

func (s *stream) warnOfPartitions(c ddl.Change, origin record.Origin) {
	for _, id := range []tabledef.TableID{c.ID, c.Exchanged} {
		if id != (tabledef.TableID{}) && s.Config.Filter.Captures(id) {
			s.Report.Warn(report.PartitionChange, id.String(), fmt.Sprintf(
				"the %s PARTITION at %s removes or adds rows, and gives no record for them", c.Partitions, capture.PlaceOf(&origin)))
		}
	}
}
