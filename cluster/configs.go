package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// freshReadTimeout is how long a read waits for Kafka before it settles for what the worker has read so far.
const freshReadTimeout = time.Second

// Configs reads and changes the connectors in the config topic.
type Configs struct {
	spec   *spec.Worker
	store  *state.ConfigStore
	group  *Group
	leader *leaderAccess
	logger *slog.Logger
}

// Connectors returns every stored connector by name, including what other workers have just written.
func (c *Configs) Connectors(ctx context.Context) map[string]state.Connector {
	ctx, cancel := context.WithTimeout(ctx, freshReadTimeout)
	defer cancel()
	if err := c.store.ReadToEnd(ctx); err != nil {
		c.logger.Debug("answering from the configs read so far", "error", err)
	}
	return c.store.Snapshot().Connectors
}

// Connector returns one stored connector.
func (c *Configs) Connector(ctx context.Context, name string) (state.Connector, error) {
	stored, ok := c.Connectors(ctx)[name]
	if !ok {
		return stored, noConnector(name)
	}
	return stored, nil
}

// LastRead returns a connector without asking Kafka, or the zero value.
func (c *Configs) LastRead(name string) state.Connector {
	return c.store.Snapshot().Connectors[name]
}

// Delete removes a connector, if its version passes [CheckVersion]. Its offsets stay.
func (c *Configs) Delete(ctx context.Context, name, version string) error {
	return c.leader.changeConnector(ctx, name, func(stored state.Connector) error {
		if err := CheckVersion(name, stored, version); err != nil {
			return err
		}
		return c.store.RemoveConnector(ctx, name)
	})
}

// PutTasks stores the task configs that a connector has generated.
func (c *Configs) PutTasks(ctx context.Context, name string, tasks []connect.Props) error {
	return c.leader.changeConnector(ctx, name, func(stored state.Connector) error {
		if stored.Target == state.TargetStopped { // The worker that runs the connector has not read the stop yet.
			return nil
		}
		return c.store.PutTasks(ctx, name, tasks)
	})
}

// SetTarget pauses, resumes or stops a connector.
func (c *Configs) SetTarget(ctx context.Context, name string, target state.Target) error {
	if _, ok := c.Connectors(ctx)[name]; !ok {
		return refuse(NotFound, "Unknown connector %s", name)
	}
	if target == state.TargetStopped {
		return c.stop(ctx, name)
	}
	return c.store.PutTarget(ctx, name, target)
}

// stop removes a connector's tasks. It returns once they have made their last
// commit, so that an offset edited afterwards is not overwritten.
func (c *Configs) stop(ctx context.Context, name string) error {
	err := c.leader.changeConnector(ctx, name, func(state.Connector) error {
		if err := c.store.PutTasks(ctx, name, nil); err != nil {
			return err
		}
		return c.store.PutTarget(ctx, name, state.TargetStopped)
	})
	if err != nil {
		return err
	}
	if _, err := c.group.awaitView(ctx); err != nil {
		return fmt.Errorf("connector %s is told to stop, but its tasks may still run: %w", name, err)
	}
	return nil
}
