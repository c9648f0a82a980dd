// Package inspect looks at a MySQL source from outside its task: the versions of
// its tables, their rows, and places in the binlog. It only reads.
//
// It serves Millrace's own commands, and its API may change in any release.
package inspect

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/record"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

var quiet = slog.New(slog.DiscardHandler)

// Source is one connector. Fill it in from the connector's config, and then call Connect.
// It is for one goroutine at a time.
type Source struct {
	config config.Config
	server *server.Server
	format *record.Format
	logs   connect.LogOpener
}

// New returns nil unless class is one of the MySQL source's.
func New(class string) *Source {
	switch class {
	case "io.debezium.connector.mysql.MySqlConnector":
		return &Source{config: config.Config{Flavor: config.MySQL}}
	case "io.debezium.connector.mariadb.MariaDbConnector":
		return &Source{config: config.Config{Flavor: config.MariaDB}}
	}
	return nil
}

// Define implements [connect.Configurable].
func (s *Source) Define(d *connect.ConfigDef) { s.config.Define(d) }

// Connect logs in to the server. It keeps no connection open.
func (s *Source) Connect(ctx context.Context, logs connect.LogOpener) error {
	options, err := s.config.Connection.Options()
	if err != nil {
		return err
	}
	srv, conn, err := server.Open(ctx, options)
	if err != nil {
		return err
	}
	conn.Close()
	s.server, s.format, s.logs = srv, record.NewFormat(&s.config, 0, &srv.Facts), logs
	return nil
}

// Prefix is the server's name in topics and in source.name.
func (s *Source) Prefix() string { return s.config.Records.Prefix }

// Partition is the key of the connector's offset.
func (s *Source) Partition() connect.SourcePartition { return position.Partition(s.Prefix()) }

func (s *Source) openHistory(ctx context.Context) (connect.Log, error) {
	h := &s.config.History
	log, err := s.logs.OpenLog(ctx, connect.LogConfig{Topic: h.Topic, Producer: h.Producer, Consumer: h.Consumer})
	if err != nil {
		return nil, fmt.Errorf("cannot open the schema history topic %s: %w", h.Topic, err)
	}
	return log, nil
}

func (s *Source) newCatalog() *tabledef.Catalog {
	return tabledef.New(s.server.Charset, s.server.LowerCaseTableNames)
}

// recoverAt returns the definitions that a task would have at an offset, or for nil at the history's end.
func (s *Source) recoverAt(ctx context.Context, log connect.Log, offset connect.SourceOffset) (*tabledef.Catalog, history.Recovery, error) {
	cat := s.newCatalog()
	found, err := history.New(log, history.Options{
		Server: s.Prefix(), MariaDB: s.server.MariaDB, Comments: s.config.Records.Comments,
		SkipUnparseable: s.config.History.SkipUnparseable, GTIDSource: s.config.Filter.CapturesSource, Logger: quiet,
	}).Recover(ctx, cat, offset)
	return cat, found, err
}
