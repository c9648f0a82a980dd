package rest

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

type taskID struct {
	Connector string `json:"connector"`
	Task      int    `json:"task"`
}

type connectorInfo struct {
	Name   string        `json:"name"`
	Config connect.Props `json:"config"`
	Tasks  []taskID      `json:"tasks"`
	Type   plugins.Kind  `json:"type"`
}

func (a *api) infoOf(r *request, stored state.Connector) connectorInfo {
	info := connectorInfo{Name: stored.Name, Config: a.maskConfig(r, stored.Config), Tasks: []taskID{}, Type: a.worker.KindOf(stored)}
	for task := range stored.Tasks {
		info.Tasks = append(info.Tasks, taskID{stored.Name, task})
	}
	return info
}

func (a *api) listConnectors(r *request) (reply, error) {
	connectors, expand := a.worker.Connectors(r.Context()), r.URL.Query()["expand"]
	if len(expand) == 0 {
		names := slices.AppendSeq([]string{}, maps.Keys(connectors))
		slices.Sort(names)
		return ok(names), nil
	}
	type expansion struct {
		Status *connectorStatus `json:"status,omitempty"`
		Info   *connectorInfo   `json:"info,omitempty"`
	}
	expansions := map[string]expansion{}
	for name, stored := range connectors {
		var e expansion
		if slices.Contains(expand, "status") {
			status, err := a.worker.Status(name)
			if err != nil { // it has none yet
				continue
			}
			e.Status = new(a.statusOf(r, status))
		}
		if slices.Contains(expand, "info") {
			e.Info = new(a.infoOf(r, stored))
		}
		expansions[name] = e
	}
	return ok(expansions), nil
}

var targetOfInitialState = map[string]state.Target{
	"": "", "RUNNING": state.TargetStarted, "PAUSED": state.TargetPaused, "STOPPED": state.TargetStopped,
}

func (a *api) createConnector(r *request) (reply, error) {
	const shape = `{"name":"…","config":` + configShape + `}`
	var body struct {
		Name         string   `json:"name"`
		Config       settings `json:"config"`
		InitialState string   `json:"initial_state"`
	}
	var members map[string]json.RawMessage
	if err := cmp.Or(r.decode(&body, shape), r.decode(&members, shape)); err != nil {
		return reply{}, err
	}
	for member := range members {
		// The last two come with a connector that was saved from GET.
		if !slices.Contains([]string{"name", "config", "initial_state", "tasks", "type"}, strings.ToLower(member)) {
			return reply{}, failure(http.StatusBadRequest, "The request's body has the unknown member %q. Expected %s, and perhaps initial_state.", member, shape)
		}
	}
	if body.Config == nil {
		return reply{}, failure(http.StatusBadRequest, "The request's body has no config. Expected %s.", shape)
	}
	initial, known := targetOfInitialState[strings.ToUpper(strings.TrimSpace(body.InitialState))]
	if !known {
		return reply{}, failure(http.StatusBadRequest, "initial_state must be RUNNING, PAUSED or STOPPED.")
	}
	name := strings.TrimSpace(body.Name)
	r.created = name
	config, err := body.Config.config(name)
	if err != nil {
		return reply{}, err
	}
	r.sent = config
	created, err := a.worker.Create(r.Context(), name, config, initial)
	return reply{status: http.StatusCreated, body: a.infoOf(r, created), location: connectorPath(name)}, err
}

func (a *api) connectorInfo(r *request) (reply, error) {
	stored, err := a.worker.Connector(r.Context(), r.connector())
	return ok(a.infoOf(r, stored)), err
}

func (a *api) connectorConfig(r *request) (reply, error) {
	stored, err := a.worker.Connector(r.Context(), r.connector())
	return ok(a.maskConfig(r, stored.Config)), err
}

func (a *api) putConfig(r *request) (reply, error) {
	var body settings
	if err := r.decode(&body, configShape); err != nil {
		return reply{}, err
	}
	config, err := body.config(r.connector())
	if err != nil {
		return reply{}, err
	}
	r.sent = config
	stored, existed, err := a.worker.Put(r.Context(), r.connector(), config)
	if checked, ok := checkedHere(err); ok {
		r.body = jsonOf(checked.After)
	}
	if existed {
		return ok(a.infoOf(r, stored)), err
	}
	return reply{status: http.StatusCreated, body: a.infoOf(r, stored), location: connectorPath(stored.Name)}, err
}

func (a *api) patchConfig(r *request) (reply, error) {
	var body settings
	if err := r.decode(&body, configShape); err != nil {
		return reply{}, err
	}
	changes, err := body.values()
	if err != nil {
		return reply{}, err
	}
	r.sent, _, _ = body.props() // values would have failed too
	patched, err := a.worker.Patch(r.Context(), r.connector(), changes, r.role == admin)
	if checked, ok := checkedHere(err); ok {
		r.body = jsonOf(difference(checked.Before, checked.After))
	}
	return ok(a.infoOf(r, patched)), err
}

func (a *api) deleteConnector(r *request) (reply, error) {
	return reply{status: http.StatusNoContent}, a.worker.Delete(r.Context(), r.connector())
}

func (a *api) taskConfigs(r *request) (reply, error) {
	type taskInfo struct {
		ID     taskID        `json:"id"`
		Config connect.Props `json:"config"`
	}
	stored, err := a.worker.Connector(r.Context(), r.connector())
	tasks := make([]taskInfo, len(stored.Tasks))
	for task, config := range stored.Tasks {
		if r.role != admin {
			config = a.spec.Masker().Task(config, stored.Config, stored.TasksConfig)
		}
		tasks[task] = taskInfo{taskID{stored.Name, task}, config}
	}
	return ok(tasks), err
}

func (a *api) topics(r *request) (reply, error) {
	topics, err := a.worker.Topics(r.connector())
	return ok(map[string]map[string][]string{r.connector(): {"topics": topics}}), err
}

func (a *api) resetTopics(r *request) (reply, error) {
	return reply{status: http.StatusAccepted}, a.worker.ResetTopics(r.connector())
}
