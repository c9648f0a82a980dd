package gaps

import (
	"context"

	"github.com/millrace-cdc/millrace/connect"
)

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
// and has had no record of the table skipped since.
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
