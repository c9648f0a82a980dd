// Package inspect is the MySQL source's [connect.Database]. It looks at a connector from outside its task:
// at the versions of its tables, at their rows, and at positions in the binlog. It writes only a sink's gap records.
package inspect

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

var quiet = slog.New(slog.DiscardHandler)

type database struct {
	config *config.Config
	server *server.Server
	logs   connect.LogOpener
	// historyLog and journal are nil until they are first needed.
	historyLog connect.Log
	journal    *gaps.Journal
}

// Open logs in to a connector's server. It keeps no connection to it open.
func Open(ctx context.Context, c *config.Config, logs connect.LogOpener) (connect.Database, error) {
	options, err := c.Connection.Options()
	if err != nil {
		return nil, err
	}
	srv, conn, err := server.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	conn.Close()
	return newDatabase(c, srv, logs), nil
}

func newDatabase(c *config.Config, srv *server.Server, logs connect.LogOpener) *database {
	return &database{config: c, server: srv, logs: logs}
}

func (d *database) Name() string { return d.config.Records.Prefix }

// openHistory returns the same log until the database is closed.
func (d *database) openHistory(ctx context.Context) (connect.Log, error) {
	if d.historyLog != nil {
		return d.historyLog, nil
	}
	h := &d.config.History
	log, err := d.logs.OpenLog(ctx, connect.LogConfig{Topic: h.Topic, Producer: h.Producer, Consumer: h.Consumer})
	if err != nil {
		return nil, fmt.Errorf("cannot open the schema history topic %s: %w", h.Topic, err)
	}
	d.historyLog, d.journal = log, gaps.NewJournal(log, d.Name())
	return log, nil
}

func (d *database) newCatalog() *tabledef.Catalog {
	return tabledef.New(d.server.Charset, d.server.LowerCaseTableNames)
}

// definitionsAt returns the definitions that a task would have at an offset, or at the history's end if offset is nil.
func (d *database) definitionsAt(ctx context.Context, log connect.Log, offset connect.SourceOffset) (*tabledef.Catalog, history.Recovery, error) {
	catalog := d.newCatalog()
	recovery, err := history.New(log, history.Options{
		Server: d.Name(), MariaDB: d.server.MariaDB, Comments: d.config.Records.Comments,
		SkipUnparseable: d.config.History.SkipUnparseable, GTIDSource: d.config.Filter.CapturesSource, Logger: quiet,
	}).Recover(ctx, catalog, offset)
	return catalog, recovery, err
}

func (d *database) Close() error {
	log := d.historyLog
	if log == nil {
		return nil
	}
	d.historyLog, d.journal = nil, nil
	return log.Close()
}
