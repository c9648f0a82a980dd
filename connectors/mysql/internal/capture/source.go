// Package capture holds what a task's snapshots and its binlog stream share.
//
// [Source] never changes, and any goroutine may use it. [Schema] and [Output] change as the task
// runs, and have one owner at a time: start-up, the initial snapshot, and then the stream.
package capture

import (
	"context"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Source is the server that a task captures, with the task's settings and its ways to report.
type Source struct {
	Env    *connect.TaskEnv
	Config *config.Config
	Server *server.Server
	Report *report.Reporter
	// Gaps and Epochs are in the task's schema history.
	Gaps   *gaps.Journal
	Epochs *EpochLog
}

// NewSource registers the task's metrics.
func NewSource(env *connect.SourceEnv, cfg *config.Config, srv *server.Server) Source {
	reporter := report.New(env, string(cfg.Flavor), cfg.Records.Prefix, srv.Retention())
	reporter.Tables.FoldsNames = srv.LowerCaseTableNames == 1
	return Source{Env: env.TaskEnv, Config: cfg, Server: srv, Report: reporter}
}

// OpenHistoryLog connects to the schema history's topic. The caller closes it.
func (s Source) OpenHistoryLog(ctx context.Context) (connect.Log, error) {
	settings := &s.Config.History
	log, err := s.Env.Logs.OpenLog(ctx, connect.LogConfig{
		Topic: settings.Topic, Producer: settings.Producer, Consumer: settings.Consumer, Create: history.TopicSettings(),
	})
	if err != nil {
		return nil, fmt.Errorf("cannot open the schema history topic %s (schema.history.internal.kafka.*): %w", settings.Topic, err)
	}
	return log, nil
}

// NewCatalog returns an empty catalog that treats names and charsets as the server does.
func (s Source) NewCatalog() *tabledef.Catalog {
	return tabledef.New(s.Server.Charset, s.Server.LowerCaseTableNames)
}
