package mysql

import (
	"context"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/inspect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/preflight"
	"github.com/millrace-cdc/millrace/internal/setup/survey"
)

// OpenDatabase implements [connect.TableSource].
func (c *connector) OpenDatabase(ctx context.Context, logs connect.LogOpener) (connect.Database, error) {
	return inspect.Open(ctx, &c.Config, logs)
}

// Survey implements [survey.Surveyor].
func (c *connector) Survey(ctx context.Context) (*survey.Server, error) {
	return preflight.Survey(ctx, &c.Config)
}
