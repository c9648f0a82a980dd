package rest

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"strings"

	"github.com/gorilla/mux"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/internal/runtime/logging"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
)

// api answers requests for one worker.
type api struct {
	config   *Config
	worker   *cluster.Worker
	spec     *spec.Worker
	loggers  *logging.Loggers
	logger   *slog.Logger
	peers    *PeerClient
	metrics  *prometheus.Registry
	identity cluster.Identity
	unsigned *unsignedWorkers
	auditLog slog.Handler
	// exposed is whether other machines can make changes with no login.
	exposed bool
}

type handler func(r *request) (reply, error)

// route is one endpoint. Unless it says otherwise, readers may GET and no more.
type route struct {
	method, path string
	handle       handler
}

func (a *api) routeSets() *routeSets {
	const connector = "/connectors/{connector}"
	ordinary, administrative := a.newRouter(), a.newRouter()
	a.mount(ordinary, []route{
		{http.MethodGet, "/", a.serverInfo},
		{http.MethodGet, "/connectors", a.listConnectors},
		{http.MethodPost, "/connectors", a.createConnector},
		{http.MethodGet, connector, a.connectorInfo},
		{http.MethodDelete, connector, a.deleteConnector},
		{http.MethodGet, connector + "/config", a.connectorConfig},
		{http.MethodPut, connector + "/config", a.putConfig},
		{http.MethodPatch, connector + "/config", a.patchConfig},
		{http.MethodGet, connector + "/status", a.connectorStatus},
		{http.MethodPut, connector + "/pause", a.setPaused(true)},
		{http.MethodPut, connector + "/resume", a.setPaused(false)},
		{http.MethodPut, connector + "/stop", a.stopConnector},
		{http.MethodPost, connector + "/restart", a.restartConnector},
		{http.MethodGet, connector + "/tasks", a.taskConfigs},
		{http.MethodGet, connector + "/tasks/{task}/status", a.taskStatus},
		{http.MethodPost, connector + "/tasks/{task}/restart", a.restartTask},
		{http.MethodGet, connector + "/topics", a.topics},
		{http.MethodPut, connector + "/topics/reset", a.resetTopics},
		{http.MethodGet, connector + "/offsets", a.offsets},
		{http.MethodPatch, connector + "/offsets", a.alterOffsets},
		{http.MethodDelete, connector + "/offsets", a.resetOffsets},
		{http.MethodGet, "/connector-plugins", a.listPlugins},
		{http.MethodGet, "/connector-plugins/{plugin}/config", a.pluginSettings},
		{http.MethodPut, "/connector-plugins/{plugin}/config/validate", a.validate},
		{http.MethodGet, "/millrace", statusPage},
		{http.MethodGet, "/millrace/page/{file}", pageFile},
		{http.MethodGet, "/millrace/overview", a.overview},
		{http.MethodGet, "/millrace/series", a.series},
		{http.MethodGet, "/millrace" + connector + "/missed", a.gaps},
		{http.MethodDelete, "/millrace" + connector + "/missed", a.acknowledgeGaps},
	})
	ordinary.Handle("/millrace"+connector+"/tasks/{task}/{route}", a.endpoint(authorized(a.taskRoute), maxBodyBytes))
	metrics := passTo(a.metricsHandler())
	if a.config.accounts.passwords != nil && !a.config.publicMetrics {
		metrics = authorized(metrics)
	}
	ordinary.Handle("/metrics", a.endpoint(metrics, maxBodyBytes)).Methods(http.MethodGet, http.MethodHead)
	// Probes have no login, and workers sign their requests instead.
	ordinary.Handle("/health", a.endpoint(a.health, maxBodyBytes)).Methods(http.MethodGet, http.MethodHead)
	ordinary.Handle(connector+"/tasks", a.endpoint(a.signed(a.putTasks), maxSignedBodyBytes)).Methods(http.MethodPost)
	ordinary.Handle(connector+"/fence", a.endpoint(a.signed(a.fence), maxSignedBodyBytes)).Methods(http.MethodPut)

	if !a.config.adminApart {
		administrative = ordinary
	}
	a.mount(administrative, []route{
		{http.MethodGet, "/admin/loggers", a.listLoggers},
		{http.MethodGet, "/admin/loggers/{logger}", a.loggerLevel},
		{http.MethodPut, "/admin/loggers/{logger}", a.setLoggerLevel},
	})
	if a.config.profiling {
		administrative.PathPrefix("/debug/pprof").Handler(a.endpoint(profile, maxBodyBytes))
	}
	return &routeSets{ordinary: a.front(ordinary), admin: a.front(administrative)}
}

func (a *api) newRouter() *mux.Router {
	refusal := func(status int, message string) http.Handler {
		return a.endpoint(func(r *request) (reply, error) {
			if r.role == outsider {
				return reply{}, errOutsider
			}
			return failure(status, "%s", message).reply(), nil
		}, maxBodyBytes)
	}
	router := mux.NewRouter().UseEncodedPath().SkipClean(true)
	router.NotFoundHandler = refusal(http.StatusNotFound, "HTTP 404 Not Found")
	router.MethodNotAllowedHandler = refusal(http.StatusMethodNotAllowed, "HTTP 405 Method Not Allowed")
	return router
}

func (a *api) mount(router *mux.Router, routes []route) {
	for _, r := range routes {
		methods := []string{r.method}
		if r.method == http.MethodGet {
			methods = append(methods, http.MethodHead)
		}
		router.Handle(r.path, a.endpoint(authorized(r.handle), maxBodyBytes)).Methods(methods...)
	}
}

func authorized(next handler) handler {
	return func(r *request) (reply, error) {
		need := anonymous
		if r.isRead() {
			need = reader
		}
		if err := r.role.require(need); err != nil {
			return reply{}, err
		}
		return next(r)
	}
}

// front deals with browsers and trailing slashes, ahead of the routes.
func (a *api) front(router http.Handler) http.Handler {
	return a.config.cors.guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path := r.URL.EscapedPath(); len(path) > 1 && strings.HasSuffix(path, "/") {
			r.URL.Path, r.URL.RawPath = strings.TrimSuffix(r.URL.Path, "/"), strings.TrimSuffix(path, "/")
		}
		router.ServeHTTP(w, r)
	}))
}

func (a *api) endpoint(handle handler, bodyLimit int64) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, raw *http.Request) {
		ctx, cancel := context.WithTimeout(raw.Context(), requestTimeout)
		defer cancel()
		r := &request{Request: raw.WithContext(ctx)}
		var answer reply
		err := r.readBody(w, bodyLimit)
		a.identify(r)
		if err == nil {
			answer, err = handle(r)
		}
		if elsewhere, ok := errors.AsType[*cluster.ElsewhereError](err); ok {
			answer, err = a.forward(r, elsewhere)
		}
		if errors.Is(err, errOutsider) {
			w.Header().Set(closedHeader, "true")
		}
		if err != nil {
			answer = a.failureReply(r, err)
		}
		recorder := &statusRecorder{ResponseWriter: w, status: http.StatusOK}
		answer.write(recorder, r.Request)
		a.audit(r, recorder.status)
	})
}

func (a *api) failureReply(r *request, err error) reply {
	known := *explain(err)
	// A caller who is not let in gets only fixed texts, in which a mask would show a word to be the password.
	if r.role >= reader {
		known.Message = a.maskText(r, r.subject(), known.Message)
	}
	if known.Code >= http.StatusInternalServerError {
		a.logger.Warn("a request failed", "method", r.Method, "path", r.URL.Path, "error", known.Message)
	}
	return known.reply()
}

func passTo(h http.Handler) handler {
	return func(*request) (reply, error) { return reply{handler: h}, nil }
}

func profile(r *request) (reply, error) {
	serve := pprof.Index
	switch strings.TrimPrefix(r.URL.Path, "/debug/pprof/") {
	case "profile":
		serve = pprof.Profile
	case "trace":
		serve = pprof.Trace
	}
	return reply{handler: http.HandlerFunc(serve)}, r.role.require(anonymous)
}
