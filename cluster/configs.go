package cluster

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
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

// LastRead returns a connector without asking Kafka, or the zero value.
func (w *Worker) LastRead(name string) state.Connector {
	return w.stores.Configs.Snapshot().Connectors[name]
}

// KindOf tells a source from a sink.
func (w *Worker) KindOf(stored state.Connector) plugins.Kind {
	plugin, _ := w.config.Spec.PluginOf(stored.Config)
	return plugins.KindOf(plugin)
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
