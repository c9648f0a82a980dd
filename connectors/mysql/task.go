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

// task carries out what start-up decided.
type task struct {
	*capture.Task
	loader *incremental.Loader
	// from is where the binlog is to be read, or nil if a snapshot will tell. With
	// takesSnapshot, it is where an unfinished one began.
	from *resume.Start
	// rebuildsHistory stores today's definitions as those at from.
	takesSnapshot, rebuildsHistory bool
	// untouched means that from is an offset as Millrace wrote it.
	untouched bool
}

// tolerantTask also sets aside a table whose records the worker cannot deliver.
type tolerantTask struct{ *task }

func (t tolerantTask) HandleRecordFault(_ context.Context, r *connect.Record, cause error) error {
	return t.Out.RecordFault(r, cause)
}

func (t *task) Run(ctx context.Context, out connect.SourceOutput) error {
	t.Out.Attach(out)
	if err := t.run(ctx); ctx.Err() == nil {
		return err
	}
	return nil // Stopping closes the connections, which is no fault.
}

func (t *task) run(ctx context.Context) error {
	var err error
	switch {
	case t.takesSnapshot:
		if err = t.snapshot(ctx); err != nil {
			t.Report.SnapshotAborted.Set(1)
		}
	case t.rebuildsHistory:
		err = snapshot.RebuildHistory(ctx, t.Task, t.from.Position)
	}
	if err != nil || !t.Config.Streams() {
		return err
	}
	if err := t.loader.Prepare(ctx); err != nil {
		return err
	}
	return stream.Follow(ctx, t.Task, *t.from, t.loader)
}

func (t *task) Close() error { return errors.Join(t.loader.Close(), t.Task.Close()) }

func (t *task) snapshot(ctx context.Context) error {
	if err := backoff.Sleep(ctx, t.Config.Snapshot.Delay); err != nil {
		return err
	}
	s, err := snapshot.Begin(ctx, t.Task)
	if err != nil {
		return err
	}
	defer s.Close()
	if t.from != nil {
		// A row that the last attempt delivered may have been deleted since.
		if err := stream.CatchUp(ctx, t.Task, *t.from, s.Position); err != nil {
			return err
		}
	}
	var left []tabledef.TableID
	if t.Config.Snapshot.Resumable {
		left = s.Tables()
	}
	if err := t.loader.StartOver(ctx, left); err != nil {
		return err
	}
	if err := s.Emit(ctx); err != nil {
		return err
	}
	t.from = s.Next()
	return backoff.Sleep(ctx, t.Config.Stream.Delay)
}
