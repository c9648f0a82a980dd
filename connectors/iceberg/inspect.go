package iceberg

import (
	"context"
	"log/slog"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/inspect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror/writer"
	"github.com/millrace-cdc/millrace/internal/table"
)

// IsMirror implements [table.MirrorSink].
func (c *connector) IsMirror() bool { return c.mirror.Enabled() }

// OpenMirror implements [table.MirrorSink].
func (c *connector) OpenMirror(ctx context.Context, name string) (table.Mirror, error) {
	catalog, err := c.catalog.Open(ctx, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	return inspect.New(&writer.Namespace{Catalog: catalog, Name: c.mirror.Namespace, Connector: name}, catalog.Close), nil
}

// TableSettings implements [table.MirrorSink].
func (c *connector) TableSettings(name string) table.SinkSettings {
	return c.mirror.Warehouse.Settings(name)
}
