package rest

import (
	"net/http"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

func (a *api) pauseConnector(r *web.Request) (web.Reply, error) {
	return web.Reply{Status: http.StatusAccepted}, a.cluster.Configs.SetTarget(r.Context(), r.Connector(), state.TargetPaused)
}

func (a *api) resumeConnector(r *web.Request) (web.Reply, error) {
	return web.Reply{Status: http.StatusAccepted}, a.cluster.Configs.SetTarget(r.Context(), r.Connector(), state.TargetStarted)
}

func (a *api) stopConnector(r *web.Request) (web.Reply, error) {
	return web.Reply{Status: http.StatusNoContent}, a.cluster.Configs.SetTarget(r.Context(), r.Connector(), state.TargetStopped)
}

func (a *api) restartConnector(r *web.Request) (web.Reply, error) {
	restart := state.RestartRequest{Connector: r.Connector(), IncludeTasks: r.Flag("includeTasks", false), OnlyFailed: r.Flag("onlyFailed", false)}
	if !restart.IncludeTasks && !restart.OnlyFailed {
		return web.Reply{Status: http.StatusNoContent}, a.cluster.Control.Restart(r.Context(), state.ConnectorID(restart.Connector))
	}
	status, err := a.cluster.Control.RequestRestart(r.Context(), restart)
	return web.Reply{Status: http.StatusAccepted, Body: a.statusOf(r, status)}, err
}

func (a *api) restartTask(r *web.Request) (web.Reply, error) {
	id, err := r.Task()
	if err != nil {
		return web.Reply{}, err
	}
	return web.Reply{Status: http.StatusNoContent}, a.cluster.Control.Restart(r.Context(), id)
}

// taskRoute serves a route that a plugin has added for its task.
func (a *api) taskRoute(r *web.Request) (web.Reply, error) {
	id, err := r.Task()
	if err != nil {
		return web.Reply{}, err
	}
	if !r.IsRead() {
		r.Change = &consoleapi.Change{Action: "signal", Detail: r.Param("route")}
	}
	handler, err := a.cluster.Control.TaskRoute(r.Context(), id, r.Param("route"))
	mask := func(text string) string { return a.mask.text(r, id.Connector, text) }
	return web.Reply{Handler: http.HandlerFunc(func(w http.ResponseWriter, raw *http.Request) {
		handler.ServeHTTP(&errorMasker{statusRecorder{ResponseWriter: w}, mask}, raw)
	})}, err
}

// putTasks is how the worker that runs a connector gives the leader its task configs.
func (a *api) putTasks(r *web.Request) (web.Reply, error) {
	var tasks []connect.Props
	if err := r.Decode(&tasks, "an array of task configs"); err != nil {
		return web.Reply{}, err
	}
	return web.Reply{Status: http.StatusNoContent}, a.cluster.Configs.PutTasks(r.Context(), r.Connector(), tasks)
}

// fence is how the worker that starts an exactly-once task has the leader fence the earlier tasks.
func (a *api) fence(r *web.Request) (web.Reply, error) {
	return web.Reply{Status: http.StatusNoContent}, a.cluster.Fencer.Fence(r.Context(), r.Connector())
}
