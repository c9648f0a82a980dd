// Package status is the command that shows how the pipelines are doing.
package status

import (
	"cmp"
	"encoding/json"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/command/consoleclient"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
)

const (
	readTimeout   = 15 * time.Second
	watchInterval = 2 * time.Second
)

// Command returns millrace status.
func Command() *cobra.Command {
	var (
		flags         restclient.Flags
		asJSON, watch bool
	)
	command := &cobra.Command{
		Use:   "status [CONNECTOR]",
		Short: "Show how the pipelines are doing, trouble first",
		Long: "Show each connector's state, lag, snapshot and suspect tables. Trouble comes first, with its cause and the command that mends it.\n" +
			"With a name, show all about that connector. It exits with 1 on trouble, and if the cluster or Kafka cannot be reached.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, names []string) error {
			client, err := consoleclient.Open(&flags)
			if err != nil {
				return err
			}
			ctx, out := command.Context(), command.OutOrStdout()
			printer := NewPrinter(out, &flags)
			var watcher watcher
			for {
				state := read(ctx, client, names)
				switch {
				case watch && ctx.Err() != nil:
					return nil //nolint:nilerr // Ctrl-C is how a watch ends.
				case asJSON:
					err = json.NewEncoder(out).Encode(state)
				case watch:
					_, err = io.WriteString(out, frame(watcher.text(printer, state, time.Now()), out))
				case state.err == nil:
					_, err = io.WriteString(out, printer.state(state))
				}
				if err != nil || !watch {
					return cmp.Or(err, state.verdict())
				}
				_ = backoff.Sleep(ctx, watchInterval) // The next round notices Ctrl-C.
			}
		},
	}
	flags.Declare(command)
	command.Flags().BoolVar(&asJSON, "json", false, "print one line of JSON")
	command.Flags().BoolVarP(&watch, "watch", "w", false, "print it again every two seconds, until Ctrl-C")
	return command
}
