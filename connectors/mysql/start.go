package mysql

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/incremental"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/resume"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

func startTask(ctx context.Context, env *connect.SourceEnv, cfg *config.Config) (*task, error) {
	opts, err := cfg.Connection.Options()
	if err != nil {
		return nil, err
	}
	srv, conn, err := server.Open(ctx, opts)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if err := srv.CheckSettings(); err != nil {
		return nil, err
	}
	offset, err := env.Offsets.Offset(ctx, position.Partition(cfg.Records.Prefix))
	if err != nil {
		return nil, err
	}
	shared, err := capture.Open(ctx, env.TaskEnv, cfg, srv, offset)
	if err != nil {
		return nil, err
	}
	t := &task{Task: shared}
	t.loader, err = incremental.Open(ctx, shared, offset)
	if err != nil {
		return nil, errors.Join(err, shared.Close())
	}
	if err = t.plan(ctx, conn, offset); err == nil {
		err = t.SettleEpoch(ctx, conn, t.from == nil || offset == nil, t.untouched)
	}
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// plan decides between a snapshot and the binlog, and finds the place in it.
func (t *task) plan(ctx context.Context, conn *server.Conn, offset connect.SourceOffset) error {
	finder, err := resume.NewFinder(t.Server, conn, t.Config, t.Report.Log)
	if err == nil && t.Config.Streams() {
		err = errors.Join(binlog.CheckAccess(ctx, t.Server), t.CheckCoverage(conn))
	}
	if err != nil {
		return err
	}
	switch mode := t.Config.Snapshot.Mode; {
	case offset != nil && (mode != config.Always || incremental.IsUnfinished(offset)):
		return t.planFrom(ctx, finder, offset)
	case mode == config.Recovery:
		return errors.New("snapshot.mode=recovery needs a stored offset, and there is none; use snapshot.mode=initial or no_data")
	case mode == config.Never:
		start, err := finder.Oldest(ctx)
		t.from = &start
		return err
	}
	t.takesSnapshot = true
	return nil
}

func (t *task) planFrom(ctx context.Context, finder *resume.Finder, offset connect.SourceOffset) error {
	stored, err := position.Parse(offset)
	if err != nil {
		return fmt.Errorf("the stored offset cannot be used: %w; stop the connector and correct it", err)
	}
	mode := t.Config.Snapshot.Mode
	t.takesSnapshot = stored.InSnapshot && mode != config.Never
	if !t.Config.Streams() {
		return nil
	}
	start, err := finder.Find(ctx, stored)
	switch gone := errors.Is(err, resume.ErrUnavailable); {
	case gone && (t.takesSnapshot || t.Config.Snapshot.Renews):
		t.Report.Warn(report.BinlogGap, "", "taking a new snapshot; rows deleted since the offset get no delete record", "cause", err.Error())
		t.takesSnapshot = true
		return nil
	case gone:
		return fmt.Errorf("%w. To snapshot again, set snapshot.mode=when_needed, or stop the connector, "+
			"DELETE /connectors/%s/offsets and resume it", err, t.Env.Connector)
	case err != nil:
		return err
	}
	t.from, t.untouched = &start, stored.Untouched()
	if t.untouched {
		t.Watermark, _ = offset[debezium.OffsetWatermark].(int64)
	}
	if start.Event > 0 {
		t.Out.ResumeTransaction(offset)
	}
	if err := t.recoverDefinitions(ctx, finder, !stored.Untouched()); err != nil {
		return err
	}
	t.Schema.ReviewAll()
	return nil
}

func (t *task) recoverDefinitions(ctx context.Context, finder *resume.Finder, mayBeEdited bool) error {
	found, err := t.Schema.Recover(ctx, t.from.Position)
	usable := found.Applied > 0 && !found.Truncated
	switch mode, topic := t.Config.Snapshot.Mode, t.Config.History.Topic; {
	case err != nil:
		return err
	case mayBeEdited && !t.takesSnapshot && usable:
		return t.bridgeHistory(ctx, finder)
	case usable, mode == config.Never && !found.Truncated:
	case t.takesSnapshot:
		t.Report.Warn(report.BinlogGap, "", "the schema history lacks the unfinished snapshot; rows deleted since then get no delete record")
		t.from = nil
	case mode == config.Recovery, t.Config.Snapshot.Recovers && (found.Records == 0 || found.Truncated):
		t.rebuildsHistory = true
	case found.Truncated:
		return fmt.Errorf("the schema history topic %s has lost its first records, so the definitions at the offset %s are incomplete; "+
			"give the topic retention.ms=-1 and retention.bytes=-1. %s", topic, t.from.Position, t.historyRemedy())
	case found.Records == 0:
		return fmt.Errorf("the schema history topic %s holds no definitions for the offset %s; "+
			"it must never be deleted, compacted or expired. %s", topic, t.from.Position, t.historyRemedy())
	default:
		return fmt.Errorf("the schema history topic %s begins after the offset %s, so the tables' definitions there are unknown; "+
			"move the offset to the first snapshot or later. %s", topic, t.from.Position, t.historyRemedy())
	}
	return nil
}

func (t *task) historyRemedy() string {
	return "If no captured table has changed since that offset, set snapshot.mode=recovery to use today's definitions. " +
		"Otherwise stop the connector, DELETE /connectors/" + t.Env.Connector + "/offsets and resume it to snapshot again"
}
