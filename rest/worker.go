package rest

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/internal/buildinfo"
	"github.com/millrace-cdc/millrace/internal/runtime/logging"
)

// healthTimeout is Connect's.
const healthTimeout = 10 * time.Second

func (a *api) serverInfo(*request) (reply, error) {
	return ok(map[string]string{
		"version": buildinfo.ConnectVersion, "commit": "millrace-" + buildinfo.Version + "-" + buildinfo.Commit,
		"kafka_cluster_id": a.worker.KafkaClusterID(),
	}), nil
}

func (a *api) health(r *request) (reply, error) {
	ctx, cancel := context.WithTimeout(r.Context(), healthTimeout)
	defer cancel()
	return healthReply(a.worker.Health(ctx)), nil
}

func healthReply(health cluster.Health) reply {
	status, message := http.StatusOK, "Worker has completed startup and is ready to handle requests."
	switch health {
	case cluster.Starting:
		status, message = http.StatusServiceUnavailable, "Worker is still starting up."
	case cluster.Unhealthy:
		status, message = http.StatusInternalServerError, "Worker has not been a member of its group for 10 seconds. Check that it reaches Kafka."
	}
	return reply{status: status, body: map[string]string{"status": string(health), "message": message}}
}

func (a *api) listLoggers(*request) (reply, error) { return ok(a.loggers.Levels()), nil }

func (a *api) loggerLevel(r *request) (reply, error) {
	name := r.param("logger")
	if strings.EqualFold(name, logging.Root) {
		name = logging.Root
	}
	level, found := a.loggers.Levels()[name]
	if !found {
		return reply{}, failure(http.StatusNotFound, "Logger %s not found.", name)
	}
	return ok(level), nil
}

func (a *api) setLoggerLevel(r *request) (reply, error) {
	var body struct {
		Level string `json:"level"`
	}
	if err := r.decode(&body, `{"level":"DEBUG"}`); err != nil {
		return reply{}, err
	}
	if body.Level == "" {
		return reply{}, failure(http.StatusBadRequest, "Desired 'level' parameter was not specified in request.")
	}
	level, err := logging.ParseLevel(body.Level)
	if err != nil {
		return reply{}, failure(http.StatusNotFound, "%v", err)
	}
	if strings.EqualFold(r.URL.Query().Get("scope"), "cluster") {
		return reply{status: http.StatusNoContent}, a.worker.SetLevelEverywhere(r.Context(), r.param("logger"), level)
	}
	affected, err := a.loggers.SetLevel(r.param("logger"), level)
	return ok(affected), err
}
