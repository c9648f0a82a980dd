package mysql

import (
	"context"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
)

// stopPatience bounds how long recording the stop may delay it.
const stopPatience = 2 * time.Second

// recordStop stores the committed offset where an edit of it cannot reach. Without that record,
// the next task takes an edited offset for one that was moved forward, which costs only a needless mend.
func (t *task) recordStop() {
	ctx, cancel := context.WithTimeout(context.Background(), stopPatience)
	defer cancel()
	offset, err := t.offsets.Offset(ctx, position.Partition(t.source.Config.Records.Prefix))
	if stop := stopAt(offset); err == nil && stop != nil {
		err = t.source.Gaps.Append(ctx, gaps.Record{Kind: gaps.Stopped, Stop: stop})
	}
	if err != nil {
		t.source.Report.Log.Info("cannot record in the schema history where the task has stopped", "cause", err.Error())
	}
}

// stopAt returns nil unless an offset is exactly as a task wrote it.
func stopAt(offset connect.SourceOffset) *gaps.Stop {
	stored, err := position.Parse(offset)
	if err != nil || !stored.Untouched() {
		return nil
	}
	return &gaps.Stop{ServerID: stored.ServerID, File: stored.File, Pos: stored.Pos, GTIDs: stored.GTIDs.String()}
}
