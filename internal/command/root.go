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
	"github.com/millrace-cdc/millrace/internal/command/check"
	"github.com/millrace-cdc/millrace/internal/command/compare"
	"github.com/millrace-cdc/millrace/internal/command/dev"
	"github.com/millrace-cdc/millrace/internal/command/hive"
	"github.com/millrace-cdc/millrace/internal/command/move"
	"github.com/millrace-cdc/millrace/internal/command/rewind"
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
		Use:           "millrace",
		Short:         "A Kafka Connect worker with a MySQL source and an S3 sink built in",
		Version:       fmt.Sprintf("%s (%s)", buildinfo.Version, buildinfo.Commit),
		SilenceErrors: true,
		// Usage is for a wrong command line, not for what goes wrong afterwards.
		PersistentPreRun:  func(command *cobra.Command, _ []string) { command.SilenceUsage = true },
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(worker.Command(available), dev.Command(available), check.Command(available), compare.Command(available), move.Command(available),
		hive.Command(available), verify.Command(available), rewind.Command(available))
	root.SetArgs(args)
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "millrace:", err)
		return 1
	}
	return 0
}
