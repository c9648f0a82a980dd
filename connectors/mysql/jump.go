package mysql

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/resume"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/snapshot"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// bridgeHistory deals with an offset that someone may have moved past what the schema
// history covers. DDL in between would mislabel later rows.
func (t *task) bridgeHistory(ctx context.Context, finder *resume.Finder) error {
	latest, continues, err := t.Schema.LatestRecord()
	if err != nil || continues {
		return err
	}
	present, err := snapshot.PresentDefinitions(ctx, t.Task)
	if server.IsDenied(err) { // The binlog alone needs no SELECT.
		t.Report.Log.Warn("cannot compare the schema history with the server's tables", "cause", err.Error())
		present, err = tabledef.New("", 0), nil
	}
	if err != nil || !t.Schema.DriftFrom(present).Any {
		return err
	}
	from, whole, err := finder.Since(ctx, latest)
	if err != nil {
		return err
	}
	if from != nil {
		if whole {
			latest.GTIDs = from.GTIDs
		}
		// As after any restart there, the history then knows a statement that comes again.
		if _, err := t.Schema.Recover(ctx, latest); err != nil {
			return err
		}
		if err := stream.ReadSkippedDDL(ctx, t.Task, *from, t.from.Position); err != nil {
			return err
		}
		if _, err := t.Schema.Recover(ctx, t.from.Position); err != nil || whole {
			return err
		}
	}
	return t.refuseLostDDL(ctx, present)
}

// refuseLostDDL wants DDL after the offset to explain each table whose columns have changed.
func (t *task) refuseLostDDL(ctx context.Context, present *tabledef.Catalog) error {
	renamed := t.Schema.DriftFrom(present).Renamed
	if len(renamed) == 0 {
		return nil
	}
	altered, err := t.Schema.Altered(ctx, present, t.from.Request())
	if err != nil {
		return err
	}
	unexplained := slices.DeleteFunc(renamed, func(id tabledef.TableID) bool { return slices.Contains(altered, id) })
	t.rebuildsHistory = len(unexplained) > 0
	if !t.rebuildsHistory || t.Config.Snapshot.Mode == config.Recovery {
		return nil
	}
	return fmt.Errorf("the columns of %v were changed before the offset %s, by DDL that is neither in the schema history "+
		"nor still in the binlog. %s", unexplained, t.from.Position, t.historyRemedy())
}
