package rest

import (
	"maps"
	"net/http"
	"slices"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/rest/internal/web"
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

func (a *api) workStatusOf(r *web.Request, connector string, task *int, s state.Status) workStatus {
	if s.Trace != nil {
		s.Trace = new(a.mask.text(r, connector, *s.Trace))
	}
	return workStatus{ID: task, State: s.State, Trace: s.Trace, WorkerID: s.WorkerID, Version: s.Version}
}

func (a *api) statusOf(r *web.Request, s cluster.Status) connectorStatus {
	status := connectorStatus{Name: s.Name, Connector: a.workStatusOf(r, s.Name, nil, s.Connector), Tasks: []workStatus{}, Type: s.Kind}
	for _, task := range slices.Sorted(maps.Keys(s.Tasks)) {
		status.Tasks = append(status.Tasks, a.workStatusOf(r, s.Name, &task, s.Tasks[task]))
	}
	return status
}

func (a *api) connectorStatus(r *web.Request) (web.Reply, error) {
	status, err := a.cluster.Statuses.Status(r.Connector())
	return web.OK(a.statusOf(r, status)), err
}

func (a *api) taskStatus(r *web.Request) (web.Reply, error) {
	id, err := r.Task()
	if err != nil {
		return web.Reply{}, err
	}
	status, _ := a.cluster.Statuses.Status(id.Connector) // On an error the status has no tasks.
	task, found := status.Tasks[id.Task]
	if !found {
		return web.Reply{}, web.Errorf(http.StatusNotFound, "No status found for task %s", id)
	}
	return web.OK(a.workStatusOf(r, id.Connector, &id.Task, task)), nil
}

func (a *api) topics(r *web.Request) (web.Reply, error) {
	topics, err := a.cluster.Statuses.Topics(r.Connector())
	return web.OK(map[string]map[string][]string{r.Connector(): {"topics": topics}}), err
}

func (a *api) resetTopics(r *web.Request) (web.Reply, error) {
	return web.Reply{Status: http.StatusAccepted}, a.cluster.Statuses.ResetTopics(r.Connector())
}

func (a *api) gaps(r *web.Request) (web.Reply, error) {
	gaps, err := a.cluster.Statuses.Gaps(r.Context(), r.Connector())
	return web.OK(gaps), err
}

func (a *api) losses(r *web.Request) (web.Reply, error) {
	losses, err := a.cluster.Statuses.Losses(r.Context(), r.Connector())
	return web.OK(losses), err
}

func (a *api) acknowledgeGaps(r *web.Request) (web.Reply, error) {
	gaps, err := a.cluster.Statuses.AcknowledgeGaps(r.Context(), r.Connector())
	return web.OK(gaps), err
}
