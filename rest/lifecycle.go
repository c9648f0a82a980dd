package rest

import (
	"maps"
	"net/http"
	"slices"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

type workStatus struct {
	// ID is nil for a connector.
	ID       *int        `json:"id,omitempty"`
	State    state.State `json:"state"`
	Trace    *string     `json:"trace,omitempty"`
	WorkerID string      `json:"worker_id"`
	Version  *string     `json:"version"`
}

type connectorStatus struct {
	Name      string       `json:"name"`
	Connector workStatus   `json:"connector"`
	Tasks     []workStatus `json:"tasks"`
	Type      plugins.Kind `json:"type"`
}

func (a *api) workStatusOf(r *request, connector string, task *int, s state.Status) workStatus {
	if s.Trace != nil {
		s.Trace = new(a.maskText(r, connector, *s.Trace))
	}
	return workStatus{ID: task, State: s.State, Trace: s.Trace, WorkerID: s.WorkerID, Version: s.Version}
}

func (a *api) statusOf(r *request, s cluster.Status) connectorStatus {
	status := connectorStatus{Name: s.Name, Connector: a.workStatusOf(r, s.Name, nil, s.Connector), Tasks: []workStatus{}, Type: s.Kind}
	for _, task := range slices.Sorted(maps.Keys(s.Tasks)) {
		status.Tasks = append(status.Tasks, a.workStatusOf(r, s.Name, &task, s.Tasks[task]))
	}
	return status
}

func (a *api) connectorStatus(r *request) (reply, error) {
	status, err := a.worker.Status(r.connector())
	return ok(a.statusOf(r, status)), err
}

func (a *api) taskStatus(r *request) (reply, error) {
	id, err := r.task()
	if err != nil {
		return reply{}, err
	}
	status, _ := a.worker.Status(id.Connector) // then it has no tasks
	task, found := status.Tasks[id.Task]
	if !found {
		return reply{}, failure(http.StatusNotFound, "No status found for task %s", id)
	}
	return ok(a.workStatusOf(r, id.Connector, &id.Task, task)), nil
}

func (a *api) setPaused(paused bool) handler {
	return func(r *request) (reply, error) {
		return reply{status: http.StatusAccepted}, a.worker.SetPaused(r.Context(), r.connector(), paused)
	}
}

func (a *api) stopConnector(r *request) (reply, error) {
	return reply{status: http.StatusNoContent}, a.worker.Stop(r.Context(), r.connector())
}

func (a *api) restartConnector(r *request) (reply, error) {
	restart := state.RestartRequest{Connector: r.connector(), IncludeTasks: r.flag("includeTasks", false), OnlyFailed: r.flag("onlyFailed", false)}
	if !restart.IncludeTasks && !restart.OnlyFailed {
		return reply{status: http.StatusNoContent}, a.worker.Restart(r.Context(), state.ConnectorID(restart.Connector))
	}
	status, err := a.worker.RequestRestart(r.Context(), restart)
	return reply{status: http.StatusAccepted, body: a.statusOf(r, status)}, err
}

func (a *api) restartTask(r *request) (reply, error) {
	id, err := r.task()
	if err != nil {
		return reply{}, err
	}
	return reply{status: http.StatusNoContent}, a.worker.Restart(r.Context(), id)
}

func (a *api) taskRoute(r *request) (reply, error) {
	id, err := r.task()
	if err != nil {
		return reply{}, err
	}
	handler, err := a.worker.TaskRoute(r.Context(), id, r.param("route"))
	mask := func(text string) string { return a.maskText(r, id.Connector, text) }
	return reply{handler: http.HandlerFunc(func(w http.ResponseWriter, raw *http.Request) {
		handler.ServeHTTP(&failureMasker{statusRecorder{ResponseWriter: w}, mask}, raw)
	})}, err
}
