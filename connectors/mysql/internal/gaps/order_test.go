package gaps

import (
	"errors"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
)

// TestOwnRecordsEndUpInTheLogsOrder has the task record a TRUNCATE before it has read what a sink wrote earlier.
func TestOwnRecordsEndUpInTheLogsOrder(t *testing.T) {
	ctx, tables := t.Context(), []connect.TableName{{Database: "shop", Table: "items"}}
	log, err := connecttest.NewEnv().Logs.OpenLog(ctx, connect.LogConfig{Topic: "history"})
	task, sink := NewJournal(log, "east"), NewJournal(log, "east")
	err = errors.Join(err,
		task.Append(ctx, Record{Kind: Stale, Tables: tables, At: Place{Order: "1"}}),
		sink.RequestMend(ctx, tables),
		sink.ReportLoss(ctx, connect.Loss{Sink: "lake", ID: "1", Tables: tables}),
		task.Append(ctx, Record{Kind: Emptied, Tables: tables, At: Place{Order: "2"}}),
		task.Read(ctx))
	if state := task.Known().Of(tables[0]); err != nil || !state.MendRequested {
		t.Errorf("the task has lost the request: %+v, %v", state, err)
	}
}
