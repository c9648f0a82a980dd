package console

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/connectapi"
	"github.com/millrace-cdc/millrace/internal/runtime/secrets"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

const draftShape = `{"name":"…","config":{"setting":"text",…}}`

func (c *Console) save(r *web.Request) (web.Reply, error) {
	var edit consoleapi.Edit
	if err := r.Decode(&edit, draftShape); err != nil {
		return web.Reply{}, err
	}
	if edit.Version == "" {
		edit.Name = strings.TrimSpace(edit.Name)
	}
	r.BodyConnector, r.SentConfig = edit.Name, edit.Config
	_, err := c.startChange(r, edit.Name, edit.Version)
	if err != nil {
		return web.Reply{}, err
	}
	wanted, _ := c.Spec.Masker().Restore(named(edit.Config, edit.Name), c.Configs.LastRead(edit.Name).Config) // Its problems get the edit refused.
	if edit.Version == "" {
		err = c.Connect(r).Call(r.Context(), http.MethodPost, "/connectors", map[string]any{"name": edit.Name, "config": edit.Config, "initial_state": edit.Target}, nil)
	} else {
		err = c.Connect(r).Call(r.Context(), http.MethodPut, withVersion(connectapi.Path(edit.Name, "/config"), edit.Version), edit.Config, nil)
	}
	if err != nil {
		return web.Reply{}, err
	}
	// If someone else has edited it already, the caller must not get a version with which to overwrite that.
	if stored := c.Configs.Connectors(r.Context())[edit.Name]; maps.Equal(stored.Config, wanted) {
		edit.Version = stored.Version()
	}
	return web.OK(consoleapi.Saved{Version: edit.Version}), nil
}

func named(config connect.Props, name string) connect.Props {
	return config.With(connect.Props{spec.NameKey: name})
}

func (c *Console) compare(r *web.Request) (web.Reply, error) {
	var drafts consoleapi.Drafts
	if err := r.Decode(&drafts, `{"drafts":[`+draftShape+`]}`); err != nil {
		return web.Reply{}, err
	}
	stored := c.Configs.Connectors(r.Context())
	comparisons := make([]consoleapi.Comparison, len(drafts.Drafts))
	for i, draft := range drafts.Drafts {
		comparisons[i], _ = c.review(draft, stored[draft.Name])
	}
	return web.OK(consoleapi.Comparisons{Comparisons: comparisons}), nil
}

// review says what saving a draft would do, and which settings it may have.
func (c *Console) review(draft consoleapi.Draft, stored state.Connector) (consoleapi.Comparison, []spec.Setting) {
	sent := named(draft.Config, draft.Name)
	config, report, err := cluster.ReviewEdit(c.Spec, sent, stored.Config)
	comparison := consoleapi.Comparison{
		Name: draft.Name, Version: stored.Version(), Differences: Differences(c.Spec.Masker(), stored.Config, config),
		Problems: []consoleapi.SettingProblem{}, Unresolved: []string{},
	}
	if sent.Get(spec.ClassKey) == "" {
		report.Problems = append(report.Problems, connect.ConfigProblem{Key: spec.ClassKey, Reason: "a value is required"})
	} else if err != nil {
		report.Problems = append(report.Problems, connect.ConfigProblem{Key: spec.ClassKey, Reason: err.Error()})
	}
	if !errors.Is(err, spec.ErrUnknownClass) {
		comparison.Kind = c.kindOf(config)
	}
	if given, isGiven := connect.Props(draft.Config).Lookup(spec.NameKey); isGiven && strings.TrimSpace(given) != draft.Name {
		report.Problems = append(report.Problems, connect.ConfigProblem{Key: spec.NameKey, Reason: "it differs from the connector's name, " + draft.Name})
	}
	for _, problem := range report.Problems {
		reason := c.Spec.MaskText(problem.Reason, stored.Config, stored.TasksConfig, sent)
		comparison.Problems = append(comparison.Problems, consoleapi.SettingProblem{Key: secrets.Key(problem.Key), Reason: reason})
	}
	for _, key := range slices.Sorted(maps.Keys(c.Spec.Providers.Unresolved(sent))) {
		comparison.Unresolved = append(comparison.Unresolved, secrets.Key(key))
	}
	return comparison, report.Settings
}

// Differences compares two configs with their secrets, and shows them masked.
func Differences(masker *secrets.Masker, before, after connect.Props) []consoleapi.Difference {
	onlyIn := func(config, other connect.Props) connect.Props {
		config = maps.Clone(config)
		maps.DeleteFunc(config, func(key, value string) bool {
			same, exists := other[key]
			return exists && same == value
		})
		return masker.Config(config)
	}
	removed, added := onlyIn(before, after), onlyIn(after, before)
	keys := slices.AppendSeq(slices.Collect(maps.Keys(removed)), maps.Keys(added))
	slices.Sort(keys)
	differences := []consoleapi.Difference{}
	for _, key := range slices.Compact(keys) {
		difference := consoleapi.Difference{Key: key}
		if value, exists := removed[key]; exists {
			difference.Before = &value
		}
		if value, exists := added[key]; exists {
			difference.After = &value
		}
		differences = append(differences, difference)
	}
	return differences
}
