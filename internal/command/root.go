// Package command is the root of the millrace command line. Each subcommand is a package below it.
package command

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/internal/buildinfo"
	"github.com/millrace-cdc/millrace/internal/command/apply"
	"github.com/millrace-cdc/millrace/internal/command/check"
	"github.com/millrace-cdc/millrace/internal/command/compare"
	"github.com/millrace-cdc/millrace/internal/command/control"
	"github.com/millrace-cdc/millrace/internal/command/dev"
	"github.com/millrace-cdc/millrace/internal/command/hive"
	"github.com/millrace-cdc/millrace/internal/command/initialize"
	"github.com/millrace-cdc/millrace/internal/command/move"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/command/rewind"
	"github.com/millrace-cdc/millrace/internal/command/status"
	"github.com/millrace-cdc/millrace/internal/command/terminal"
	"github.com/millrace-cdc/millrace/internal/command/verify"
	"github.com/millrace-cdc/millrace/internal/command/worker"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
)

// Run carries out the command line, and returns the exit status.
func Run(args []string, available workerconfig.Plugins) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills
	root := &cobra.Command{
		Use:   "millrace",
		Short: "Keep MySQL's tables in a warehouse",
		Long: "Millrace keeps MySQL's tables in a warehouse: as files in S3, or as Iceberg tables.\n" +
			"It is a Kafka Connect worker with a MySQL source and those sinks built in.\n\n" +
			"Commands reach the cluster at --url, or else at $MILLRACE_URL, or else at " + restclient.DefaultURL + ".",
		Version:       fmt.Sprintf("%s (%s)", buildinfo.Version, buildinfo.Commit),
		SilenceErrors: true,
		// Usage is for a wrong command line, not for what goes wrong afterwards.
		PersistentPreRun: func(command *cobra.Command, _ []string) { command.SilenceUsage = true },
	}
	cobra.EnableCommandSorting = false
	addGroup(root, "Run a worker:", worker.Command(available), dev.Command(available))
	addGroup(root, "Set up a pipeline:",
		initialize.Command(available), apply.Command(), hive.Command(available))
	addGroup(root, "Watch and control it:", append([]*cobra.Command{status.Command()}, control.StateCommands()...)...)
	addGroup(root, "Check and mend its data:", append([]*cobra.Command{verify.Command(available), rewind.Command(available)}, control.MendCommands()...)...)
	addGroup(root, "Move from Java:", check.Command(available), compare.Command(available), move.Command(available))
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the version of this program", Args: cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) {
			fmt.Fprintln(command.OutOrStdout(), "millrace version", root.Version)
		},
	})
	root.SetArgs(args)
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "millrace:", terminal.Lines(err.Error(), ""))
		return 1
	}
	return 0
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
	}
	root.AddCommand(commands...)
}
