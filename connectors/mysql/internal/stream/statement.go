package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/remedy"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

var errStatementFormat = remedy.NewSnapshot(errors.New("it was changed by a statement that the binlog holds without its rows. " +
	"Make every session use binlog_format=ROW, and take a new snapshot"))

var errUnknownWrites = remedy.NewSnapshot(errors.New("the binlog holds a statement without its rows, such as the call of a stored function, and it may " +
	"have changed a captured table. Make every session use binlog_format=ROW, and take a new snapshot"))

var errVersionedByTransaction = remedy.NewSnapshot(errors.New("it is versioned by transaction id, and MariaDB logs no rows for such a table. " +
	"Version it by TIMESTAMP(6) columns and take a new snapshot, or put it in table.exclude.list"))

const (
	// changesPerBatch bounds the memory for a statement with very many tables, and the list of them in each record.
	changesPerBatch = 100
	// changeSize is the estimated size of a schema-change record.
	changeSize = 10 << 10
)

// statementHandler writes the records and warnings for statements that the binlog holds as text.
type statementHandler struct {
	config      *config.Config
	report      *report.Reporter
	schema      *capture.Schema
	out         *capture.Output
	ddl         *ddlRecorder
	rows        *rowHandler
	gaps        *gapRecorder
	progress    *progress
	transaction *transaction
}

// handleDML reports a fault for each captured table that a statement changes without rows events.
func (h *statementHandler) handleDML(ctx context.Context, e *binlog.Event, tx *binlog.Transaction, query ddl.Query) error {
	switch {
	case tx.Begun && h.transaction.excluded, h.progress.wasEmitted(tx):
		return nil
	case len(query.Tables) == 0:
		return h.out.Fault(capture.Fault{At: placeOf(e, tx), Cause: errUnknownWrites})
	case query.EmptiesTable && h.schema.Traits(query.Tables[0]).InMemory:
		return h.emptyMemoryTable(ctx, e, tx, query.Tables[0])
	}
	for _, id := range query.Tables {
		if err := h.gaps.cascade(ctx, e, tx, true, h.schema.CascadesOf(id, nil).All()...); err != nil {
			return err
		}
		if !h.config.Filter.Captures(id) {
			continue
		}
		cause := errStatementFormat
		if h.schema.IsVersionedByTransaction(id) {
			cause = errVersionedByTransaction
		}
		if err := h.out.Fault(capture.Fault{Table: id.String(), At: placeOf(e, tx), Cause: cause}); err != nil {
			return err
		}
	}
	return nil
}

// emptyMemoryTable treats the DELETE that MySQL 5.7 logs for a MEMORY table after a restart
// as the TRUNCATE that later versions log.
func (h *statementHandler) emptyMemoryTable(ctx context.Context, e *binlog.Event, tx *binlog.Transaction, id tabledef.TableID) error {
	if !h.config.Filter.Captures(id) {
		return nil
	}
	if err := h.gaps.statement(ctx, e, tx, []ddl.Change{{Kind: ddl.TruncateTable, ID: id}}); err != nil {
		return err
	}
	origin := originOf(e, tx)
	origin.Order = h.transaction.order(tx)
	return h.truncate(id, origin)
}

func (h *statementHandler) handleDDL(ctx context.Context, e *binlog.Event, tx *binlog.Transaction, sql string, session ddl.Context) error {
	changes, err := h.ddl.record(ctx, e, tx, sql, session)
	if err != nil {
		return err
	}
	if err := h.gaps.statement(ctx, e, tx, changes); err != nil {
		return err
	}
	// Debezium dates a statement in whole milliseconds, and gives it the row number of the change before it.
	origin := originOf(e, tx)
	origin.Micros -= origin.Micros % 1000
	origin.Row = h.rows.latest.LastRow()
	origin.Order = h.transaction.order(tx)
	for part := range slices.Chunk(changes, changesPerBatch) {
		h.schema.Publish(origin, part)
		if len(changes) > changesPerBatch {
			if err := h.out.Flush(ctx, len(part)*changeSize, nil); err != nil {
				return err
			}
		}
	}
	for _, c := range changes {
		if c.Kind == ddl.TruncateTable && h.config.Filter.Captures(c.ID) && !h.rows.skipUntilDefined(c.ID) {
			err = errors.Join(err, h.truncate(c.ID, origin))
		}
		if c.Partitions != "" {
			h.warnOfPartitions(c, origin)
		}
	}
	return err
}

func (h *statementHandler) truncate(id tabledef.TableID, origin record.Origin) error {
	if h.config.Records.Skips('t') {
		h.report.Warn(report.SkippedTruncate, id.String(), fmt.Sprintf("the TRUNCATE at %s gives no record; "+
			"set skipped.operations=none to get one", capture.PlaceOf(&origin)))
		return nil
	}
	table, err := h.schema.Table(id)
	if err != nil {
		return h.out.Fault(capture.Fault{Table: id.String(), At: capture.PlaceOf(&origin), Cause: err})
	}
	h.out.Truncate(table, origin)
	return nil
}

func (h *statementHandler) warnOfPartitions(c ddl.Change, origin record.Origin) {
	for _, id := range []tabledef.TableID{c.ID, c.Exchanged} {
		if id != (tabledef.TableID{}) && h.config.Filter.Captures(id) {
			h.report.Warn(report.PartitionChange, id.String(), fmt.Sprintf(
				"the %s PARTITION at %s removes or adds rows, and gives no record for them", c.Partitions, capture.PlaceOf(&origin)))
		}
	}
}
