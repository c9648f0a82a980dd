package compare

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/internal/command/pipeline"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
)

// Command returns `millrace compare`.
func Command(available workerconfig.Plugins) *cobra.Command {
	var (
		clusterFlags pipeline.Flags
		c            comparison
	)
	command := &cobra.Command{
		Use:   "compare CONNECTOR",
		Short: "Run a live Debezium connector's config beside it, and compare the records",
		Long: "Run a live MySQL connector's config in Millrace, and compare each record with what the connector writes to its topics.\n" +
			"It writes nothing and takes no lock. It exits with 1 on an unexplained difference, or if it has compared nothing.",
		Example: "  millrace compare orders --url http://connect:8083 --worker connect-distributed.properties --for 10m",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if c.duration <= 0 || c.wait < minWait {
				return fmt.Errorf("--for must be above zero, and --wait at least %v", minWait)
			}
			ctx := command.Context()
			cluster, err := clusterFlags.Open(ctx, available)
			if err != nil {
				return err
			}
			connector, err := cluster.Connector(ctx, args[0])
			if err != nil {
				return err
			}
			c.progress = command.ErrOrStderr()
			var text strings.Builder
			err = c.report(ctx, cluster, connector, &text)
			mask := func(text string) string {
				return cluster.Worker.MaskText(text, connector.Config, cluster.Worker.Props())
			}
			fmt.Fprint(command.OutOrStdout(), mask(text.String()))
			if err != nil {
				return errors.New(mask(err.Error()))
			}
			return nil
		},
	}
	clusterFlags.Declare(command)
	command.Flags().DurationVar(&c.duration, "for", 10*time.Minute, "how long to compare")
	command.Flags().DurationVar(&c.wait, "wait", 30*time.Second, "how much longer to wait for the side that is behind")
	return command
}

// minWait leaves time for the rounds that take and pass the last checkpoint.
const minWait = 5 * roundInterval

func (c *comparison) report(ctx context.Context, cluster *pipeline.Cluster, connector *pipeline.Connector, w io.Writer) (err error) {
	began := time.Now()
	c.live, err = openLive(ctx, cluster, connector)
	if err != nil {
		return err
	}
	defer c.live.database.Close()
	r, err := c.run(ctx)
	if r == nil {
		return err
	}
	r.print(w)
	if live := c.live.release; live.before(currentRelease) {
		fmt.Fprintf(w, "Not compared: what Debezium has added to its records since %d.%d. millrace check lists that.\n", live[0], live[1])
	}
	total := r.tally.total()
	compared := total.same + total.deliberate + total.unexplained
	fmt.Fprintf(w, "Compared %d records in %v: %d same, %d deliberately different, %d unexplained.\n",
		compared, time.Since(began).Round(time.Second), total.same, total.deliberate, total.unexplained)
	printUsage(w)
	switch {
	case err != nil:
		return err
	case total.unexplained > 0:
		return fmt.Errorf("%d records differ without a known reason", total.unexplained)
	case compared == 0:
		return errors.New("nothing was compared; check that the connector runs, and that its tables change during the time of --for")
	}
	return nil
}
