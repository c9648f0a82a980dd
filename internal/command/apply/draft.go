package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/consoleclient"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/secrets"
	"github.com/millrace-cdc/millrace/internal/setup"
)

// draft is a file's config as it is sent, and what the worker says of it.
type draft struct {
	file       file
	config     connect.Props
	comparison consoleapi.Comparison
	// filled has the keys whose placeholders were replaced here, and the secrets that were put in.
	filled map[string][]string
}

func (d *draft) isNew() bool { return d.comparison.Version == "" }

func (d *draft) isChanged() bool { return d.isNew() || len(d.comparison.Differences) > 0 }

func (d *draft) verb() string {
	if d.isNew() {
		return "create"
	}
	return "update"
}

func (d *draft) isRefused(key string) bool {
	return slices.ContainsFunc(d.comparison.Problems, func(p consoleapi.SettingProblem) bool { return foldKey(p.Key) == foldKey(key) })
}

// problems lists what keeps the draft from being stored, each with its place in the file.
func (d *draft) problems() (problems []error) {
	for _, p := range d.comparison.Problems {
		if slices.Contains(d.comparison.Unresolved, p.Key) {
			continue // The placeholder is the cause.
		}
		reason := p.Reason
		for _, secret := range d.filled[p.Key] {
			reason = strings.ReplaceAll(reason, secret, secrets.Mask)
		}
		problems = append(problems, fmt.Errorf("%s: %s: %s", d.file.place(p.Key), p.Key, reason))
	}
	if !d.isChanged() {
		return problems // The worker that runs the connector may resolve what this one cannot.
	}
	for _, key := range d.comparison.Unresolved {
		remedy := "give the workers a config provider that has it, or write ${env:" + setup.SecretPrefix + "NAME} and set that variable here"
		if names := variables(d.config[key]); len(names) > 0 {
			remedy = "set " + strings.Join(names, " and ") + " for this command, or run it in a terminal to be asked"
			if !d.isNew() {
				remedy += ". A stored secret is not used with another address, user or class"
			}
		}
		problems = append(problems, fmt.Errorf("%s: %s: the worker cannot fill in its placeholder; %s", d.file.place(key), key, remedy))
	}
	return problems
}

// compare has the worker compare the files with what it has stored. Its error lists every problem of every file.
func compare(ctx context.Context, client consoleclient.Client, files []file, filler *secretFiller) ([]*draft, error) {
	drafts := make([]*draft, len(files))
	for i, f := range files {
		drafts[i] = &draft{file: f, config: maps.Clone(f.config), filled: map[string][]string{}}
	}
	if err := compareDrafts(ctx, client, drafts); err != nil {
		return nil, err
	}
	if err := filler.fill(ctx, client, drafts); err != nil {
		return nil, err
	}
	var problems []error
	for _, d := range drafts {
		problems = append(problems, d.problems()...)
	}
	if len(problems) > 0 {
		return nil, nothingChanged(errors.Join(problems...))
	}
	return drafts, nil
}

func compareDrafts(ctx context.Context, client consoleclient.Client, drafts []*draft) error {
	sent := make([]consoleapi.Draft, len(drafts))
	for i, d := range drafts {
		sent[i] = consoleapi.Draft{Name: d.file.name, Config: d.config}
	}
	comparisons, err := client.Compare(ctx, sent)
	for i, comparison := range comparisons {
		drafts[i].comparison = comparison
	}
	return err
}
