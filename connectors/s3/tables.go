package s3

import (
	"context"
	"log/slog"

	"github.com/millrace-cdc/millrace/connectors/s3/internal/files"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/floors"
	"github.com/millrace-cdc/millrace/internal/table"
)

// OpenFiles implements [table.FileSink].
func (c *connector) OpenFiles(ctx context.Context) (table.Files, error) {
	return files.Open(ctx, c.vendor, c.store, &c.sink)
}

// TableSettings implements [table.FileSink].
func (c *connector) TableSettings(name string) table.SinkSettings {
	return c.sink.Warehouse.Settings(name)
}

// OpenFloors implements [table.FileSink].
func (c *connector) OpenFloors(ctx context.Context, name string) (_ table.FloorStore, release func(), _ error) {
	bucket, err := c.store.Connect(ctx, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, nil, err
	}
	return floors.NewStore(bucket, &c.sink.Partition.Names, name), bucket.Close, nil
}

// ReplayReplacesFiles implements [table.FileSink].
func (c *connector) ReplayReplacesFiles() bool { return c.sink.Replaces() }
