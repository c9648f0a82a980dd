package mysql

import (
	"context"
	"errors"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/incremental"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/resume"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/snapshot"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/backoff"
)

// task carries out the plan that start-up chose. It hands schema and out first to the snapshot and then to the stream.
type task struct {
	// These do not change after start-up.
	source     capture.Source
	offsets    connect.OffsetReader
	historyLog connect.Log
	plan       plan
	epoch      capture.Epoch
	// gaps records what the way in which the task starts may have lost.
	gaps *startGaps
	// watchesCoverage means that the server could come to keep captured changes out of its binlog.
	watchesCoverage bool

	schema *capture.Schema
	out    *capture.Output
	loader *incremental.Loader
}

// setAsideTask is a task that also sets aside a table whose records the worker cannot deliver.
type setAsideTask struct {
	*task
	setAside func(r *connect.Record, cause error) error
}

func (t setAsideTask) HandleRecordFault(_ context.Context, r *connect.Record, cause error) error {
	return t.setAside(r, cause)
}

func (t *task) Run(ctx context.Context, out connect.SourceOutput) error {
	t.out.SendTo(out)
	defer t.source.Report.End()
	stopEstimates := startEstimates(ctx, t.source)
	defer stopEstimates()
	err := t.run(ctx)
	if ctx.Err() != nil {
		return nil // Stopping closes the connections, and their errors are no failure.
	}
	return err
}

// Report implements [connect.Reporter].
func (t *task) Report() connect.Report { return t.source.Report.Report() }

// ReportTables implements [connect.Reporter].
func (t *task) ReportTables() []connect.TableReport { return t.source.Report.ReportTables() }

// RecordSkipped implements [connect.SkipObserver].
func (t *task) RecordSkipped(_ context.Context, r *connect.Record) error {
	return t.out.RecordSkipped(r)
}

func (t *task) Close() error {
	t.recordStop()
	return errors.Join(t.loader.Close(), t.historyLog.Close())
}

func (t *task) run(ctx context.Context) (err error) {
	start := t.plan.start
	switch t.plan.first {
	case takeSnapshot, repeatSnapshot:
		start, err = t.snapshot(ctx)
		if err != nil {
			t.source.Report.SnapshotAborted.Set(1)
		}
	case rebuildHistory:
		err = snapshot.RebuildHistory(ctx, t.snapshotParams(), start.Position)
		if err == nil {
			err = t.gaps.recordAtOffset(ctx)
		}
	case noFirstStep:
		err = t.gaps.recordAtOffset(ctx)
	}
	if err != nil || !t.source.Config.Streams() {
		return err
	}
	return t.stream(ctx, start)
}

// snapshot takes the initial snapshot, and returns where the stream takes over.
func (t *task) snapshot(ctx context.Context) (next resume.Start, err error) {
	cfg := t.source.Config
	if err := backoff.Sleep(ctx, cfg.Snapshot.Delay); err != nil {
		return next, err
	}
	s, err := snapshot.Begin(ctx, t.snapshotParams())
	if err != nil {
		return next, err
	}
	defer s.Close()
	next = s.StreamStart()
	if t.plan.first == repeatSnapshot {
		err = t.catchUp(ctx, next)
	} else {
		err = t.gaps.recordAtSnapshot(ctx, next.Position, s.Captured())
	}
	if err != nil {
		return next, err
	}
	var readInChunks []tabledef.TableID
	if cfg.Snapshot.Resumable {
		readInChunks = s.Tables()
	}
	if err := t.loader.StartOver(ctx, readInChunks); err != nil {
		return next, err
	}
	if err := s.Emit(ctx); err != nil {
		return next, err
	}
	return next, backoff.Sleep(ctx, cfg.Stream.Delay)
}

// catchUp emits the changes since an unfinished snapshot, up to where the next attempt begins.
func (t *task) catchUp(ctx context.Context, until resume.Start) error {
	if err := t.gaps.recordAtOffset(ctx); err != nil {
		return err
	}
	return stream.CatchUp(ctx, t.streamParams(t.plan.start), until.Position)
}

func (t *task) stream(ctx context.Context, from resume.Start) error {
	if err := t.loader.Prepare(ctx); err != nil {
		return err
	}
	loadChunks := func(ctx context.Context, lock *stream.Lock) error { return t.loader.Run(ctx, lock, t.epoch.Number) }
	group, ctx := connect.NewGroup(ctx)
	if t.watchesCoverage {
		group.Go(func() error { return t.source.WatchCoverage(ctx) })
	}
	group.Go(func() error { return stream.Follow(ctx, t.streamParams(from), t.loader.Observer(), loadChunks) })
	return group.Wait()
}

func (t *task) snapshotParams() snapshot.Params {
	return snapshot.Params{Source: t.source, Schema: t.schema, Out: t.out, Epoch: t.epoch.Number}
}

func (t *task) streamParams(from resume.Start) stream.Params {
	return stream.Params{Source: t.source, Schema: t.schema, Out: t.out, From: from, Epoch: t.epoch.Number, Watermark: t.plan.watermark, UndecidedXA: t.plan.undecidedXA}
}
