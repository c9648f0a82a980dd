// Package command is the millrace command: its flags, and the wiring of a worker.
package command

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/buildinfo"
)

// Plugins is what a binary can run.
type Plugins struct {
	Always []connect.Plugin
	// Files reach the worker's disk, so it must enable them.
	Files []connect.Plugin
}

// Run carries out the command line, and returns the exit status.
func Run(args []string, available Plugins) int {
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
	root.AddCommand(workerCommand(available), devCommand(available), checkCommand(available),
		hiveCommand(available), verifyCommand(available), rewindCommand(available))
	root.SetArgs(args)
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "millrace:", err)
		return 1
	}
	return 0
}
