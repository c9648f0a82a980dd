package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// edit works out a connector's new config from the stored one, whose Config is nil if there is no such connector.
type edit func(stored state.Connector) (connect.Props, error)

// Create stores a new connector. If initial is empty, the connector starts.
func (c *Configs) Create(ctx context.Context, name string, config connect.Props, initial state.Target) (state.Connector, error) {
	result, err := c.storeEdit(ctx, name, initial, func(stored state.Connector) (connect.Props, error) {
		// Clients go on with a PUT when they get 409. So masks are restored here too, or they would be refused with 400 first.
		restored, err := c.accept(config, stored.Config)
		if err == nil && stored.Config != nil {
			err = refuse(Exists, "Connector %s already exists", name)
		}
		return restored, err
	})
	return result.connector, err
}

// Put stores a connector's config, and returns it with the tasks that the connector had before.
// The version must pass [CheckVersion].
func (c *Configs) Put(ctx context.Context, name string, config connect.Props, version string) (stored state.Connector, existed bool, err error) {
	result, err := c.storeEdit(ctx, name, "", func(stored state.Connector) (connect.Props, error) {
		if err := CheckVersion(name, stored, version); err != nil {
			return nil, err
		}
		return c.accept(config, stored.Config)
	})
	return result.connector, result.existed, err
}

// Patch changes some settings of a connector. A nil value removes its key.
// Only a caller who may read the secrets can send them to another host without giving them again.
func (c *Configs) Patch(ctx context.Context, name string, changes map[string]*string, mayReadSecrets bool) (state.Connector, error) {
	result, err := c.storeEdit(ctx, name, "", func(stored state.Connector) (connect.Props, error) {
		if stored.Config == nil {
			return nil, noConnector(name)
		}
		config, problems := c.spec.Masker().Patch(stored.Config, changes, mayReadSecrets)
		if given := config.Get(spec.NameKey); given != "" && given != strings.TrimSpace(name) {
			return nil, refuse(Invalid, "A connector cannot be renamed; create %s and delete %s", given, name)
		}
		return config, c.validate(config, stored.Config, problems)
	})
	return result.connector, err
}

// editResult is the outcome of an edit that is valid.
type editResult struct {
	// connector has the new config, and the tasks that it had before.
	connector state.Connector
	existed   bool
	before    connect.Props
}

// isUnchanged tells an edit that need not be stored, and so restarts nothing.
func (r editResult) isUnchanged() bool { return r.existed && maps.Equal(r.before, r.connector.Config) }

// applyEdit works out the result of an edit, and stores nothing.
func applyEdit(snapshot *state.Snapshot, name string, change edit) (editResult, error) {
	connector, existed := snapshot.Connectors[name]
	before := connector.Config
	after, err := change(connector)
	if err == nil && !existed {
		err = refuseSimilarName(snapshot, name)
	}
	if err != nil {
		return editResult{}, err
	}
	connector.Name = name
	connector.Config = after
	return editResult{connector: connector, existed: existed, before: before}, nil
}

// storeEdit carries out an edit if this worker is the leader.
func (c *Configs) storeEdit(ctx context.Context, name string, initial state.Target, change edit) (result editResult, err error) {
	err = c.leader.change(ctx, func(snapshot *state.Snapshot) (err error) {
		result, err = applyEdit(snapshot, name, change)
		if err != nil || result.isUnchanged() {
			return err
		}
		return c.store.PutConnector(ctx, name, result.connector.Config, initial)
	})
	if leader, ok := errors.AsType[*ElsewhereError](err); ok && !leader.isGuarded {
		return c.editForJavaLeader(ctx, leader.URL, name, change)
	}
	return result, err
}

// editForJavaLeader applies and checks an edit here, and returns an [*ElsewhereError] with the config to forward.
// The leader would store a mask as if it were the password, and accept a misspelt key.
func (c *Configs) editForJavaLeader(ctx context.Context, leaderURL, name string, change edit) (editResult, error) {
	if err := c.store.ReadToEnd(ctx); err != nil {
		return editResult{}, err
	}
	result, err := applyEdit(c.store.Snapshot(), name, change)
	if err != nil || result.isUnchanged() {
		return result, err
	}
	return result, &ElsewhereError{URL: leaderURL, Before: result.before, After: result.connector.Config}
}

// refuseSimilarName refuses a new name that differs from another only in the white space around it.
// The names of offsets and consumer groups leave that white space out, so the two connectors would share them.
func refuseSimilarName(snapshot *state.Snapshot, name string) error {
	for other := range snapshot.Connectors {
		if strings.TrimSpace(other) == strings.TrimSpace(name) {
			return refuse(Exists, "Connector %q would share the offsets of %q; use that name, or one that differs in more than white space", name, other)
		}
	}
	return nil
}

// accept puts the stored secrets in place of the masks in a config, and validates the result.
func (c *Configs) accept(sent, stored connect.Props) (connect.Props, error) {
	config, problems := c.spec.Masker().Restore(sent, stored)
	return config, c.validate(config, stored, problems)
}

// Review reports what a PUT of config would be refused for.
func (c *Configs) Review(ctx context.Context, sent connect.Props) (spec.Report, error) {
	_, report, err := ReviewEdit(c.spec, sent, c.Connectors(ctx)[sent.Get(spec.NameKey)].Config)
	return report, err
}

// ReviewEdit returns the config that a PUT of sent would store in place of stored, and what it would be refused for.
func ReviewEdit(worker *spec.Worker, sent, stored connect.Props) (connect.Props, spec.Report, error) {
	config, problems := worker.Masker().Restore(sent, stored)
	report, err := review(worker, config, stored, problems)
	return config, report, err
}

// review validates a config. A key that has one of maskProblems gets no other problem, which would only say that the mask is a bad value.
func review(worker *spec.Worker, config, stored connect.Props, maskProblems []connect.ConfigProblem) (spec.Report, error) {
	report, err := worker.Review(config, stored)
	report.Problems = slices.Concat(maskProblems, slices.DeleteFunc(report.Problems, func(p connect.ConfigProblem) bool {
		return slices.ContainsFunc(maskProblems, func(other connect.ConfigProblem) bool { return other.Key == p.Key })
	}))
	return report, err
}

func (c *Configs) validate(config, stored connect.Props, maskProblems []connect.ConfigProblem) error {
	if config.Get(spec.ClassKey) == "" {
		return refuse(Invalid, "Connector config contains no connector type; set %s", spec.ClassKey)
	}
	report, err := review(c.spec, config, stored, maskProblems)
	if errors.Is(err, spec.ErrUnknownClass) {
		return refuse(Invalid, "%v", err)
	}
	if err != nil || len(report.Problems) == 0 {
		return err
	}
	return refuse(Invalid, "Connector configuration is invalid and contains the following %d error(s):\n%v\n"+
		"You can also find the above list of errors at the endpoint `/connector-plugins/{connectorType}/config/validate`",
		len(report.Problems), &connect.ConfigError{Problems: report.Problems})
}
