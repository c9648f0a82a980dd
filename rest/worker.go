package rest

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/internal/buildinfo"
	"github.com/millrace-cdc/millrace/internal/runtime/logging"
	"github.com/millrace-cdc/millrace/rest/internal/access"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// healthTimeout is Connect's.
const healthTimeout = 10 * time.Second

func (a *api) serverInfo(*web.Request) (web.Reply, error) {
	return web.OK(map[string]string{
		"version": buildinfo.ConnectVersion, "commit": "millrace-" + buildinfo.Version + "-" + buildinfo.Commit,
		"kafka_cluster_id": a.cluster.Group.KafkaClusterID(),
	}), nil
}

func (a *api) health(r *web.Request) (web.Reply, error) {
	ctx, cancel := context.WithTimeout(r.Context(), healthTimeout)
	defer cancel()
	return healthReply(a.cluster.Control.Health(ctx)), nil
}

func healthReply(health cluster.Health) web.Reply {
	status, message := http.StatusOK, "Worker has completed startup and is ready to handle requests."
	switch health {
	case cluster.Starting:
		status, message = http.StatusServiceUnavailable, "Worker is still starting up."
	case cluster.Unhealthy:
		status, message = http.StatusInternalServerError, "Worker has not been a member of its group for 10 seconds. Check that it reaches Kafka."
	}
	return web.Reply{Status: status, Body: map[string]string{"status": string(health), "message": message}}
}

func (a *api) listLoggers(*web.Request) (web.Reply, error) { return web.OK(a.loggers.Levels()), nil }

func (a *api) loggerLevel(r *web.Request) (web.Reply, error) {
	name := r.Param("logger")
	if strings.EqualFold(name, logging.Root) {
		name = logging.Root
	}
	level, found := a.loggers.Levels()[name]
	if !found {
		return web.Reply{}, web.Errorf(http.StatusNotFound, "Logger %s not found.", name)
	}
	return web.OK(level), nil
}

func (a *api) setLoggerLevel(r *web.Request) (web.Reply, error) {
	var body struct {
		Level string `json:"level"`
	}
	if err := r.Decode(&body, `{"level":"DEBUG"}`); err != nil {
		return web.Reply{}, err
	}
	if body.Level == "" {
		return web.Reply{}, web.Errorf(http.StatusBadRequest, "Desired 'level' parameter was not specified in request.")
	}
	level, err := logging.ParseLevel(body.Level)
	if err != nil {
		return web.Reply{}, web.Errorf(http.StatusNotFound, "%v", err)
	}
	if strings.EqualFold(r.URL.Query().Get("scope"), "cluster") {
		return web.Reply{Status: http.StatusNoContent}, a.cluster.Control.SetLevelEverywhere(r.Context(), r.Param("logger"), level)
	}
	affected, err := a.loggers.SetLevel(r.Param("logger"), level)
	return web.OK(affected), err
}

func (a *api) prometheusMetrics(*web.Request) (web.Reply, error) {
	errorLog := slog.NewLogLogger(a.loggers.Named(loggerName).Handler(), slog.LevelWarn)
	return web.Reply{Handler: promhttp.HandlerFor(a.metrics, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, ErrorLog: errorLog})}, nil
}

// profile is closed to readers, since a profile costs CPU and shows the process's internals.
func profile(r *web.Request) (web.Reply, error) {
	if err := access.Require(r, web.Anonymous); err != nil {
		return web.Reply{}, err
	}
	serve := pprof.Index
	switch strings.TrimPrefix(r.URL.Path, "/debug/pprof/") {
	case "profile":
		serve = pprof.Profile
	case "trace":
		serve = pprof.Trace
	}
	return web.Reply{Handler: http.HandlerFunc(serve)}, nil
}
