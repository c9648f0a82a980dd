// Package worker is `millrace worker`: it starts the REST server and the cluster member of one process.
package worker

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/internal/buildinfo"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
	"github.com/millrace-cdc/millrace/internal/renew"
	"github.com/millrace-cdc/millrace/internal/runtime/logging"
	"github.com/millrace-cdc/millrace/rest"
)

// Command returns `millrace worker`.
func Command(available workerconfig.Plugins) *cobra.Command {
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
			props, err := workerconfig.ReadProperties(path, os.Environ())
			if err != nil {
				return err
			}
			config, err := workerconfig.Parse(props, available)
			if err != nil {
				return fmt.Errorf("the worker's settings are wrong. Mend them in its properties file or in CONNECT_* variables:\n%w", err)
			}
			return Run(command.Context(), config)
		},
	}
}

func newLoggers(config *workerconfig.Config) *logging.Loggers {
	options := &slog.HandlerOptions{Level: logging.Everything}
	if config.LogFormat == "json" {
		return logging.New(slog.NewJSONHandler(os.Stderr, options), config.LogLevel)
	}
	return logging.New(slog.NewTextHandler(os.Stderr, options), config.LogLevel)
}

// Run runs a worker until ctx ends. It returns nil after a clean stop.
func Run(ctx context.Context, config *workerconfig.Config) error {
	loggers := newLoggers(config)
	logger := loggers.Named("millrace")
	logger.Info("starting", "version", buildinfo.Version, "group.id", config.Cluster.Spec.GroupID)
	renew.LogTo(loggers.Named("millrace.login"))
	applyMemoryLimit(logger)
	paceCollector()
	server, err := rest.Listen(ctx, &config.REST, loggers)
	if err != nil {
		return err
	}
	defer server.Close()
	worker, err := cluster.Open(ctx, &config.Cluster, server.Identity(), server.LeaderClient(), loggers)
	switch {
	case err == nil:
		server.Attach(rest.Cluster{
			Configs: worker.Configs, Statuses: worker.Statuses, Offsets: worker.Offsets, Control: worker.Control,
			Fencer: worker.Fencer, Group: worker.Group, Reports: worker.Reports, Metrics: worker.Collectors(),
		}, &config.Cluster.Spec)
		// Starting and reading the state topics leave garbage, which an idle worker would keep for minutes.
		debug.FreeOSMemory()
		err = worker.Run(ctx)
	case ctx.Err() != nil: // A stop during the start is a clean stop.
		err = nil
	}
	if err == nil {
		logger.Info("stopped")
	}
	return err
}
