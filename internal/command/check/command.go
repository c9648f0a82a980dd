package check

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
)

// Command returns `millrace check`.
func Command(available workerconfig.Plugins) *cobra.Command {
	var (
		workerFile string
		cluster    restclient.Flags
	)
	command := &cobra.Command{
		Use:   "check [URL]",
		Short: "Say whether Millrace can run the connectors of a live Connect cluster",
		Long: "Say, for each connector of a live Connect cluster, whether Millrace can run it, which setting stands in the way,\n" +
			"and what would change. It only reads, and exits with 1 if any connector cannot run.",
		Example: "  millrace check http://connect:8083 --worker connect-distributed.properties",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			// Without --worker, assume a worker that allows as much as a worker can.
			props := workerconfig.SingleWorkerProperties("localhost:9092", "http://localhost:8083").With(connect.Props{
				"exactly.once.source.support": "enabled", "millrace.file.connectors.enable": "true",
			})
			if workerFile != "" {
				props, err = workerconfig.ReadProperties(workerFile, nil)
				if err != nil {
					return err
				}
			}
			config, err := workerconfig.Parse(props, available)
			if err != nil {
				return fmt.Errorf("a worker would not start with %s:\n%w", workerFile, err)
			}
			if len(args) > 0 {
				cluster.URL = args[0]
			}
			results, err := Check(command.Context(), &cluster, &config.Cluster.Spec)
			if err == nil {
				err = checkTakeovers(command.Context(), &cluster, &config.Cluster.Spec, workerFile != "", results)
			}
			if err != nil {
				return err
			}
			blocked := Print(command.OutOrStdout(), results)
			if blocked > 0 {
				return errors.New("some connectors cannot run")
			}
			return nil
		},
	}
	command.Flags().StringVar(&workerFile, "worker", "", "the workers' properties file, to check it too, use its config providers, and ask Kafka whether an Iceberg sink can be taken over")
	cluster.Declare(command)
	command.ValidArgsFunction = cobra.NoFileCompletions
	return command
}
