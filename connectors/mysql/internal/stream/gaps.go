package stream

import (
	"context"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// gapRecorder records the gaps that events leave. Each method returns once Kafka has them, and so before an offset passes the event.
type gapRecorder struct {
	source      capture.Source
	schema      *capture.Schema
	transaction *transaction
}

func (r *gapRecorder) placeOf(e *binlog.Event, tx *binlog.Transaction) gaps.Place {
	// A snapshot's rows may have the position at which the transaction starts, and must lie below the place.
	return gaps.PlaceAt(r.transaction.orderOfGap(tx), e.File, max(e.Start, tx.Start+1))
}

func (r *gapRecorder) statement(ctx context.Context, e *binlog.Event, tx *binlog.Transaction, changes []ddl.Change) error {
	records := r.source.GapRecords(r.schema.GapsOf(changes), r.placeOf(e, tx))
	for i := range records {
		if records[i].Kind == gaps.Stale {
			records[i].Cause += " at " + placeOf(e, tx).String()
		}
	}
	if err := r.source.Config.Filter.Err(); err != nil {
		return err
	}
	return r.source.Gaps.Append(ctx, records...)
}

// cascade records that the server may have changed some tables. mayUpdate is false if their parent has only lost rows.
func (r *gapRecorder) cascade(ctx context.Context, e *binlog.Event, tx *binlog.Transaction, mayUpdate bool, children ...tabledef.TableID) error {
	if len(children) == 0 {
		return nil
	}
	record := gaps.Record{Kind: gaps.Stale, At: r.placeOf(e, tx), Recurs: true}
	record.Cause = "a foreign key may have cascaded a change of its parent at " + placeOf(e, tx).String()
	for _, id := range children {
		name := r.source.GapName(id)
		record.Tables = append(record.Tables, name)
		// A row whose key changes may move to where a reload has read already. A gap that does not recur keeps that reload from its floor.
		if mayUpdate && hasCascadingKey(r.schema.Definition(id)) && r.source.Gaps.LatestReload(name).Intact {
			record.Recurs = false
		}
	}
	return r.source.Gaps.Append(ctx, record)
}

// hasCascadingKey reports whether an update of a parent can change the key of a table, which may be nil.
func hasCascadingKey(t *tabledef.Table) bool {
	if t == nil {
		return false
	}
	isInKey := func(name string) bool {
		return slices.ContainsFunc(t.Key, func(key string) bool { return strings.EqualFold(key, name) })
	}
	return slices.ContainsFunc(t.Cascades, func(key tabledef.ForeignKey) bool {
		return key.OnUpdate != "" && slices.ContainsFunc(key.Columns, isInKey)
	})
}

// preparedBeforeReload is for the rows of an XA transaction that lack source.order. They have the position at which
// they were prepared, so the floor of a reload that began before the commit would hide them.
func (r *gapRecorder) preparedBeforeReload(ctx context.Context, e *binlog.Event, tx *binlog.Transaction, table connect.TableName) error {
	began, prepared := r.source.Gaps.LatestReload(table).Began, position.Position{File: e.File, Pos: e.Start}
	if !prepared.Precedes(began.File, began.Pos) {
		return nil
	}
	return r.source.Gaps.Append(ctx, gaps.Record{
		Kind: gaps.Stale, Tables: []connect.TableName{table}, At: r.placeOf(e, tx),
		Cause: "an XA transaction was prepared before a snapshot began and committed afterwards; millrace.source.order=true makes that harmless",
	})
}

func (r *gapRecorder) incident(ctx context.Context, e *binlog.Event, tx *binlog.Transaction) error {
	cause := "the server says that its binlog may lack changes at " + placeOf(e, tx).String()
	return r.source.Gaps.Append(ctx, gaps.Record{Kind: gaps.Stale, All: true, At: r.placeOf(e, tx), Cause: cause})
}
