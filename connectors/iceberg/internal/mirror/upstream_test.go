package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
)

func (w *world) Reopen(partitions ...connect.TopicPartition) {
	w.reopen = append(w.reopen, partitions...)
}

func (*world) Checkpoint(_ connect.TopicPartition, offset int64) connect.Checkpoint {
	return connect.Checkpoint{Offset: offset, Log: "log"}
}

func (*world) RoutedTopic(topic string) (string, error) {
	return strings.TrimPrefix(topic, "east.shop."), nil
}

func (w *world) Commit(_ context.Context, commits map[connect.TopicPartition]connect.Commit) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.Copy(w.committed, commits)
	return nil
}

func (w *world) Extents(context.Context) (map[connect.TopicPartition]connect.Extent, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	extents := map[connect.TopicPartition]connect.Extent{}
	for tp, lines := range w.topics {
		extents[tp] = connect.Extent{End: int64(len(lines)), Committed: w.committed[tp].Offset}
	}
	return extents, nil
}

func (w *world) Progress(ctx context.Context, _ []string) (map[connect.TopicPartition]table.Progress, error) {
	extents, err := w.Extents(ctx)
	progress := map[connect.TopicPartition]table.Progress{}
	for tp, extent := range extents {
		progress[tp] = table.Progress{Settled: extent.Committed, End: extent.End}
	}
	return progress, err
}

func (w *world) AddLoss(_ context.Context, topic, _, cause string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.losses = append(w.losses, table.TopicLoss{Topic: topic, ID: fmt.Sprint(len(w.losses)), Cause: cause, Time: time.Now()})
	return nil
}

func (*world) StoreSkips(context.Context, map[connect.TopicPartition]connect.Commit) error {
	return nil
}
func (*world) TableSources() []string      { return []string{"east"} }
func (*world) ConfigVersion(string) string { return "1" }

func (w *world) Losses() []table.TopicLoss {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.losses)
}

func (*world) SourceOffsets(context.Context, string) ([]connect.SourcePosition, error) {
	return []connect.SourcePosition{{}}, nil
}

func (w *world) OpenSource(context.Context, string, table.Layout) (*table.Source, error) {
	return &table.Source{Connector: "east", Database: database{w.pipeline.Source.Database, w}, Route: w.pipeline.Source.Route}, nil
}

// database is the pipeline's, with the world's gaps.
type database struct {
	connect.Database
	world *world
}

func (database) ReportLoss(context.Context, connect.Loss) error { return nil }

func (database) Partition() connect.SourcePartition { return nil }

func (d database) Progress(connect.SourceOffset) connect.SourceProgress {
	d.world.mu.Lock()
	defer d.world.mu.Unlock()
	return connect.SourceProgress{CompleteUntil: d.world.completeUntil}
}

func (d database) Tables(ctx context.Context) (copies []*connect.Table, _ error) {
	d.world.mu.Lock()
	defer d.world.mu.Unlock()
	tables, err := d.Database.Tables(ctx)
	for _, t := range tables {
		copies = append(copies, new(*t))
	}
	return copies, err
}

func (d database) Gaps(ctx context.Context) (*connect.Gaps, error) {
	d.world.mu.Lock()
	hangs := d.world.sourceHangs
	d.world.mu.Unlock()
	if hangs {
		<-ctx.Done()
	}
	tables, err := d.Tables(ctx)
	d.world.mu.Lock()
	defer d.world.mu.Unlock()
	gaps := &connect.Gaps{ByTable: maps.Clone(d.world.gaps)}
	for _, t := range tables {
		gaps.Definitions += int64(len(t.Versions))
	}
	return gaps, errors.Join(err, d.world.sourceErr)
}
