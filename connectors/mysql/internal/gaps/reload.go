package gaps

import (
	"context"

	"github.com/millrace-cdc/millrace/connect"
)

// Reload is the state of a table's latest reload.
type Reload struct {
	// Began is zero if the table has never been read.
	Began Place
	// Intact means that the reload may still raise the floor.
	Intact bool
	// SkippedRecord means that it may not, because a record of the table was skipped.
	SkippedRecord bool
}

// afterGap ends a reload's claim to a floor if the gap may have put rows where the reload has read already.
// A recurring gap does not, or a table with a busy cascade could never lose its dead rows.
func (r Reload) afterGap(gap *Record) Reload {
	switch {
	case !r.Intact:
	case gap.Kind == Skipped:
		r.Intact, r.SkippedRecord = false, true
	case gap.Kind == Stale && !gap.OnlyRemovesRows && !gap.Recurs:
		r.Intact = false
	}
	return r
}

// LatestReload returns what the journal knows of a table's latest reload.
func (j *Journal) LatestReload(table connect.TableName) Reload {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.fold.table(table).reload
}

// BeginReload records that whole, unfiltered reloads of some tables begin at a place, which replaces any earlier
// beginning. The stream must have read all that was delivered before, and nothing after the place. No row of
// the reload may rank below the place. A reload that outlives its task keeps the place, and does not begin again.
func (j *Journal) BeginReload(ctx context.Context, at Place, tables ...connect.TableName) error {
	return j.Append(ctx, Record{Kind: ReloadBegan, At: at, Tables: tables})
}

// FinishReload raises the floor of each table for which [Journal.IsReloadIntact]. Kafka must have acknowledged all their rows.
func (j *Journal) FinishReload(ctx context.Context, began Place, tables ...connect.TableName) error {
	return j.Append(ctx, Record{Kind: Reloaded, At: began, Tables: tables})
}

// IsReloadIntact reports whether a table's latest reload began at a place, is not finished,
// and has met no gap that keeps it from raising the floor.
func (j *Journal) IsReloadIntact(began Place, table connect.TableName) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.fold.table(table).isReloadingFrom(began)
}

// RefuseMend records why stale tables are not reloaded, and what to do instead. The refusal holds until
// a table is reloaded or has no gap left, or until a call with an empty reason.
func (j *Journal) RefuseMend(ctx context.Context, reason string, tables ...connect.TableName) error {
	return j.Append(ctx, Record{Kind: MendRefused, Cause: reason, Tables: tables})
}
