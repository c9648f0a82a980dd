// Package apply is the command that makes a cluster's connectors match a folder of files.
package apply

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/internal/command/consoleclient"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/command/terminal"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/setup"
)

// options are the command's flags.
type options struct {
	cluster            restclient.Flags
	dryRun, prune, yes bool
	wait               time.Duration
}

// Command returns millrace apply.
func Command() *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:   "apply DIR|FILE...",
		Short: "Make the cluster's connectors match a folder of JSON files",
		Long: "Make the cluster's connectors match a folder of JSON files, one for each connector. It validates them all, shows what\n" +
			"differs, stores that, and says whether the connectors came up. A second run changes nothing.\n\n" +
			"It fills in each ${env:" + setup.SecretPrefix + "…} that the worker cannot, from its own environment or by asking.",
		Example: "  millrace apply shop\n  millrace apply shop --prune --dry-run",
		Args:    cobra.MinimumNArgs(1),
		RunE:    o.run,
	}
	o.cluster.Declare(command)
	command.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	flags := command.Flags()
	flags.BoolVar(&o.dryRun, "dry-run", false, "only validate, and show what differs")
	flags.BoolVar(&o.prune, "prune", false, "also remove the connectors that have no file; this asks first")
	flags.BoolVar(&o.yes, "yes", false, "do not ask before removing")
	flags.DurationVar(&o.wait, "wait", 30*time.Second, "how long to wait for a worker that is starting, and then for the connectors to come up")
	return command
}

func (o *options) run(command *cobra.Command, paths []string) error {
	ctx, out := command.Context(), command.OutOrStdout()
	files, err := readFiles(paths)
	if err != nil {
		return nothingChanged(err)
	}
	client, err := consoleclient.Open(&o.cluster)
	if err != nil {
		return err
	}
	overview, err := client.AwaitWorker(ctx, o.wait, command.ErrOrStderr())
	if err != nil {
		return err
	}
	drafts, err := compare(ctx, client, files, newSecretFiller(command))
	if err != nil {
		return err
	}
	p, err := newPlan(drafts, consoleclient.Connectors(overview), o.prune)
	if err != nil {
		return nothingChanged(err)
	}
	fmt.Fprint(out, p)
	if o.dryRun {
		fmt.Fprintln(out, "This was a dry run, so nothing was changed.")
		return nil
	}
	if len(p.removals) > 0 && !o.yes {
		if err := terminal.Confirm(command, "Go ahead, and remove "+terminal.Count(len(p.removals), "connector")+"?"); err != nil {
			return err
		}
	}
	if err := carryOut(ctx, client, p, out); err != nil {
		return err
	}
	return o.reportHealth(ctx, client, p, out)
}

func nothingChanged(err error) error { return fmt.Errorf("nothing was changed, because:\n%w", err) }

// carryOut stops at the first failure, since a later step may rely on an earlier one.
func carryOut(ctx context.Context, client consoleclient.Client, p plan, out io.Writer) error {
	done := 0
	finish := func(verb, name string, err error) error {
		if err != nil {
			return fmt.Errorf("cannot %s %s: %w\n%d of %s made. Run the command again to compare anew and finish",
				verb, terminal.Line(name), err, done, terminal.Count(len(p.saves)+len(p.removals), "change"))
		}
		done++
		fmt.Fprintf(out, "%s%sd %s.\n", strings.ToUpper(verb[:1]), verb[1:], terminal.Line(name))
		return nil
	}
	for _, d := range p.saves {
		err := client.Save(ctx, consoleapi.Edit{Name: d.file.name, Config: d.config, Version: d.comparison.Version, Target: d.file.initialState})
		if err := finish(d.verb(), d.file.name, err); err != nil {
			return err
		}
	}
	for _, c := range p.removals {
		_, err := client.Act(ctx, consoleapi.Action{Kind: consoleapi.ActionRemove, Connector: c.Name, Version: c.Version})
		if err := finish("remove", c.Name, err); err != nil {
			return err
		}
	}
	return nil
}
