package cluster

import (
	"context"
	"net/http"

	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// Control acts on running work, and on the workers themselves.
type Control struct {
	store    *state.ConfigStore
	configs  *Configs
	statuses *Statuses
	group    *Group
	leader   *leaderAccess
	// calls takes a function to the loop, which calls it with its runners.
	calls chan func(*runners)
}

// onLoop has the loop run call, and waits for it. The loop takes no calls during a rebalance.
func (c *Control) onLoop(ctx context.Context, call func(*runners)) error {
	done := make(chan struct{})
	callAndSignal := func(rs *runners) {
		defer close(done)
		call(rs)
	}
	select {
	case c.calls <- callAndSignal:
		<-done
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// onOwner has the loop run call if the connector or task runs on this worker. Otherwise it returns an [*ElsewhereError].
func (c *Control) onOwner(ctx context.Context, id state.WorkID, call func(*runners)) error {
	if err := c.checkExists(ctx, id); err != nil {
		return err
	}
	v, err := c.group.awaitView(ctx)
	switch {
	case err != nil:
		return err
	case !v.owned[id] && v.generation.IsLeader:
		return &ElsewhereError{URL: v.ownerURLs[id]}
	case !v.owned[id]:
		return &ElsewhereError{URL: v.leaderURL}
	}
	isRunning := false
	err = c.onLoop(ctx, func(rs *runners) {
		isRunning = rs.running[id] != nil
		if isRunning {
			call(rs)
		}
	})
	if err == nil && !isRunning { // A rebalance has taken it away since the view was published.
		return &ElsewhereError{}
	}
	return err
}

func (c *Control) checkExists(ctx context.Context, id state.WorkID) error {
	if _, ok := c.configs.Connectors(ctx)[id.Connector]; !ok {
		return refuse(NotFound, "Unknown connector: %s", id.Connector)
	}
	if !c.store.Snapshot().Has(id) {
		return refuse(NotFound, "Unknown task: %s", id)
	}
	return nil
}

// Restart stops one connector or task, and starts it again.
func (c *Control) Restart(ctx context.Context, id state.WorkID) error {
	return c.onOwner(ctx, id, func(rs *runners) {
		rs.restart(func(other state.WorkID, _ runner) bool { return other == id })
	})
}

// TaskRoute returns the handler that a task serves under name.
func (c *Control) TaskRoute(ctx context.Context, id state.WorkID, name string) (handler http.Handler, err error) {
	err = c.onOwner(ctx, id, func(rs *runners) {
		if task, ok := rs.running[id].(taskRunner); ok {
			handler = task.Route(name)
		}
	})
	if err == nil && handler == nil {
		err = refuse(NotFound, "Task %s serves no route %q; it may not have started yet", id, name)
	}
	return handler, err
}

// RequestRestart has every worker restart its part of a connector, and returns the status with those parts as RESTARTING.
func (c *Control) RequestRestart(ctx context.Context, request state.RestartRequest) (Status, error) {
	if err := c.checkExists(ctx, state.ConnectorID(request.Connector)); err != nil {
		return Status{}, err
	}
	var status Status
	err := c.leader.changeConnector(ctx, request.Connector, func(state.Connector) (err error) {
		status, err = c.statuses.Status(request.Connector)
		if err != nil {
			return err
		}
		return c.store.RequestRestart(ctx, request)
	})
	if err != nil {
		return Status{}, err
	}
	markRestarting := func(task int, s state.Status) state.Status {
		if covers(request, state.WorkID{Connector: request.Connector, Task: task}, s.State) {
			s.State = state.Restarting
		}
		return s
	}
	status.Connector = markRestarting(state.ConnectorItself, status.Connector)
	for task, s := range status.Tasks {
		status.Tasks[task] = markRestarting(task, s)
	}
	return status, nil
}

// covers reports whether a request restarts a connector or task that is in the given state.
func covers(request state.RestartRequest, id state.WorkID, current state.State) bool {
	switch {
	case id.Connector != request.Connector:
		return false
	case id.IsTask() && !request.IncludeTasks:
		return false
	default:
		return !request.OnlyFailed || current == state.Failed
	}
}

// SetLevelEverywhere changes a logger's level on every worker.
func (c *Control) SetLevelEverywhere(ctx context.Context, logger, level string) error {
	return c.store.RequestLevel(ctx, state.LevelRequest{Logger: logger, Level: level})
}

// Health is whether a worker can do its job.
type Health string

// The states of health.
const (
	Healthy   Health = "healthy"
	Starting  Health = "starting"
	Unhealthy Health = "unhealthy"
)

// Health waits, for as long as ctx lasts, until the worker is a member of its group and its loop responds.
func (c *Control) Health(ctx context.Context) Health {
	if c.onLoop(ctx, func(*runners) {}) == nil {
		return Healthy
	}
	if c.group.rebalances.Load() == 0 {
		return Starting
	}
	return Unhealthy
}
