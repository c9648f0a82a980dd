package apply

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/consoleclient"
	"github.com/millrace-cdc/millrace/internal/command/terminal"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/setup"
)

// variables names the variables in a value's placeholders that this command may fill in.
// They need the prefix, or a file could have any variable of the user's sent to a server of its choice.
func variables(value string) (names []string) {
	for _, placeholder := range spec.Placeholders(value) {
		if strings.HasPrefix(placeholder, "${env:"+setup.SecretPrefix) {
			names = append(names, placeholder[len("${env:"):len(placeholder)-1])
		}
	}
	return names
}

// secretFiller fills in the secrets whose placeholders the worker cannot resolve.
type secretFiller struct {
	// ask is nil if there is no one to ask.
	ask func(prompt string) (string, error)
	out io.Writer
	// known has the secrets that have been used, by their variables.
	known map[string]string
}

func newSecretFiller(command *cobra.Command) *secretFiller {
	filler := &secretFiller{out: command.OutOrStdout(), known: map[string]string{}}
	if terminal.Is(command.InOrStdin()) {
		filler.ask = func(prompt string) (string, error) { return terminal.AskSecret(command, prompt) }
	}
	return filler
}

// gap is a setting that lacks a secret.
type gap struct {
	draft *draft
	key   string
}

// fill takes each secret from the first of these that has it: this process's environment, the stored config, and the user.
// It compares the drafts again.
func (f *secretFiller) fill(ctx context.Context, client consoleclient.Client, drafts []*draft) error {
	var open []*draft
	var gaps []gap
	for _, d := range drafts {
		for _, key := range d.comparison.Unresolved {
			if len(variables(d.config[key])) == 0 {
				continue
			}
			open = append(open, d)
			if g := (gap{d, key}); !f.fillKnown(g) {
				gaps = append(gaps, g)
			}
		}
	}
	open = slices.Compact(open)
	if err := keepStored(ctx, client, gaps); err != nil {
		return err
	}
	if err := compareDrafts(ctx, client, open); err != nil {
		return err
	}
	var kept []string
	open = nil
	for _, g := range gaps {
		written := g.draft.file.config[g.key]
		// The worker refuses to keep a secret if the file would send it somewhere else.
		if g.draft.config[g.key] != written && !g.draft.isRefused(g.key) {
			kept = append(kept, g.draft.file.name)
			continue
		}
		g.draft.config[g.key] = written
		open = append(open, g.draft)
		if err := f.askFor(g); err != nil {
			return err
		}
	}
	if len(kept) > 0 {
		fmt.Fprintf(f.out, "The stored secrets of %s stay, where no variable gives new ones.\n", terminal.List(slices.Compact(kept)))
	}
	return compareDrafts(ctx, client, slices.Compact(open))
}

// fillKnown reports whether the environment, or an earlier answer, has all that a setting needs.
// An empty variable counts as unset, since that is how a CI job gets a secret that it may not see.
func (f *secretFiller) fillKnown(g gap) bool {
	var swaps, used []string
	for _, name := range variables(g.draft.config[g.key]) {
		if _, known := f.known[name]; !known && os.Getenv(name) != "" {
			f.known[name] = os.Getenv(name)
			fmt.Fprintf(f.out, "The worker lacks %s, so its value here goes into the stored configs.\n", terminal.Line(name))
		}
		secret, known := f.known[name]
		if !known {
			return false
		}
		swaps = append(swaps, "${env:"+name+"}", secret)
		used = append(used, strings.TrimSpace(secret))
	}
	g.draft.config[g.key] = strings.NewReplacer(swaps...).Replace(g.draft.config[g.key])
	g.draft.filled[g.key] = slices.DeleteFunc(used, func(secret string) bool { return secret == "" })
	return true
}

func (f *secretFiller) askFor(g gap) error {
	if f.ask == nil {
		return nil
	}
	for _, name := range variables(g.draft.config[g.key]) {
		if _, known := f.known[name]; known || os.Getenv(name) != "" {
			continue
		}
		secret, err := f.ask(terminal.Line(fmt.Sprintf("The worker lacks %s. Type it, to be stored in %s of %s", name, g.key, g.draft.file.name)))
		if err != nil {
			return err
		}
		f.known[name] = secret
	}
	f.fillKnown(g)
	return nil
}

// keepStored gives each setting the value that the worker shows for it. For a secret that is a mask, which stands for the stored one.
func keepStored(ctx context.Context, client consoleclient.Client, gaps []gap) error {
	for _, g := range gaps {
		if g.draft.isNew() {
			continue
		}
		stored, err := client.Connector(ctx, g.draft.file.name)
		if err != nil {
			return err
		}
		if shown, found := connect.Props(stored.Config).Lookup(g.key); found {
			g.draft.config[g.key] = shown
		}
	}
	return nil
}
