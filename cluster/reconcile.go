package cluster

import (
	"context"
	"sync"

	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
	"github.com/millrace-cdc/millrace/internal/runtime/task/supervisor"
)

// runner is a connector or a task that runs on this worker.
type runner interface {
	// follow takes in the stored connector, and reports false if that needs a new runner.
	follow(stored state.Connector) bool
	State() (current state.State, trace string)
	Stop()
}

// reconcile makes the running work match what is stored and owned.
func (w *Worker) reconcile(snapshot *state.Snapshot) {
	w.stopRunners(func(id state.WorkID) bool {
		return !w.owned[id] || !snapshot.Has(id) || !w.runners[id].follow(snapshot.Connectors[id.Connector])
	})
	for id := range w.owned {
		if w.runners[id] == nil && snapshot.Has(id) {
			w.start(id, snapshot.Connectors[id.Connector])
		}
	}
}

func (w *Worker) start(id state.WorkID, stored state.Connector) {
	w.countRunner(id, 1)
	if !id.IsTask() {
		w.runners[id] = w.startConnector(stored)
		return
	}
	w.runners[id] = taskRunner{revision: stored.TasksRevision, Runner: supervisor.Start(w.host, task.Job{
		ID: id, ConnectorConfig: stored.Config, TaskConfig: stored.Tasks[id.Task], Paused: stored.Target != state.TargetStarted,
		Report:  func(current state.State, trace string) { w.report(id, current, trace) },
		Fence:   func(ctx context.Context) error { return w.requestFencing(ctx, id.Connector) },
		Confirm: func(ctx context.Context) error { return w.confirm(ctx, id, stored.TasksRevision) },
	})}
}

// stopRunners stops the chosen work, and says so in its statuses.
func (w *Worker) stopRunners(chosen func(state.WorkID) bool) {
	stopped := w.halt(chosen)
	snapshot := w.stores.Configs.Snapshot()
	for _, id := range stopped {
		_, exists := snapshot.Connectors[id.Connector]
		switch {
		case !snapshot.Has(id):
			w.stores.Statuses.Delete(id)
		case id.IsTask() || !w.owned[id]: // a connector that stays reports again at once
			w.report(id, state.Unassigned, "")
		}
		if !exists {
			w.stores.Statuses.ResetTopics(id.Connector)
		}
	}
}

// halt stops the chosen work side by side, and waits for it.
func (w *Worker) halt(chosen func(state.WorkID) bool) (stopped []state.WorkID) {
	var stopping sync.WaitGroup
	for id, r := range w.runners {
		if chosen(id) {
			stopping.Go(r.Stop)
			stopped = append(stopped, id)
			delete(w.runners, id)
			w.countRunner(id, -1)
		}
	}
	stopping.Wait()
	return stopped
}

type taskRunner struct {
	*supervisor.Runner
	revision int64
}

func (r taskRunner) follow(stored state.Connector) bool {
	if stored.TasksRevision != r.revision {
		return false
	}
	r.SetPaused(stored.Target != state.TargetStarted)
	return true
}
