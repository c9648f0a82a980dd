package rest

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/planner"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/rest/internal/access"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

const planTimeout = time.Minute

// setupAPI serves the guided set-up of a pipeline. It has the worker log in wherever the caller says, as a new connector would.
type setupAPI struct {
	worker *spec.Worker
	// dev is nil unless the worker is that of millrace dev.
	dev *consoleapi.DevServers
	// planning allows one plan at a time, since each holds the definitions of all its tables.
	planning sync.Mutex
}

func addSetupRoutes(r router, worker *spec.Worker, dev *consoleapi.DevServers) {
	a := &setupAPI{worker: worker, dev: dev}
	r.add(http.MethodGet, consoleapi.SetupClusterPath, a.showCluster)
	r.add(http.MethodPost, consoleapi.SetupPlanPath, a.plan)
}

func (a *setupAPI) cluster() consoleapi.SetupCluster {
	return consoleapi.SetupCluster{Kafka: planner.KafkaSettings(a.worker, a.worker.Props()), Dev: a.dev}
}

func (a *setupAPI) showCluster(r *web.Request) (web.Reply, error) {
	return web.OK(a.cluster()), access.Require(r, web.Anonymous)
}

func (a *setupAPI) plan(r *web.Request) (web.Reply, error) {
	var request consoleapi.SetupRequest
	if err := r.Decode(&request, `{"name":"shop","servers":[{"address":"mysql:3306","user":"cdc"}]}`); err != nil {
		return web.Reply{}, err
	}
	if !a.planning.TryLock() {
		return web.Reply{}, web.Errorf(http.StatusTooManyRequests, "This worker is planning another pipeline. Try again within a minute.")
	}
	defer a.planning.Unlock()
	ctx, cancel := context.WithTimeoutCause(r.Context(), planTimeout,
		errors.New("Looking at the servers took more than a minute. Choose fewer databases, or run millrace init, which has no such limit."))
	defer cancel()
	return web.OK(planner.Plan(ctx, a.worker, a.cluster(), request)), nil
}
