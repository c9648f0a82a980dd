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

// edit works out a connector's new config from its stored one, which is nil if there is no such connector.
type edit func(stored connect.Props) (connect.Props, error)

// Create stores a new connector. initial may be empty.
func (w *Worker) Create(ctx context.Context, name string, config connect.Props, initial state.Target) (state.Connector, error) {
	created, _, err := w.storeConfig(ctx, name, initial, func(stored connect.Props) (connect.Props, error) {
		// Clients that get 409 go on with a PUT, so a config that a PUT would take must get that answer.
		restored, err := w.accept(config, stored)
		if err == nil && stored != nil {
			err = refuse(Exists, "Connector %s already exists", name)
		}
		return restored, err
	})
	return created, err
}

// Put stores a connector's config, and returns it with the tasks that the connector had before.
func (w *Worker) Put(ctx context.Context, name string, config connect.Props) (stored state.Connector, existed bool, err error) {
	return w.storeConfig(ctx, name, "", func(stored connect.Props) (connect.Props, error) { return w.accept(config, stored) })
}

// Patch changes some settings of a connector. A nil value removes its key.
// Only a caller who may read the secrets can send them to another host without giving them again.
func (w *Worker) Patch(ctx context.Context, name string, changes map[string]*string, mayReadSecrets bool) (state.Connector, error) {
	patched, _, err := w.storeConfig(ctx, name, "", func(stored connect.Props) (connect.Props, error) {
		if stored == nil {
			return nil, noConnector(name)
		}
		config, problems := w.config.Spec.Masker().Patch(stored, changes, mayReadSecrets)
		if given := config.Get(spec.NameKey); given != "" && given != strings.TrimSpace(name) {
			return nil, refuse(Invalid, "A connector cannot be renamed; create %s and delete %s", given, name)
		}
		return config, w.validate(config, stored, problems)
	})
	return patched, err
}

// storeConfig carries out an edit as the leader. A config that is unchanged is not stored, so nothing restarts.
func (w *Worker) storeConfig(ctx context.Context, name string, initial state.Target, change edit) (result state.Connector, existed bool, err error) {
	apply := func(snapshot *state.Snapshot, store func(before, after connect.Props) error) (err error) {
		result, existed = snapshot.Connectors[name]
		before := result.Config
		result.Name = name
		result.Config, err = change(before)
		if err == nil && !existed {
			err = refuseTwin(snapshot, name)
		}
		if err != nil || existed && maps.Equal(before, result.Config) {
			return err
		}
		return store(before, result.Config)
	}
	err = w.asLeader(ctx, func(snapshot *state.Snapshot) error {
		return apply(snapshot, func(_, after connect.Props) error { return w.stores.Configs.PutConnector(ctx, name, after, initial) })
	})
	// A Java leader would store a mask as the password, and let a typing error pass.
	if leader, ok := errors.AsType[*ElsewhereError](err); ok && !leader.knowsMasks {
		if err = w.stores.Configs.ReadToEnd(ctx); err == nil {
			err = apply(w.stores.Configs.Snapshot(), func(before, after connect.Props) error {
				return &ElsewhereError{URL: leader.URL, Before: before, After: after}
			})
		}
	}
	return result, existed, err
}

// refuseTwin checks a new name. Offsets and the consumer group go by the name without the white space around it.
func refuseTwin(snapshot *state.Snapshot, name string) error {
	for other := range snapshot.Connectors {
		if strings.TrimSpace(other) == strings.TrimSpace(name) {
			return refuse(Exists, "Connector %q would share the offsets of %q; use that name, or one that differs in more than white space", name, other)
		}
	}
	return nil
}

// accept returns a valid config with the stored secrets in place of its masks.
func (w *Worker) accept(sent, stored connect.Props) (connect.Props, error) {
	config, problems := w.config.Spec.Masker().Restore(sent, stored)
	return config, w.validate(config, stored, problems)
}

// Review reports what a PUT of config would be refused for.
func (w *Worker) Review(ctx context.Context, sent connect.Props) (spec.Report, error) {
	stored := w.Connectors(ctx)[sent.Get(spec.NameKey)].Config
	config, problems := w.config.Spec.Masker().Restore(sent, stored)
	return w.review(config, stored, problems)
}

// review lets the problem of a mask replace any other of its key, which would only say that the mask is a bad value.
func (w *Worker) review(config, stored connect.Props, ofMasks []connect.ConfigProblem) (spec.Report, error) {
	report, err := w.config.Spec.Review(config, stored)
	report.Problems = slices.Concat(ofMasks, slices.DeleteFunc(report.Problems, func(p connect.ConfigProblem) bool {
		return slices.ContainsFunc(ofMasks, func(other connect.ConfigProblem) bool { return other.Key == p.Key })
	}))
	return report, err
}

func (w *Worker) validate(config, stored connect.Props, ofMasks []connect.ConfigProblem) error {
	if config.Get(spec.ClassKey) == "" {
		return refuse(Invalid, "Connector config contains no connector type; set %s", spec.ClassKey)
	}
	report, err := w.review(config, stored, ofMasks)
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
