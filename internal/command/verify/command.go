// Package verify is the command that compares MySQL with the landed files, and has the differing keys sent again.
package verify

import (
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/internal/command/pipeline"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
)

// options are the command's own flags.
type options struct {
	tables []string
	repair bool
	// timeout limits each wait for a connector to catch up.
	timeout time.Duration
}

// Command returns millrace verify.
func Command(available workerconfig.Plugins) *cobra.Command {
	var (
		clusterFlags pipeline.Flags
		o            options
	)
	command := &cobra.Command{
		Use:   "verify SOURCE... SINK",
		Short: "Compare MySQL with the landed files",
		Long: "Compare MySQL with the landed files while writes go on, and list the keys that are missing, stale or undeleted.\n" +
			"It exits with 1 if there are any, unless it has repaired them.",
		Example: "  millrace verify shop-east shop-west warehouse --worker worker.properties --table shop_orders",
		Args:    cobra.MinimumNArgs(2),
		RunE: func(command *cobra.Command, connectors []string) error {
			if o.timeout <= 0 {
				return errors.New("--timeout must be positive, such as 30m")
			}
			cluster, err := clusterFlags.Open(command.Context(), available)
			if err != nil {
				return err
			}
			p, err := cluster.Pipeline(command.Context(), connectors)
			if err != nil {
				return err
			}
			defer p.Close()
			info, err := os.Stderr.Stat()
			bar := &progress{out: command.ErrOrStderr(), terminal: err == nil && info.Mode()&os.ModeCharDevice != 0}
			return run(command.Context(), cluster, p, o, command.OutOrStdout(), bar)
		},
	}
	clusterFlags.Declare(command)
	flags := command.Flags()
	flags.StringSliceVar(&o.tables, "table", nil, "a directory below topics.dir; may be repeated (default all)")
	flags.BoolVar(&o.repair, "repair", false, "send the keys that differ through the pipeline again")
	flags.DurationVar(&o.timeout, "timeout", 90*time.Minute, "how long to wait for a connector to catch up")
	return command
}
