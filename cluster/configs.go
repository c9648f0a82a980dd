package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/plugins"
	"github.com/millrace-cdc/millrace/internal/spec"
	"github.com/millrace-cdc/millrace/internal/state"
)

// freshReadTimeout is how long a read waits for Kafka before it settles for what the worker has.
const freshReadTimeout = time.Second

// Connectors returns every stored connector by name, with what other workers have just written.
func (w *Worker) Connectors(ctx context.Context) map[string]state.Connector {
	ctx, cancel := context.WithTimeout(ctx, freshReadTimeout)
	defer cancel()
	if err := w.stores.Configs.ReadToEnd(ctx); err != nil {
		w.logger.Debug("answering from the configs read so far", "error", err)
	}
	return w.stores.Configs.Snapshot().Connectors
}

// Connector returns one stored connector.
func (w *Worker) Connector(ctx context.Context, name string) (state.Connector, error) {
	stored, ok := w.Connectors(ctx)[name]
	if !ok {
		return stored, noConnector(name)
	}
	return stored, nil
}

// KindOf tells a source from a sink.
func (w *Worker) KindOf(stored state.Connector) plugins.Kind {
	plugin, _ := w.config.Spec.PluginOf(stored.Config)
	return plugins.KindOf(plugin)
}

// Create stores a new connector. initial may be empty.
func (w *Worker) Create(ctx context.Context, name string, config connect.Props, initial state.Target) (created state.Connector, err error) {
	if err := w.validate(config); err != nil {
		return created, err
	}
	err = w.asLeader(ctx, func(snapshot *state.Snapshot) error {
		if _, exists := snapshot.Connectors[name]; exists {
			return refuse(Exists, "Connector %s already exists", name)
		}
		if err := refuseTwin(snapshot, name); err != nil {
			return err
		}
		return w.stores.Configs.PutConnector(ctx, name, config, initial)
	})
	return state.Connector{Name: name, Config: config}, err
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

// Put stores a connector's config, and returns it with the tasks that the connector had before.
func (w *Worker) Put(ctx context.Context, name string, config connect.Props) (stored state.Connector, existed bool, err error) {
	if err := w.validate(config); err != nil {
		return stored, false, err
	}
	err = w.asLeader(ctx, func(snapshot *state.Snapshot) error {
		if stored, existed = snapshot.Connectors[name]; !existed {
			if err := refuseTwin(snapshot, name); err != nil {
				return err
			}
		}
		return w.stores.Configs.PutConnector(ctx, name, config, "")
	})
	stored.Name, stored.Config = name, config
	return stored, existed, err
}

// Patch changes some settings of a connector. A nil value removes its key.
func (w *Worker) Patch(ctx context.Context, name string, changes map[string]*string) (patched state.Connector, err error) {
	err = w.changeConnector(ctx, name, func(stored state.Connector) error {
		patched = stored
		patched.Config = withChanges(stored.Config, changes)
		if given := patched.Config.Get(spec.NameKey); given != "" && given != strings.TrimSpace(name) {
			return refuse(Invalid, "A connector cannot be renamed; create %s and delete %s", given, name)
		}
		if err := w.validate(patched.Config); err != nil {
			return err
		}
		return w.stores.Configs.PutConnector(ctx, name, patched.Config, "")
	})
	return patched, err
}

// withChanges takes a key for the stored one that is spelled exactly so, or else for any that a connector would read as it.
func withChanges(config connect.Props, changes map[string]*string) connect.Props {
	changed := maps.Clone(config)
	for key := range changes {
		_, exact := config[key]
		maps.DeleteFunc(changed, func(stored, _ string) bool {
			return stored == key || !exact && strings.EqualFold(strings.TrimSpace(stored), strings.TrimSpace(key))
		})
	}
	for key, value := range changes {
		if value != nil {
			changed[key] = *value
		}
	}
	return changed
}

func (w *Worker) validate(config connect.Props) error {
	if config.Get(spec.ClassKey) == "" {
		return refuse(Invalid, "Connector config contains no connector type; set %s", spec.ClassKey)
	}
	report, err := w.config.Spec.Validate(config)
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

// Delete removes a connector. Its offsets stay.
func (w *Worker) Delete(ctx context.Context, name string) error {
	return w.changeConnector(ctx, name, func(state.Connector) error { return w.stores.Configs.RemoveConnector(ctx, name) })
}

// PutTasks stores the task configs that a connector's owner has worked out.
func (w *Worker) PutTasks(ctx context.Context, name string, tasks []connect.Props) error {
	return w.changeConnector(ctx, name, func(stored state.Connector) error {
		if stored.Target == state.TargetStopped { // its owner has not heard yet
			return nil
		}
		return w.stores.Configs.PutTasks(ctx, name, tasks)
	})
}

func (w *Worker) checkKnown(ctx context.Context, name string) error {
	if _, ok := w.Connectors(ctx)[name]; !ok {
		return refuse(NotFound, "Unknown connector %s", name)
	}
	return nil
}

// SetPaused pauses or resumes a connector. Resuming also ends a stop.
func (w *Worker) SetPaused(ctx context.Context, name string, paused bool) error {
	if err := w.checkKnown(ctx, name); err != nil {
		return err
	}
	if paused {
		return w.stores.Configs.PutTarget(ctx, name, state.TargetPaused)
	}
	return w.stores.Configs.PutTarget(ctx, name, state.TargetStarted)
}

// Stop removes a connector's tasks. It returns once they have made their last
// commit, so that an offset edited afterwards is not overwritten.
func (w *Worker) Stop(ctx context.Context, name string) error {
	if err := w.checkKnown(ctx, name); err != nil {
		return err
	}
	err := w.changeConnector(ctx, name, func(state.Connector) error {
		if err := w.stores.Configs.PutTasks(ctx, name, nil); err != nil {
			return err
		}
		return w.stores.Configs.PutTarget(ctx, name, state.TargetStopped)
	})
	if err != nil {
		return err
	}
	if _, err := w.awaitView(ctx); err != nil {
		return fmt.Errorf("connector %s is told to stop, but its tasks may still run: %w", name, err)
	}
	return nil
}

// SetLevelEverywhere changes a logger's level on every worker.
func (w *Worker) SetLevelEverywhere(ctx context.Context, logger, level string) error {
	return w.stores.Configs.RequestLevel(ctx, state.LevelRequest{Logger: logger, Level: level})
}
