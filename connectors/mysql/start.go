package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/incremental"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/resume"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// startTask connects, gathers the facts, decides on a plan, and returns the task that will carry it out.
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
	srv.Waiting = env.Waiting
	t, err := openTask(ctx, capture.NewSource(env, cfg, srv), offset)
	if err != nil {
		return nil, err
	}
	t.offsets = env.Offsets
	if err := t.prepare(ctx, conn, offset); err != nil {
		_ = t.source.Gaps.Read(ctx) // Otherwise each failed start might record the same stop again.
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// openTask returns a task that has its parts, and no plan yet.
func openTask(ctx context.Context, source capture.Source, offset connect.SourceOffset) (*task, error) {
	historyLog, err := source.OpenHistoryLog(ctx)
	if err != nil {
		return nil, err
	}
	source.Gaps = gaps.NewJournal(historyLog, source.Config.Records.Prefix)
	source.Epochs = capture.NewEpochLog(historyLog, source.Config.Records.Prefix)
	out, err := capture.NewOutput(ctx, source, offset)
	if err != nil {
		return nil, errors.Join(err, historyLog.Close())
	}
	schema := capture.NewSchema(source, historyLog, out)
	loader, err := incremental.Open(ctx, incremental.Params{
		Source: source, Schema: schema, Out: out, Attachments: capture.NewAttachments(historyLog, source.Config.Records.Prefix),
	}, offset)
	if err != nil {
		return nil, errors.Join(err, historyLog.Close())
	}
	return &task{source: source, historyLog: historyLog, schema: schema, out: out, loader: loader}, nil
}

// prepare chooses the plan, and carries out the part of it that emits nothing.
func (t *task) prepare(ctx context.Context, conn *server.Conn, offset connect.SourceOffset) error {
	source := t.source
	finder, err := resume.NewFinder(source.Server, conn, source.Config, source.Report.Log)
	if err != nil {
		return err
	}
	if source.Config.Streams() {
		accessErr := binlog.CheckAccess(ctx, source.Server)
		t.watchesCoverage, err = source.CheckCoverage(conn)
		if err := errors.Join(accessErr, err); err != nil {
			return err
		}
	}
	facts, err := gatherFacts(ctx, source, t.schema, finder, offset)
	if err != nil {
		return err
	}
	if err := source.Gaps.Read(ctx); err != nil {
		return err
	}
	t.plan, err = decide(facts)
	if err != nil {
		return err
	}
	if gap := t.plan.gap; gap.message != "" {
		source.Report.Warn(report.BinlogGap, "", gap.message, gap.details...)
	}
	if t.plan.resumesTransaction {
		t.out.ResumeTransaction(offset)
	}
	t.schema.RegisterTables()
	_, stop := source.Gaps.LastRun()
	stop = cmp.Or(stopAt(offset), stop)
	t.epoch, err = source.ChooseEpoch(ctx, conn, t.plan.continuity, stop)
	t.gaps = &startGaps{
		source: source, schema: t.schema, out: t.out, historyLog: t.historyLog,
		plan: t.plan, epoch: t.epoch, offset: offset, stored: facts.stored, stop: stop,
	}
	return err
}

// gatherFacts does the I/O that [decide] depends on. If the binlog holds the offset, it leaves
// schema with the definitions there, and adds any DDL that the offset has skipped to the history.
func gatherFacts(ctx context.Context, source capture.Source, schema *capture.Schema, finder *resume.Finder, offset connect.SourceOffset) (f startFacts, err error) {
	f = startFacts{
		connector: source.Env.Connector, snapshot: source.Config.Snapshot, historyTopic: source.Config.History.Topic,
		hasOffset: offset != nil, inResumableSnapshot: incremental.IsUnfinished(offset),
	}
	if f.readsFromOldest() {
		f.start, err = finder.Oldest(ctx)
		return f, err
	}
	if f.usesOffset() {
		f.watermark, _ = offset[debezium.OffsetWatermark].(int64)
		f.undecidedXA, _ = offset[position.KeyXA].(string)
		f.stored, err = position.Parse(offset)
		if err != nil {
			return f, fmt.Errorf("the stored offset cannot be used: %w; stop the connector and correct it", err)
		}
	}
	if f.seeksOffset() {
		f.start, err = finder.Find(ctx, f.stored)
		if errors.Is(err, resume.ErrUnavailable) {
			f.unavailable = err
		} else if err != nil {
			return f, err
		}
	}
	if f.foundOffset() {
		f.history, err = schema.Recover(ctx, f.start.Position)
		if err != nil {
			return f, err
		}
	}
	if f.mayHaveSkippedDDL() {
		f.changedByLostDDL, err = recoverSkippedDDL(ctx, source, schema, finder, f.start)
		return f, err
	}
	return f, nil
}
