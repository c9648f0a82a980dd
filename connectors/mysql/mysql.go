// Package mysql is a source that captures the changes of a MySQL or MariaDB
// server: a consistent snapshot, and then its binlog. It takes Debezium's
// settings and writes the same records, offsets and schema history.
package mysql

import (
	"context"
	"maps"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/internal/buildinfo"
)

// Plugins returns the package's connectors.
func Plugins() []connect.Plugin {
	return []connect.Plugin{
		plugin(config.MySQL, "io.debezium.connector.mysql.MySqlConnector", "Captures the changes of a MySQL server."),
		plugin(config.MariaDB, "io.debezium.connector.mariadb.MariaDbConnector", "Captures the changes of a MariaDB server."),
	}
}

func plugin(flavor config.Flavor, class, doc string) connect.Plugin {
	return connect.SourcePlugin{
		PluginInfo: connect.PluginInfo{Class: class, TaskClass: class + "Task", Version: buildinfo.Version, Doc: doc},
		New:        func() connect.SourceConnector { return &connector{config.Config{Flavor: flavor}} },
	}
}

type connector struct{ config.Config }

// TaskConfigs makes one task, since a binlog has one order.
func (*connector) TaskConfigs(props connect.Props, _ int) ([]connect.Props, error) {
	return []connect.Props{maps.Clone(props)}, nil
}

// Address implements [connect.Addresser].
func (c *connector) Address() string { return "mysql://" + c.Connection.Addr() }

// ReportOffset implements [connect.OffsetReporter].
func (*connector) ReportOffset(offset connect.SourceOffset, now time.Time, metrics connect.Metrics) connect.Report {
	return report.FromOffset(offset, now, metrics)
}

func (c *connector) StartTask(ctx context.Context, env *connect.SourceEnv) (connect.SourceTask, error) {
	t, err := startTask(ctx, env, &c.Config)
	switch {
	case err != nil:
		return nil, err
	case c.Failures.SetAside:
		return setAsideTask{task: t, setAside: t.out.RecordFaultHandler()}, nil
	}
	return t, nil
}
