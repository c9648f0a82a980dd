package rest

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/connectapi"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/secrets"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/rest/console"
	"github.com/millrace-cdc/millrace/rest/internal/web"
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

func (a *api) infoOf(r *web.Request, stored state.Connector) connectorInfo {
	info := connectorInfo{Name: stored.Name, Config: a.mask.config(r, stored.Config), Tasks: []taskID{}, Type: a.spec.KindOf(stored.Config)}
	for task := range stored.Tasks {
		info.Tasks = append(info.Tasks, taskID{stored.Name, task})
	}
	return info
}

func (a *api) listConnectors(r *web.Request) (web.Reply, error) {
	connectors := a.cluster.Configs.Connectors(r.Context())
	expand := r.URL.Query()["expand"]
	if len(expand) == 0 {
		names := slices.AppendSeq([]string{}, maps.Keys(connectors))
		slices.Sort(names)
		return web.OK(names), nil
	}
	type expansion struct {
		Status *connectorStatus `json:"status,omitempty"`
		Info   *connectorInfo   `json:"info,omitempty"`
	}
	expansions := map[string]expansion{}
	for name, stored := range connectors {
		var e expansion
		if slices.Contains(expand, "status") {
			status, err := a.cluster.Statuses.Status(name)
			if err != nil { // The connector has no status yet, and is left out.
				continue
			}
			e.Status = new(a.statusOf(r, status))
		}
		if slices.Contains(expand, "info") {
			e.Info = new(a.infoOf(r, stored))
		}
		expansions[name] = e
	}
	return web.OK(expansions), nil
}

var targetOfInitialState = map[string]state.Target{
	"": "", "RUNNING": state.TargetStarted, "PAUSED": state.TargetPaused, "STOPPED": state.TargetStopped,
}

func (a *api) createConnector(r *web.Request) (web.Reply, error) {
	const shape = `{"name":"…","config":` + configShape + `}`
	var body struct {
		Name         string   `json:"name"`
		Config       settings `json:"config"`
		InitialState string   `json:"initial_state"`
	}
	var members map[string]json.RawMessage
	if err := cmp.Or(r.Decode(&body, shape), r.Decode(&members, shape)); err != nil {
		return web.Reply{}, err
	}
	for member := range members {
		// tasks and type are ignored. They are in the reply to a GET, which people save and post again.
		if !slices.Contains([]string{"name", "config", "initial_state", "tasks", "type"}, strings.ToLower(member)) {
			return web.Reply{}, web.Errorf(http.StatusBadRequest, "The request's body has the unknown member %q. Expected %s, and perhaps initial_state.", member, shape)
		}
	}
	if body.Config == nil {
		return web.Reply{}, web.Errorf(http.StatusBadRequest, "The request's body has no config. Expected %s.", shape)
	}
	initial, known := targetOfInitialState[strings.ToUpper(strings.TrimSpace(body.InitialState))]
	if !known {
		return web.Reply{}, web.Errorf(http.StatusBadRequest, "initial_state must be RUNNING, PAUSED or STOPPED.")
	}
	name := strings.TrimSpace(body.Name)
	r.BodyConnector = name
	config, err := body.Config.config(name)
	if err != nil {
		return web.Reply{}, err
	}
	r.SentConfig = config
	r.Change = &consoleapi.Change{Action: "create"}
	created, err := a.cluster.Configs.Create(r.Context(), name, config, initial)
	return web.Reply{Status: http.StatusCreated, Body: a.infoOf(r, created), Location: connectapi.Path(name, "")}, err
}

func (a *api) connectorInfo(r *web.Request) (web.Reply, error) {
	stored, err := a.cluster.Configs.Connector(r.Context(), r.Connector())
	return web.OK(a.infoOf(r, stored)), err
}

func (a *api) connectorConfig(r *web.Request) (web.Reply, error) {
	stored, err := a.cluster.Configs.Connector(r.Context(), r.Connector())
	return web.OK(a.mask.config(r, stored.Config)), err
}

// unresolved lists the settings with a placeholder that this worker's config providers cannot fill in.
func (a *api) unresolved(r *web.Request) (web.Reply, error) {
	stored, err := a.cluster.Configs.Connector(r.Context(), r.Connector())
	keys := []string{}
	for _, key := range slices.Sorted(maps.Keys(a.spec.Providers.Unresolved(stored.Config))) {
		keys = append(keys, secrets.Key(key))
	}
	return web.OK(keys), err
}

func (a *api) putConfig(r *web.Request) (web.Reply, error) {
	var body settings
	if err := r.Decode(&body, configShape); err != nil {
		return web.Reply{}, err
	}
	config, err := body.config(r.Connector())
	if err != nil {
		return web.Reply{}, err
	}
	r.SentConfig = config
	a.noteEdit(r, func(stored connect.Props) (connect.Props, []connect.ConfigProblem) {
		return a.spec.Masker().Restore(config, stored)
	})
	stored, existed, err := a.cluster.Configs.Put(r.Context(), r.Connector(), config, r.URL.Query().Get(console.VersionParam))
	if edit, ok := editToForward(err); ok {
		r.RawBody = web.JSON(edit.After)
	}
	if existed {
		return web.OK(a.infoOf(r, stored)), err
	}
	return web.Reply{Status: http.StatusCreated, Body: a.infoOf(r, stored), Location: connectapi.Path(stored.Name, "")}, err
}

func (a *api) patchConfig(r *web.Request) (web.Reply, error) {
	var body settings
	if err := r.Decode(&body, configShape); err != nil {
		return web.Reply{}, err
	}
	changes, err := body.values()
	if err != nil {
		return web.Reply{}, err
	}
	r.SentConfig, _, _ = body.props() // It fails only where values does.
	a.noteEdit(r, func(stored connect.Props) (connect.Props, []connect.ConfigProblem) {
		return a.spec.Masker().Patch(stored, changes, true)
	})
	patched, err := a.cluster.Configs.Patch(r.Context(), r.Connector(), changes, r.Role == web.Admin)
	if edit, ok := editToForward(err); ok {
		r.RawBody = web.JSON(difference(edit.Before, edit.After))
	}
	return web.OK(a.infoOf(r, patched)), err
}

func (a *api) deleteConnector(r *web.Request) (web.Reply, error) {
	return web.Reply{Status: http.StatusNoContent}, a.cluster.Configs.Delete(r.Context(), r.Connector(), r.URL.Query().Get(console.VersionParam))
}

func (a *api) taskConfigs(r *web.Request) (web.Reply, error) {
	type taskInfo struct {
		ID     taskID        `json:"id"`
		Config connect.Props `json:"config"`
	}
	stored, err := a.cluster.Configs.Connector(r.Context(), r.Connector())
	tasks := make([]taskInfo, len(stored.Tasks))
	for task, config := range stored.Tasks {
		tasks[task] = taskInfo{taskID{stored.Name, task}, a.mask.taskConfig(r, config, stored)}
	}
	return web.OK(tasks), err
}
