// Package verify is the command that compares MySQL with the landed files or a mirror, and has the differing keys sent again.
package verify

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/internal/command/pipeline"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
)

// options are the command's own flags.
type options struct {
	tables, skippedTables   []string
	keys                    keyLimits
	repair, listAll, asJSON bool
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
		Short: "Compare MySQL with the landed files, or with a mirror",
		Long: "Compare MySQL with the landed files or a mirror while writes go on, and count the keys that are missing, stale or undeleted.\n" +
			"It exits with 1 if there are any that it has not repaired, or if there are rows that it cannot compare.",
		Example: "  millrace verify shop-east shop-west warehouse --worker worker.properties --table shop_orders",
		Args:    cobra.MinimumNArgs(2),
		RunE: func(command *cobra.Command, connectors []string) error {
			if o.timeout <= 0 {
				return errors.New("--timeout must be positive, such as 30m")
			}
			info, err := os.Stderr.Stat()
			bar := &progress{out: command.ErrOrStderr(), terminal: err == nil && info.Mode()&os.ModeCharDevice != 0}
			v := o.newVerifier(command.OutOrStdout(), bar)
			cluster, err := clusterFlags.Open(command.Context(), available)
			if err == nil {
				err = o.runOn(command.Context(), v, cluster, connectors)
			}
			return v.end(err)
		},
	}
	clusterFlags.Declare(command)
	flags := command.Flags()
	flags.StringSliceVar(&o.tables, "table", nil, "a directory below topics.dir, or a mirrored topic; may be repeated (default all)")
	flags.StringSliceVar(&o.skippedTables, "skip-table", nil, "a directory or topic to leave out; may be repeated")
	flags.StringVar(&o.keys.from, "from-key", "", "compare only the rows whose key begins with this value or a greater one")
	flags.StringVar(&o.keys.before, "before-key", "", "compare only the rows whose key begins with a value less than this one")
	flags.BoolVar(&o.listAll, "all-keys", false, "list every key that differs, and not only the first few of each kind")
	flags.BoolVar(&o.asJSON, "json", false, "print the report as one JSON object")
	flags.BoolVar(&o.repair, "repair", false, "send the keys that differ through the pipeline again")
	flags.DurationVar(&o.timeout, "timeout", 90*time.Minute, "how long to wait for a connector to catch up")
	return command
}

// newVerifier returns one that has no pipeline yet, so that it can report a failure to open that too.
func (o *options) newVerifier(out io.Writer, bar *progress) *verifier {
	v := &verifier{listAll: o.listAll, report: textReport{out: out, progress: bar}, progress: bar}
	if o.asJSON {
		v.report = newJSONReport(out)
	}
	return v
}

// runOn runs a verifier on the pipeline of some connectors.
func (o *options) runOn(ctx context.Context, v *verifier, cluster *pipeline.Cluster, connectors []string) error {
	p, err := cluster.Pipeline(ctx, connectors)
	if err != nil {
		return err
	}
	defer p.Close()
	v.pipeline = &waiter{cluster: cluster, pipeline: p, options: o, progress: v.progress}
	v.scope = scope{files: p.Files, mirror: p.Mirror, policy: &p.Settings.Gaps, keys: o.keys}
	if o.repair {
		v.repairs = newRepairer(ctx, cluster.Repair)
	}
	return v.run(ctx)
}
