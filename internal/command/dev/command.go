package dev

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/internal/command/worker"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

// Command returns `millrace dev`.
func Command(available workerconfig.Plugins) *cobra.Command {
	var (
		options  Options
		restPort int
	)
	command := &cobra.Command{
		Use:   "dev",
		Short: "Run a worker with an embedded broker and S3 server, NOT FOR PRODUCTION",
		Long: "Run a worker with an embedded Kafka broker, S3 server and Iceberg catalog, to try Millrace out. NOT FOR PRODUCTION:\n" +
			"they listen on loopback only, check no credentials and promise no durability.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			options.Logger = slog.New(slog.NewTextHandler(os.Stderr, nil))
			servers, err := Start(command.Context(), options)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, servers.Close()) }()
			restURL := fmt.Sprintf("http://127.0.0.1:%d", restPort)
			config, err := workerconfig.Parse(workerconfig.SingleWorkerProperties(servers.KafkaAddr, restURL), available)
			if err != nil {
				return err
			}
			config.REST.KeepLocal()
			bucketsFolder, err := filepath.Abs(filepath.Join(options.Dir, "s3", "buckets"))
			if err != nil {
				return err
			}
			config.REST.AnnounceDev(consoleapi.DevServers{
				Broker: servers.KafkaAddr, Store: servers.S3URL, Catalog: servers.CatalogURL, Buckets: options.Buckets, BucketsFolder: bucketsFolder,
			})
			command.Printf("millrace dev is NOT FOR PRODUCTION.\n  REST   %s\n  Kafka  %s\n  S3     %s (any key, path style)\n  Tables %s (Iceberg REST catalog)\n  Data   %s\n",
				restURL, servers.KafkaAddr, servers.S3URL, servers.CatalogURL, options.Dir)
			return worker.Run(command.Context(), config)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Dir, "dir", "millrace-data", "the folder that keeps the topics and objects")
	flags.StringSliceVar(&options.Buckets, "bucket", []string{"warehouse"}, "a bucket to create; may be repeated")
	flags.IntVar(&restPort, "rest-port", 8083, "the port of the REST API")
	flags.IntVar(&options.KafkaPort, "kafka-port", 9092, "the port of the broker")
	flags.IntVar(&options.S3Port, "s3-port", 9000, "the port of the S3 server and the Iceberg catalog")
	return command
}
