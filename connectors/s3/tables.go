package s3

import (
	"context"

	"github.com/millrace-cdc/millrace/connectors/s3/internal/files"
	"github.com/millrace-cdc/millrace/internal/table"
)

// OpenFiles implements [table.FileSink].
func (c *connector) OpenFiles(ctx context.Context) (table.Files, error) {
	return files.Open(ctx, c.vendor, c.store, &c.sink)
}

// ReplayReplacesFiles implements [table.FileSink].
func (c *connector) ReplayReplacesFiles() bool { return c.sink.Replaces() }
