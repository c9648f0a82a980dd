// Package iceberg is a sink that writes Kafka's records to Apache Iceberg tables, exactly once. It takes the
// settings of Iceberg's own sink, and appends as that does. In mirror mode, each table holds the rows that MySQL has.
package iceberg

import (
	"context"
	"maps"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/appender"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/catalogconfig"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/config"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/mirror"
	"github.com/millrace-cdc/millrace/internal/buildinfo"
)

// Class is the connector's name in configs.
const Class = "org.apache.iceberg.connect.IcebergSinkConnector"

// Plugins returns the package's connector.
func Plugins() []connect.Plugin {
	return []connect.Plugin{connect.SinkPlugin{
		PluginInfo: connect.PluginInfo{
			Class:     Class,
			TaskClass: "org.apache.iceberg.connect.IcebergSinkTask",
			Version:   buildinfo.Version,
			Doc:       "Appends records to Apache Iceberg tables, or keeps tables that mirror MySQL's.",
		},
		New: func() connect.SinkConnector { return &connector{} },
	}}
}

type connector struct {
	catalog catalogconfig.Config
	tables  config.Config
	mirror  mirror.Config
}

func (c *connector) Define(d *connect.ConfigDef) {
	c.catalog.Define(d)
	c.mirror.Define(d)
	c.tables.Define(d, c.mirror.Enabled)
}

// Address implements [connect.Addresser].
func (c *connector) Address() string { return c.catalog.Address() }

// TaskConfigs gives every task the same config; the consumer group divides the work.
func (*connector) TaskConfigs(props connect.Props, maxTasks int) ([]connect.Props, error) {
	configs := make([]connect.Props, maxTasks)
	for i := range configs {
		configs[i] = maps.Clone(props)
	}
	return configs, nil
}

func (c *connector) StartTask(ctx context.Context, env *connect.SinkEnv) (connect.SinkTask, error) {
	catalog, err := c.catalog.Open(ctx, env.Logger)
	if err != nil {
		return nil, err
	}
	task, err := c.newTask(ctx, env, catalog)
	if err != nil {
		catalog.Close()
		return nil, err
	}
	context.AfterFunc(ctx, catalog.Close)
	return task, nil
}

func (c *connector) newTask(ctx context.Context, env *connect.SinkEnv, catalog *catalogconfig.Connection) (connect.SinkTask, error) {
	if c.mirror.Enabled() {
		return mirror.NewTask(ctx, env, &c.mirror, &c.tables, catalog)
	}
	return appender.NewTask(ctx, env, &c.tables, catalog)
}

// CheckTakeover implements [connect.TakeoverChecker].
func (c *connector) CheckTakeover(ctx context.Context, kafka connect.PendingReader) error {
	return appender.CheckTakeover(ctx, kafka, &c.tables)
}
