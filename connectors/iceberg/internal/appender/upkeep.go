package appender

import (
	"context"
	"time"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/compact"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

const (
	// electionSnapshots is how many of a table's latest appends decide which task keeps it up.
	electionSnapshots = 32
	// upkeepRetry is the wait after an error.
	upkeepRetry = time.Minute
)

// upkeep compacts a table and expires its snapshots, if this task is the one of its writers to do so.
type upkeep struct {
	env    *compact.Env
	table  *iceberg.Table
	writer string
	// compactor is nil while another task is elected. electedFrom is the metadata that says so.
	compactor   *compact.Compactor
	electedFrom *iceberg.Metadata
	notBefore   time.Time
}

// elect chooses the recent writer with the least name. Two tasks that both compact would only waste work.
func elect(m *iceberg.Metadata) (elected string) {
	seen := 0
	for snapshot := range m.Ancestors(m.HeadID()) {
		if writer := snapshot.Summary.Get(writerSummary); writer != "" && seen < electionSnapshots {
			seen++
			if elected == "" || writer < elected {
				elected = writer
			}
		}
	}
	return elected
}

// tick only logs an error, since appending does not depend on it.
func (u *upkeep) tick(ctx context.Context) {
	if m := u.table.Metadata(); m != u.electedFrom {
		u.electedFrom = m
		switch elected := elect(m); {
		case elected == u.writer && u.compactor == nil:
			u.compactor = compact.ForAppends(u.env, u.table)
		case elected != u.writer && elected != "": // Expiry may have left only the snapshots of compactions.
			u.stop()
		}
	}
	if u.compactor == nil || time.Now().Before(u.notBefore) {
		return
	}
	err := u.compactor.Tick(ctx)
	if err != nil && ctx.Err() == nil {
		u.notBefore = time.Now().Add(upkeepRetry)
		u.env.Logger.Warn("The upkeep of a table has failed, and will be tried again", "table", u.table.Name().String(), "error", err)
	}
}

func (u *upkeep) stop() {
	if u.compactor != nil {
		u.compactor.Close()
		u.compactor = nil
	}
}
