package mysql

import (
	"context"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/resume"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/snapshot"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// recoverSkippedDDL handles an offset that someone may have moved past the end of the schema history.
// DDL in between would put later values under the wrong column names, so it is read from the binlog
// and stored. The result lists the tables that were changed by DDL which the binlog has lost.
func recoverSkippedDDL(ctx context.Context, source capture.Source, schema *capture.Schema, finder *resume.Finder, start resume.Start) ([]tabledef.TableID, error) {
	latest, historyIsComplete, err := schema.LatestRecord()
	if err != nil || historyIsComplete {
		return nil, err
	}
	current, err := snapshot.CurrentDefinitions(ctx, source)
	if server.IsDenied(err) { // An account that only streams needs no SELECT grant.
		source.Report.Log.Warn("cannot compare the schema history with the server's tables", "cause", err.Error())
		current, err = tabledef.New("", 0), nil
	}
	if err != nil || !schema.DriftFrom(current).Any {
		return nil, err
	}
	from, binlogIsComplete, err := finder.Since(ctx, latest)
	if err != nil {
		return nil, err
	}
	if from == nil {
		return changedByLostDDL(ctx, source, schema, current, start)
	}
	if binlogIsComplete {
		latest.GTIDs = from.GTIDs
	}
	// Recovering at the latest record lets the history recognize that statement if the server sends it again.
	if _, err := schema.Recover(ctx, latest); err != nil {
		return nil, err
	}
	if err := stream.StoreSkippedDDL(ctx, source, schema, *from, start.Position); err != nil {
		return nil, err
	}
	if _, err := schema.Recover(ctx, start.Position); err != nil {
		return nil, err
	}
	if binlogIsComplete {
		return nil, nil
	}
	return changedByLostDDL(ctx, source, schema, current, start)
}

// changedByLostDDL returns the tables whose tracked columns differ from the server's, though no DDL after start changes them.
func changedByLostDDL(ctx context.Context, source capture.Source, schema *capture.Schema, current *tabledef.Catalog, start resume.Start) ([]tabledef.TableID, error) {
	differing := schema.DriftFrom(current).ColumnsDiffer
	if len(differing) == 0 {
		return nil, nil
	}
	altered, err := source.AlteredSince(ctx, current, start.Request())
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(differing, func(id tabledef.TableID) bool { return slices.Contains(altered, id) }), nil
}
