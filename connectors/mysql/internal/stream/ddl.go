package stream

import (
	"context"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/resume"
)

// ddlRecorder applies DDL from the binlog to the schema, and stores it in the schema history.
type ddlRecorder struct {
	config   *config.Config
	schema   *capture.Schema
	progress *progress
	observer Observer
}

// record returns the statement's changes, or none if an earlier run has published them.
func (r *ddlRecorder) record(ctx context.Context, e *binlog.Event, tx *binlog.Transaction, sql string, session ddl.Context) ([]ddl.Change, error) {
	at := r.historyPosition(e, tx)
	after := binlog.Request{File: tx.File, Pos: e.End}
	session, err := r.schema.ResolveEscapes(ctx, sql, session)
	if err != nil {
		return nil, err
	}
	if err := r.schema.ResolveDatabaseCharset(ctx, sql, session, r.progress.boundary, after); err != nil {
		return nil, err
	}
	changes, err := r.schema.Apply(sql, session, at, placeOf(e, tx))
	r.observer.SchemaChanged(changes)
	if err != nil || r.progress.wasEmitted(tx) {
		return nil, err
	}
	fetched, err := r.schema.FetchUndefined(ctx, changes, at, placeOf(e, tx), after)
	if err != nil {
		return nil, err
	}
	return changes, r.schema.Store(ctx, at, slices.Concat(changes, fetched))
}

// historyPosition returns the position that Debezium gives a statement in the schema history.
func (r *ddlRecorder) historyPosition(e *binlog.Event, tx *binlog.Transaction) connect.SourceOffset {
	p := r.progress.boundary
	p.Pos = e.End
	if tx.Begun {
		p.Pos, p.Event = tx.Begin, tx.Events-1
	}
	at := p.Offset()
	r.progress.addEventTime(at)
	if tx.Begun && r.config.Records.Transactions {
		at[record.KeyTransactionID] = transactionID(tx)
	}
	return at
}

// StoreSkippedDDL adds the DDL between two positions to the schema history. It writes no
// record and moves no offset.
func StoreSkippedDDL(ctx context.Context, source capture.Source, schema *capture.Schema, from resume.Start, until position.Position) error {
	source.Report.Log.Info("reading the DDL that the offset may have passed over", "position", from.String(), "until", until.String())
	progress := newProgress(from, source.Server.GTIDs)
	recorder := ddlRecorder{config: source.Config, schema: schema, progress: progress, observer: noObserver{}}
	storeIfDDL := func(e *binlog.Event, tx *binlog.Transaction) error {
		progress.enterTransaction(tx)
		progress.recordEventTime(e, tx)
		sql, session, err := source.Statement(e, tx)
		if err == nil && ddl.Classify(sql, session).Class == ddl.Schema {
			_, err = recorder.record(ctx, e, tx, sql, session)
		}
		return err
	}
	return binlog.ScanToEnd(ctx, source.Server, from.Request(), func(e *binlog.Event, step binlog.Step, tx *binlog.Transaction) (more bool, err error) {
		switch {
		case step == binlog.Between:
			return true, nil
		case isAfter(tx, until):
			return false, nil
		case e.IsGTID():
			err = progress.trackGTIDs(tx, gtidsBefore(ctx, source.Server))
		case e.Type == binlog.TypeQuery && step != binlog.Begins:
			err = storeIfDDL(e, tx)
		}
		if err != nil {
			return false, err
		}
		if step == binlog.Ends {
			progress.leaveTransaction(e, tx)
		}
		return true, nil
	})
}
