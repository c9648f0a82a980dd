package mend

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// bySettings begins a refusal that ends when the settings change. Any other ends only with a reload.
const bySettings = "The source's settings rule out a mend: "

// maxUnchunkedRows bounds the time for which a mend may keep the stream waiting.
const maxUnchunkedRows = 1_000_000

// Obstacle says why the settings rule out a mend of a table and what to do instead, or returns "".
// definition is nil if it is not known.
func Obstacle(cfg *config.Config, id tabledef.TableID, definition *tabledef.Table, gaps connect.TableGaps) string {
	const orSnapshot = ", or request an incremental snapshot of the table"
	isOutbox := definition != nil && slices.ContainsFunc(cfg.OutboxColumns, func(name string) bool { return definition.ColumnIndex(name) >= 0 })
	neverLoaded := gaps.Reloaded.Order == "" && gaps.Emptied.Order == ""
	switch mode := cfg.Snapshot.Mode; {
	case cfg.FloorObstacle() != "":
		return bySettings + cfg.FloorObstacle()
	case isOutbox:
		return bySettings + "the table is an outbox, whose events would all be sent again. If its consumers can bear that, load it with millrace reload"
	case cfg.Snapshot.Queries[id.String()] != "":
		return bySettings + "snapshot.select.statement.overrides limits its snapshot. Take the table out of that setting" + orSnapshot
	case !cfg.Filter.Snapshots(id):
		return bySettings + "snapshots leave it out. Add it to snapshot.include.collection.list" + orSnapshot
	case mode == config.NoData, mode == config.Never, mode == config.Recovery:
		return bySettings + "snapshot.mode loads no rows. Set snapshot.mode=initial" + orSnapshot
	case !cfg.Snapshot.NewTables && neverLoaded:
		return bySettings + "its existing rows may have been left out on purpose. Set millrace.snapshot.new.tables=true" + orSnapshot
	}
	return ""
}

// UnchunkedRefusal returns why a table that must be read in one query is not mended, or "" if it is small enough.
func UnchunkedRefusal(rows int64) string {
	if rows <= maxUnchunkedRows {
		return ""
	}
	return fmt.Sprintf("The table has about %d rows and cannot be read in chunks, so a mend would hold up the changes of all tables. "+
		"Request a blocking snapshot of it when that suits you", rows)
}

// standingRefusal returns the refusal that a table should have, apart from a new one for its own gaps.
func standingRefusal(t Table) string {
	switch recorded := t.Gaps.MendRefused; {
	case recorded != "" && !strings.HasPrefix(recorded, bySettings):
		return recorded
	case t.Gaps.MendRequested:
		return t.Obstacle
	}
	return ""
}

func ownGapRefusal(t Table) string {
	return fmt.Sprintf("Two mends in a row have each caused a gap of their own. Remove its cause, and then load the table with millrace reload. The last gap: %.600s",
		t.Gaps.Stale[len(t.Gaps.Stale)-1].Cause)
}
