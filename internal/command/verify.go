package command

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/internal/command/warehouse"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
)

func verifyCommand(available workerconfig.Plugins) *cobra.Command {
	var (
		cluster clusterFlags
		options warehouse.VerifyOptions
	)
	command := &cobra.Command{
		Use:   "verify SOURCE... SINK",
		Short: "Compare MySQL with the landed files",
		Long: "Compare MySQL with the landed files while writes go on, and list the keys that are missing, stale or undeleted.\n" +
			"It exits with 1 if there are any, unless it has repaired them.",
		Example: "  millrace verify shop-east shop-west warehouse --worker worker.properties --table shop_orders",
		Args:    cobra.MinimumNArgs(2),
		RunE: func(command *cobra.Command, connectors []string) error {
			live, err := cluster.open(available)
			if err != nil {
				return err
			}
			info, err := os.Stderr.Stat()
			options.Terminal = err == nil && info.Mode()&os.ModeCharDevice != 0
			return live.Verify(command.Context(), connectors, options, command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	cluster.declare(command)
	flags := command.Flags()
	flags.StringSliceVar(&options.Tables, "table", nil, "a directory below topics.dir; may be repeated (default all)")
	flags.BoolVar(&options.Repair, "repair", false, "send the keys that differ through the pipeline again")
	flags.DurationVar(&options.Timeout, "timeout", 90*time.Minute, "how long to wait for a connector to catch up")
	return command
}
