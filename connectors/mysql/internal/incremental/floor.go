package incremental

import (
	"context"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/keyset"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mend"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
)

// A read of a whole table raises the table's floor to where it began. Each row that is live at its end
// has a record at or above that place: a chunk has delivered it, or it has changed since and the stream has.

// floor is where a read of a whole table began. It is part of the cursor, so it outlives the task.
type floor struct {
	Place gaps.Place `json:"place"`
	// Micros is the server's time in the place's order.
	Micros int64 `json:"micros"`
}

// lift keeps rows from ranking below the floor if the server's clock has been set back.
func (f floor) lift(order position.Order) position.Order {
	order.Ordinal = max(order.Ordinal, uint64(f.Micros))
	return order
}

// floorKeeper decides whether the read of one table raises its floor, and tells the journal. It does not query the server.
type floorKeeper struct {
	source  capture.Source
	kind    kind
	target  *target
	table   connect.TableName
	keyless bool
	// missesMoves is the result of [chunksMissMoves], if the table is read in chunks.
	missesMoves bool
}

// chunksMissMoves reports whether a row could move to a part that has been read, and give no record for that.
// skip.messages.without.change allows it if the chunks' key is not in the record's key, since the value may leave it out too.
func chunksMissMoves(skipsUnchanged bool, table *record.Table, key *keyset.Key) bool {
	source := table.Plan.Source()
	return skipsUnchanged && slices.ContainsFunc(key.Columns, func(name string) bool { return !slices.Contains(source.Key, source.Table.ColumnIndex(name)) })
}

func (k floorKeeper) raisesFloor() bool {
	cfg := k.source.Config
	return k.target.Condition == "" && override(cfg, k.kind, k.target) == "" && cfg.FloorObstacle() == "" && !k.missesMoves
}

// resume returns the cursor to go on from. A zero one means that the read must begin.
func (k floorKeeper) resume(stored cursor, key *keyset.Key) cursor {
	if !k.raisesFloor() {
		stored.Floor = floor{}
	}
	if !stored.AllEmitted && (!stored.fits(key) || k.isInVain(stored)) {
		return cursor{}
	}
	return stored
}

// isInVain reports whether a mend can no longer raise the floor. Any other read is still worth its rows.
func (k floorKeeper) isInVain(c cursor) bool {
	return k.kind == kindMend && !k.source.Gaps.IsReloadIntact(c.Floor.Place, k.table)
}

// begin returns the cursor of a new read. The stream must be stopped at a position, and have caught up with the server.
func (k floorKeeper) begin(ctx context.Context, epoch uint32, at position.Position, now time.Time) (c cursor, err error) {
	place := gaps.PlaceAt(position.OrderOfRead(epoch, at, now.UnixMicro()), at.File, at.Pos)
	read := capture.TableRead{Table: k.table, RaisesFloor: k.raisesFloor(), Keyless: k.keyless, FirstLoad: k.kind.isFirstLoad()}
	if read.RaisesFloor {
		c.Floor = floor{Place: place, Micros: now.UnixMicro()}
	}
	return c, fatal(k.source.BeginReads(ctx, place, read))
}

// finish raises the floor after the last row has been emitted. commit waits until Kafka has all rows, and
// reports whether the table is set aside then. The table must stay in the queue until finish has returned.
func (k floorKeeper) finish(ctx context.Context, c cursor, commit func() (isSetAside bool, err error)) (mend.Outcome, error) {
	if c.Floor == (floor{}) {
		return mend.Interrupted, nil
	}
	isSetAside, err := commit()
	switch {
	case err != nil, isSetAside:
		return mend.SkippedRecord, fatal(err)
	case !k.source.Gaps.IsReloadIntact(c.Floor.Place, k.table):
		return k.whyNoFloor(), nil
	}
	return mend.Reloaded, fatal(k.source.Gaps.FinishReload(ctx, c.Floor.Place, k.table))
}

func (k floorKeeper) whyNoFloor() mend.Outcome {
	if k.source.Gaps.LatestReload(k.table).SkippedRecord {
		return mend.SkippedRecord
	}
	return mend.Interrupted
}

// reportRepeatedChange leaves a table without a key stale, because its query may have seen a change that the stream delivers too.
func (k floorKeeper) reportRepeatedChange(ctx context.Context) error {
	return fatal(k.source.Gaps.Append(ctx, gaps.Record{
		Kind: gaps.Stale, Tables: []connect.TableName{k.table}, At: k.source.Gaps.LatestReload(k.table).Began, Recurs: true,
		Cause: "it has no key and changed just as its snapshot began, so that change may count twice",
	}))
}
