// Package capture holds what a task's snapshot and its binlog stream share: the
// tables' definitions, the way to Kafka, and what to do about a bad table.
package capture

import (
	"context"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/column"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// Task is one run of a task. One goroutine at a time may use it.
type Task struct {
	Env    *connect.TaskEnv
	Config *config.Config
	Server *server.Server
	Report *report.Reporter
	Schema *Schema
	Out    *Output
	// Epoch is the first part of source.order.
	Epoch uint32
	// Watermark is the time, in epoch milliseconds, before which every change has been read, or 0.
	Watermark int64
	// MayLackCoverage means that the server's options could come to keep captured changes out of its binlog.
	MayLackCoverage bool

	historyLog connect.Log
}

// Open connects to the schema history. offset is the stored one, or nil.
func Open(ctx context.Context, env *connect.TaskEnv, cfg *config.Config, srv *server.Server, offset connect.SourceOffset) (*Task, error) {
	srv.Waiting = env.Waiting
	reporter := report.New(env, string(cfg.Flavor), cfg.Records.Prefix, srv.Retention())
	aside := report.NewSetAside(reporter)
	if err := aside.Restore(offset, cfg.Failures.SetAside); err != nil {
		return nil, err
	}
	env.Routes.Handle("set-aside", aside)
	log, err := env.Logs.OpenLog(ctx, connect.LogConfig{
		Topic: cfg.History.Topic, Producer: cfg.History.Producer, Consumer: cfg.History.Consumer, Create: history.TopicSettings(),
	})
	if err != nil {
		return nil, fmt.Errorf("cannot open the schema history topic %s (schema.history.internal.kafka.*): %w", cfg.History.Topic, err)
	}
	format := record.NewFormat(cfg, env.Task, &srv.Facts)
	format.HiddenLabels = &column.HiddenLabels{Ask: func(id tabledef.TableID, c *tabledef.Column, index int) (string, error) {
		return srv.Label(ctx, id, c, index)
	}}
	t := &Task{Env: env, Config: cfg, Server: srv, Report: reporter, historyLog: log}
	t.Out = newOutput(cfg, format, reporter, aside)
	t.Schema = newSchema(t, format)
	return t, nil
}

// Close releases the schema history.
func (t *Task) Close() error { return t.historyLog.Close() }
