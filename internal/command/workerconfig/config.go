// Package workerconfig reads a worker's settings from its properties file and the environment, for every command that needs them.
package workerconfig

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/logging"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/rest"
)

// Plugins are the plugins that are compiled into a binary.
type Plugins struct {
	// Always are on every worker.
	Always []connect.Plugin
	// Files read and write the worker's disk, so a worker has them only if a setting enables them.
	Files []connect.Plugin
}

func (p Plugins) all() []connect.Plugin { return slices.Concat(p.Always, p.Files) }

// Config is every setting of a worker.
type Config struct {
	Cluster cluster.Config
	REST    rest.Config

	LogLevel, LogFormat string

	plugins pluginSettings
}

// Define implements [connect.Configurable].
func (c *Config) Define(d *connect.ConfigDef) {
	c.Cluster.Define(d)
	c.REST.Define(d)
	c.plugins.Define(d)
	connect.Parsed(d, &c.LogLevel, "millrace.log.level", "The root logger's level at the start, from TRACE to OFF.", logging.ParseLevel).
		Alias("log4j.root.loglevel").Default("INFO")
	connect.Enum(d, &c.LogFormat, "millrace.log.format", "How lines are written to standard error.", "text", "json").Default("text")
}

// pluginSettings decide which plugins exist. They are parsed first, since the other settings name plugins.
type pluginSettings struct{ enableFiles bool }

func (s *pluginSettings) Define(d *connect.ConfigDef) {
	d.Bool(&s.enableFiles, "millrace.file.connectors.enable", "Whether the FileStream connectors exist. They let API users read and write the worker's disk.").Default("false")
}

// Parse parses and checks all of a worker's properties.
func Parse(props connect.Props, available Plugins) (*Config, error) {
	providers, err := spec.ParseProviders(props)
	if err != nil {
		return nil, err
	}
	config := &Config{}
	if err := providers.ParseResolved(&config.plugins, props); err != nil {
		return nil, err
	}
	enabled := available.Always
	if config.plugins.enableFiles {
		enabled = available.all()
	}
	registry, err := plugins.New(enabled...)
	if err != nil {
		return nil, err
	}
	config.Cluster.Spec = spec.Worker{Providers: providers, Plugins: registry}
	return config, providers.ParseResolved(config, props)
}

// ParseInherited parses only the properties that connectors inherit, such as brokers and converters.
// It suits a command that runs on another machine than the workers, which lacks the key stores of their listeners.
func ParseInherited(props connect.Props, available Plugins) (*spec.Worker, error) {
	providers, err := spec.ParseProviders(props)
	if err != nil {
		return nil, err
	}
	registry, err := plugins.New(available.all()...)
	if err != nil {
		return nil, err
	}
	worker := &spec.Worker{Providers: providers, Plugins: registry}
	if err := providers.ParseResolved(worker, props); err != nil {
		return nil, fmt.Errorf("the workers' properties are wrong:\n%w", err)
	}
	return worker, nil
}
