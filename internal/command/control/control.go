// Package control has the short commands that do one thing to a connector.
package control

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/internal/command/consoleclient"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/command/terminal"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

// verb is a command that takes the names of connectors.
type verb struct {
	kind        consoleapi.ActionKind
	short, more string
	// question, if there is one, is asked first. It has a place for the names.
	question string
}

// StateCommands returns the commands that start and end connectors.
func StateCommands() []*cobra.Command {
	return []*cobra.Command{
		verb{kind: consoleapi.ActionPause, short: "Pause connectors", more: "They keep their tasks, and move no records until they are resumed."}.command(),
		verb{kind: consoleapi.ActionResume, short: "Resume paused or stopped connectors", more: "They continue where they were."}.command(),
		verb{kind: consoleapi.ActionRestart, short: "Restart connectors and their tasks", more: "They continue from their last committed offsets, and so skip nothing."}.command(),
		verb{kind: consoleapi.ActionStop, short: "Stop connectors", more: "Their tasks commit and end. Their configs and offsets stay, for millrace resume."}.command(),
		verb{
			kind: consoleapi.ActionRemove, short: "Remove connectors", more: "Their offsets, their topics and what they have written stay.",
			question: "Remove %s? The config is lost. The offsets, topics and files stay.",
		}.command(),
	}
}

// MendCommands returns the commands for data that has gone missing.
func MendCommands() []*cobra.Command {
	return []*cobra.Command{
		reloadCommand(),
		verb{
			kind: consoleapi.ActionReset, short: "Start connectors again from nothing",
			more:     "Their offsets are deleted. A MySQL source takes a new snapshot, and a sink reads its topics from their start.",
			question: "Delete the offsets of %s, and start again from nothing?",
		}.command(),
		verb{
			kind: consoleapi.ActionAcknowledge, short: "Take the records that sinks have missed out of their status",
			more: "This brings no record back. Reload the tables or rewind their source first.",
		}.command(),
	}
}

func (v verb) command() *cobra.Command {
	var (
		flags restclient.Flags
		yes   bool
	)
	command := &cobra.Command{
		Use:   string(v.kind) + " CONNECTOR...",
		Short: v.short,
		Long:  v.short + ".\n" + v.more,
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, names []string) error {
			client, connectors, err := find(command, &flags, names)
			if err == nil && v.question != "" && !yes {
				err = terminal.Confirm(command, fmt.Sprintf(v.question, terminal.Line(strings.Join(consoleclient.Names(connectors), ", "))))
			}
			if err != nil {
				return err
			}
			for _, connector := range connectors {
				err = errors.Join(err, act(command, client, consoleapi.Action{Kind: v.kind, Connector: connector.Name, Version: connector.Version}))
			}
			return err
		},
	}
	flags.Declare(command)
	if v.question != "" {
		command.Flags().BoolVar(&yes, "yes", false, "do not ask")
	}
	return command
}

// find fails if any name is wrong, so that a command does not act on only some.
func find(command *cobra.Command, flags *restclient.Flags, names []string) (consoleclient.Client, []consoleapi.Summary, error) {
	client, err := consoleclient.Open(flags)
	if err != nil {
		return client, nil, err
	}
	overview, err := client.Overview(command.Context())
	if err != nil {
		return client, nil, err
	}
	if overview.KafkaDown {
		return client, nil, consoleclient.ErrKafkaDown
	}
	var connectors []consoleapi.Summary
	for i, name := range names {
		if !slices.Contains(names[:i], name) {
			connector, missing := consoleclient.Find(overview, name)
			connectors = append(connectors, connector)
			err = errors.Join(err, missing)
		}
	}
	return client, connectors, err
}

func act(command *cobra.Command, client consoleclient.Client, action consoleapi.Action) error {
	outcome, err := client.Act(command.Context(), action)
	if err != nil {
		return fmt.Errorf("cannot %s %s: %w", action.Kind, terminal.Line(action.Connector), err)
	}
	fmt.Fprintln(command.OutOrStdout(), terminal.Lines(outcome.Text, ""))
	return nil
}
