package mysql

import (
	"context"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/inspect"
)

// OpenDatabase implements [connect.TableSource].
func (c *connector) OpenDatabase(ctx context.Context, logs connect.LogOpener) (connect.Database, error) {
	return inspect.Open(ctx, &c.Config, logs)
}
