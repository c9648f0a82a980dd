package control

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/internal/command/consoleclient"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/command/terminal"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/spelling"
)

func reloadCommand() *cobra.Command {
	var flags restclient.Flags
	command := &cobra.Command{
		Use:   "reload SOURCE DATABASE.TABLE...",
		Short: "Have a source read tables again",
		Long: "Have a source read tables again, while it goes on capturing changes. That also brings back a table that is set aside.\n" +
			"The command does not wait for the rows; millrace status shows the progress.",
		Example: "  millrace reload east shop.orders shop.users",
		Args:    cobra.MinimumNArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			client, found, err := find(command, &flags, args[:1])
			if err != nil {
				return err
			}
			source, tables := found[0], args[1:]
			if source.Kind != consoleapi.KindSource {
				return fmt.Errorf("%s is a sink; name the source that captures the table", terminal.Line(source.Name))
			}
			err = act(command, client, consoleapi.Action{Kind: consoleapi.ActionReload, Connector: source.Name, Version: source.Version, Tables: tables})
			if err != nil {
				return errors.Join(err, suggestTables(tableNames(command.Context(), client, source.Name, ""), tables))
			}
			return nil
		},
	}
	flags.Declare(command)
	completeConnectors := command.ValidArgsFunction
	command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		client, err := consoleclient.Open(&flags)
		if len(args) == 0 || err != nil {
			return completeConnectors(command, args, typed)
		}
		return terminal.Completions(tableNames(command.Context(), client, args[0], typed), args[1:], typed)
	}
	return command
}

// tableNames returns some of a source's tables whose names contain a text. They are only for hints, so an error gives none.
func tableNames(ctx context.Context, client consoleclient.Client, source, text string) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, restclient.CompletionTimeout)
	defer cancel()
	page, _ := client.Tables(ctx, source, text)
	for _, table := range page.Tables {
		names = append(names, table.Name)
	}
	return names
}

func suggestTables(known, typed []string) (hints error) {
	for _, table := range typed {
		if near := spelling.Near(table, known); len(near) > 0 && !slices.Contains(known, table) {
			hints = errors.Join(hints, fmt.Errorf("for %s, did you mean %s?", terminal.Line(table), terminal.List(near)))
		}
	}
	return hints
}
