package command

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/buildinfo"
	"github.com/millrace-cdc/millrace/internal/runtime/logging"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/rest"
)

func workerCommand(available Plugins) *cobra.Command {
	return &cobra.Command{
		Use:   "worker [FILE.properties]",
		Short: "Run one worker of a cluster",
		Long: "Run one worker of a cluster, with the properties of a distributed Kafka Connect worker.\n" +
			"CONNECT_* variables override the file: CONNECT_GROUP_ID sets group.id.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			path := ""
			if len(args) > 0 {
				path = args[0]
			}
			props, err := workerProperties(path, os.Environ())
			if err != nil {
				return err
			}
			config, err := parseWorkerConfig(props, available)
			if err != nil {
				return fmt.Errorf("the worker's settings are wrong. Mend them in its properties file or in CONNECT_* variables:\n%w", err)
			}
			return config.run(command.Context())
		},
	}
}

// WorkerConfig is every setting of a worker.
type WorkerConfig struct {
	cluster cluster.Config
	rest    rest.Config
	plugins pluginChoice

	logLevel, logFormat string
}

// Define implements [connect.Configurable].
func (c *WorkerConfig) Define(d *connect.ConfigDef) {
	c.cluster.Define(d)
	c.rest.Define(d)
	c.plugins.Define(d)
	connect.Parsed(d, &c.logLevel, "millrace.log.level", "The root logger's level at the start, from TRACE to OFF.", logging.ParseLevel).
		Alias("log4j.root.loglevel").Default("INFO")
	connect.Enum(d, &c.logFormat, "millrace.log.format", "How lines are written to standard error.", "text", "json").Default("text")
}

// pluginChoice is read first, since the other settings name plugins.
type pluginChoice struct{ files bool }

func (c *pluginChoice) Define(d *connect.ConfigDef) {
	d.Bool(&c.files, "millrace.file.connectors.enable", "Whether the FileStream connectors exist. They let API users read and write the worker's disk.").Default("false")
}

func (c *pluginChoice) registry(available Plugins) (*plugins.Registry, error) {
	if c.files {
		return plugins.New(slices.Concat(available.Always, available.Files)...)
	}
	return plugins.New(available.Always...)
}

func parseWorkerConfig(props connect.Props, available Plugins) (_ *WorkerConfig, err error) {
	config := &WorkerConfig{}
	settings := &config.cluster.Spec
	settings.Providers, err = spec.ParseProviders(props)
	if err != nil {
		return nil, err
	}
	if err = settings.Providers.ParseResolved(&config.plugins, props); err != nil {
		return nil, err
	}
	settings.Plugins, err = config.plugins.registry(available)
	if err != nil {
		return nil, err
	}
	return config, settings.Providers.ParseResolved(config, props)
}

func (c *WorkerConfig) newLoggers() *logging.Loggers {
	options := &slog.HandlerOptions{Level: logging.Everything}
	if c.logFormat == "json" {
		return logging.New(slog.NewJSONHandler(os.Stderr, options), c.logLevel)
	}
	return logging.New(slog.NewTextHandler(os.Stderr, options), c.logLevel)
}

// run returns nil after a clean stop, which ctx asks for.
func (c *WorkerConfig) run(ctx context.Context) error {
	loggers := c.newLoggers()
	logger := loggers.Named("millrace")
	logger.Info("starting", "version", buildinfo.Version, "group.id", c.cluster.Spec.GroupID)
	heedMemoryLimit(logger)
	paceCollector()
	server, err := rest.Listen(ctx, &c.rest, loggers)
	if err != nil {
		return err
	}
	defer server.Close()
	worker, err := cluster.Open(ctx, &c.cluster, server.Identity(), server.Peers(), loggers)
	switch {
	case err == nil:
		server.Attach(worker, &c.cluster.Spec)
		err = worker.Run(ctx)
	case ctx.Err() != nil:
		err = nil
	}
	if err == nil {
		logger.Info("stopped")
	}
	return err
}
