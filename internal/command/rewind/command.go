// Package rewind is the command that has a connector deliver everything since a time again.
package rewind

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/cluster/rewind"
	"github.com/millrace-cdc/millrace/internal/command/pipeline"
	"github.com/millrace-cdc/millrace/internal/command/terminal"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
	"github.com/millrace-cdc/millrace/internal/runtime/connectapi"
)

// Command returns millrace rewind.
func Command(available workerconfig.Plugins) *cobra.Command {
	var (
		clusterFlags         pipeline.Flags
		to                   string
		forward, yes, dryRun bool
	)
	command := &cobra.Command{
		Use:   "rewind CONNECTOR --to TIME",
		Short: "Have a connector deliver everything since a time again",
		Long: "Have a MySQL source or any sink deliver everything since a time again. It shows what it will do, and asks.\n" +
			"Then it stops the connector, sets its offsets and resumes it.",
		Example: "  millrace rewind shop --to 2026-03-01T08:00:00+08:00\n  millrace rewind shop --to binlog.000012:8731\n  millrace rewind warehouse --to 90m",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			offset := parseOffset(to)
			target, err := parseTarget(to, time.Now())
			if err != nil && offset == nil {
				return err
			}
			cluster, err := clusterFlags.Open(command.Context(), available)
			if err != nil {
				return err
			}
			ctx := command.Context()
			connector, err := cluster.Connector(ctx, args[0])
			if err != nil {
				return err
			}
			r := &rewind.Rewinder{Connector: connectapi.Connector{API: cluster.API, Name: args[0]}, Forward: forward, Out: command.OutOrStdout()}
			var move rewind.Move
			if offset == nil {
				move, err = r.Plan(ctx, connector.Spec, cluster.Logs(), target)
			} else {
				move, err = r.PlanOffset(ctx, connector.Spec, *offset)
			}
			if err != nil || move == nil {
				return err
			}
			if !yes && !dryRun {
				yes, err = terminal.Ask(command, "Go ahead?")
			}
			if err != nil || !yes || dryRun {
				fmt.Fprintln(r.Out, "Nothing was changed.")
				return err
			}
			return r.CarryOut(ctx, move)
		},
	}
	clusterFlags.Declare(command)
	flags := command.Flags()
	flags.StringVar(&to, "to", "", "a time with its zone, or a span before now; for a source also FILE:POS, or the GTID set that counts as read; for a sink also TOPIC:PARTITION:OFFSET")
	flags.BoolVar(&forward, "forward", false, "allow a move that passes over changes")
	flags.BoolVar(&yes, "yes", false, "do not ask")
	flags.BoolVar(&dryRun, "dry-run", false, "only show what would be done")
	cobra.CheckErr(command.MarkFlagRequired("to"))
	return command
}
