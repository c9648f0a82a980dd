package command

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/dev"
)

func devCommand(available Plugins) *cobra.Command {
	var (
		options  dev.Options
		restPort int
	)
	command := &cobra.Command{
		Use:   "dev",
		Short: "Run a worker with an embedded broker and S3 server, NOT FOR PRODUCTION",
		Long: "Run a worker with an embedded Kafka broker and S3 server, to try Millrace out. NOT FOR PRODUCTION:\n" +
			"they listen on loopback only, check no credentials and promise no durability.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			options.Logger = slog.New(slog.NewTextHandler(os.Stderr, nil))
			servers, err := dev.Start(command.Context(), options)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, servers.Close()) }()
			restURL := fmt.Sprintf("http://127.0.0.1:%d", restPort)
			config, err := parseWorkerConfig(devProperties(servers.KafkaAddr, restURL), available)
			if err != nil {
				return err
			}
			config.rest.KeepLocal()
			command.Printf("millrace dev is NOT FOR PRODUCTION.\n  REST   %s\n  Kafka  %s\n  S3     %s (any key, path style)\n  Data   %s\n",
				restURL, servers.KafkaAddr, servers.S3URL, options.Dir)
			return config.run(command.Context())
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Dir, "dir", "millrace-data", "the folder that keeps the topics and objects")
	flags.StringSliceVar(&options.Buckets, "bucket", []string{"warehouse"}, "a bucket to create; may be repeated")
	flags.IntVar(&restPort, "rest-port", 8083, "the port of the REST API")
	flags.IntVar(&options.KafkaPort, "kafka-port", 9092, "the port of the broker")
	flags.IntVar(&options.S3Port, "s3-port", 9000, "the port of the S3 server")
	return command
}

func devProperties(kafkaAddr, restURL string) connect.Props {
	props := connect.Props{
		"bootstrap.servers": kafkaAddr, "listeners": restURL, "group.id": "millrace-dev",
		"key.converter": jsonConverter, "value.converter": jsonConverter,
		"offset.flush.interval.ms": "1000", "scheduled.rebalance.max.delay.ms": "0",
	}
	for _, kind := range []string{"config", "offset", "status"} {
		props[kind+".storage.topic"] = "millrace-dev-" + kind
		props[kind+".storage.replication.factor"] = "1"
	}
	return props
}
