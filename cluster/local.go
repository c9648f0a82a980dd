package cluster

import (
	"context"
	"net/http"

	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// onOwner runs call on the loop if this worker runs the work, and otherwise says where to ask.
func (w *Worker) onOwner(ctx context.Context, id state.WorkID, call func(runner)) error {
	if err := w.checkRestartable(ctx, id); err != nil {
		return err
	}
	v, err := w.awaitView(ctx)
	switch {
	case err != nil:
		return err
	case !v.owned[id] && v.generation.IsLeader:
		return &ElsewhereError{URL: v.owners[id]}
	case !v.owned[id]:
		return &ElsewhereError{URL: v.leaderURL}
	}
	ran := false
	err = w.onLoop(ctx, func() {
		ran = w.runners[id] != nil
		if ran {
			call(w.runners[id])
		}
	})
	if err == nil && !ran {
		return &ElsewhereError{}
	}
	return err
}

func (w *Worker) checkRestartable(ctx context.Context, id state.WorkID) error {
	if _, ok := w.Connectors(ctx)[id.Connector]; !ok {
		return refuse(NotFound, "Unknown connector: %s", id.Connector)
	}
	if !w.stores.Configs.Snapshot().Has(id) {
		return refuse(NotFound, "Unknown task: %s", id)
	}
	return nil
}

// Restart starts one connector or task anew.
func (w *Worker) Restart(ctx context.Context, id state.WorkID) error {
	return w.onOwner(ctx, id, func(runner) { w.restart(func(other state.WorkID) bool { return other == id }) })
}

// TaskRoute returns what a task serves under name.
func (w *Worker) TaskRoute(ctx context.Context, id state.WorkID, name string) (handler http.Handler, err error) {
	err = w.onOwner(ctx, id, func(r runner) {
		if task, ok := r.(taskRunner); ok {
			handler = task.Route(name)
		}
	})
	if err == nil && handler == nil {
		err = refuse(NotFound, "Task %s serves no route %q; it may not have started yet", id, name)
	}
	return handler, err
}

// RequestRestart has every worker restart its part of a connector, and returns
// the status with those parts as RESTARTING.
func (w *Worker) RequestRestart(ctx context.Context, request state.RestartRequest) (status Status, err error) {
	if err := w.checkRestartable(ctx, state.ConnectorID(request.Connector)); err != nil {
		return status, err
	}
	err = w.changeConnector(ctx, request.Connector, func(state.Connector) error {
		if status, err = w.Status(request.Connector); err != nil {
			return err
		}
		return w.stores.Configs.RequestRestart(ctx, request)
	})
	mark := func(task int, s state.Status) state.Status {
		if covers(request, state.WorkID{Connector: request.Connector, Task: task}, s.State) {
			s.State = state.Restarting
		}
		return s
	}
	status.Connector = mark(state.ConnectorItself, status.Connector)
	for task, s := range status.Tasks {
		status.Tasks[task] = mark(task, s)
	}
	return status, err
}

func covers(request state.RestartRequest, id state.WorkID, current state.State) bool {
	return id.Connector == request.Connector && (request.IncludeTasks || !id.IsTask()) && (!request.OnlyFailed || current == state.Failed)
}

// obey carries out the commands that came through the config topic.
func (w *Worker) obey(requests state.Requests) {
	for _, request := range requests.Restarts {
		w.restart(func(id state.WorkID) bool {
			current, _ := w.runners[id].State()
			return covers(request, id, current)
		})
	}
	for _, request := range requests.Levels {
		if _, err := w.loggers.SetLevel(request.Logger, request.Level); err != nil {
			w.logger.Warn("ignoring a request to change a log level", "error", err)
		}
	}
}

func (w *Worker) restart(chosen func(state.WorkID) bool) {
	for _, id := range w.halt(chosen) {
		w.report(id, state.Restarting, "")
	}
	w.reconcile(w.stores.Configs.Snapshot())
}
