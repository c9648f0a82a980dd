package rest

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/connectapi"
	"github.com/millrace-cdc/millrace/internal/runtime/logging"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/rest/console"
	"github.com/millrace-cdc/millrace/rest/internal/access"
	"github.com/millrace-cdc/millrace/rest/internal/peer"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// api holds the handlers of Connect's routes. It has no state of its own.
type api struct {
	cluster Cluster
	spec    *spec.Worker
	mask    masker
	loggers *logging.Loggers
	metrics prometheus.Gatherer
}

func (a *api) addConnectRoutes(r router) {
	const connector = "/connectors/{connector}"
	r.add(http.MethodGet, "/", a.serverInfo)
	r.add(http.MethodGet, "/connectors", a.listConnectors)
	r.add(http.MethodPost, "/connectors", a.createConnector)
	r.add(http.MethodGet, connector, a.connectorInfo)
	r.add(http.MethodDelete, connector, recordedAs(consoleapi.ActionRemove, a.deleteConnector))
	r.add(http.MethodGet, connector+"/config", a.connectorConfig)
	r.add(http.MethodPut, connector+"/config", a.putConfig)
	r.add(http.MethodPatch, connector+"/config", a.patchConfig)
	r.add(http.MethodGet, connector+"/status", a.connectorStatus)
	r.add(http.MethodPut, connector+"/pause", recordedAs(consoleapi.ActionPause, a.pauseConnector))
	r.add(http.MethodPut, connector+"/resume", recordedAs(consoleapi.ActionResume, a.resumeConnector))
	r.add(http.MethodPut, connector+"/stop", recordedAs(consoleapi.ActionStop, a.stopConnector))
	r.add(http.MethodPost, connector+"/restart", recordedAs(consoleapi.ActionRestart, a.restartConnector))
	r.add(http.MethodGet, connector+"/tasks", a.taskConfigs)
	r.add(http.MethodGet, connector+"/tasks/{task}/status", a.taskStatus)
	r.add(http.MethodPost, connector+"/tasks/{task}/restart", recordedAs(consoleapi.ActionRestart, a.restartTask))
	r.add(http.MethodGet, connector+"/topics", a.topics)
	r.add(http.MethodPut, connector+"/topics/reset", a.resetTopics)
	r.add(http.MethodGet, connector+"/offsets", a.offsets)
	r.add(http.MethodPatch, connector+"/offsets", recordedAs("set_offsets", a.alterOffsets))
	r.add(http.MethodDelete, connector+"/offsets", recordedAs(consoleapi.ActionReset, a.resetOffsets))
	r.add(http.MethodGet, "/connector-plugins", a.listPlugins)
	r.add(http.MethodGet, "/connector-plugins/{plugin}/config", a.pluginSettings)
	r.add(http.MethodPut, "/connector-plugins/{plugin}/config/validate", a.validate)
	r.add(http.MethodGet, "/millrace"+connector+"/missed", a.gaps)
	r.add(http.MethodDelete, "/millrace"+connector+"/missed", recordedAs(consoleapi.ActionAcknowledge, a.acknowledgeGaps))
	r.add(http.MethodGet, "/millrace"+connector+"/losses", a.losses)
	r.add(http.MethodGet, "/millrace"+connector+"/unresolved", a.unresolved)
	// The task decides which methods its own route takes.
	r.mux.Handle("/millrace"+connector+"/tasks/{task}/{route}", r.serve(access.Authorized(a.taskRoute), maxBodyBytes))

	r.addPublic("/health", a.health) // Probes have no login.
	r.addSigned(http.MethodPost, connector+"/tasks", a.putTasks)
	r.addSigned(http.MethodPut, connector+"/fence", a.fence)
}

func (a *api) addAdminRoutes(r router) {
	r.add(http.MethodGet, "/admin/loggers", a.listLoggers)
	r.add(http.MethodGet, "/admin/loggers/{logger}", a.loggerLevel)
	r.add(http.MethodPut, "/admin/loggers/{logger}", a.setLoggerLevel)
}

// handlers is what the two kinds of listener serve.
type handlers struct{ ordinary, admin http.Handler }

// newHandlers puts the whole API together.
func (s *Server) newHandlers(c Cluster, worker *spec.Worker) *handlers {
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	metrics.MustRegister(c.Metrics...)
	a := &api{cluster: c, spec: worker, mask: masker{spec: worker, configs: c.Configs}, loggers: s.loggers, metrics: metrics}
	d := &dispatcher{
		guard:   access.NewGuard(&s.config.access, c.Group, s.identity.ID, s.loggers),
		relay:   peer.Relay{Client: s.peers, SessionKey: c.Group.SessionKey},
		mask:    a.mask,
		reports: c.Reports,
		logger:  s.logger,
	}

	ordinary := newRouter(d)
	a.addConnectRoutes(ordinary)
	addSetupRoutes(ordinary, worker, s.config.dev)
	if s.config.access.HasLogin() && !s.config.publicMetrics {
		ordinary.add(http.MethodGet, "/metrics", a.prometheusMetrics)
	} else {
		ordinary.addPublic("/metrics", a.prometheusMetrics)
	}
	if s.config.dev != nil {
		ordinary.add(http.MethodGet, "/millrace/dev", func(*web.Request) (web.Reply, error) {
			return web.OK(s.config.dev), nil
		})
	}
	page := &console.Console{
		Configs: c.Configs, Offsets: c.Offsets, Reports: c.Reports, Roster: c.Group.Roster, Spec: worker,
		OwnURL: s.identity.URL, Relay: d.relay, Warning: s.warning,
		Connect: func(r *web.Request) connectapi.Caller { return inProcess{routes: ordinary, outer: r} },
	}
	for _, route := range page.Routes() {
		ordinary.add(route.Method, route.Path, route.Handle)
	}

	admin := ordinary
	if s.config.separateAdmin {
		admin = newRouter(d)
	}
	a.addAdminRoutes(admin)
	if s.config.profiling {
		admin.mux.PathPrefix("/debug/pprof").Handler(d.serve(profile, maxBodyBytes))
	}
	return &handlers{ordinary: d.guard.CheckOrigin(ordinary), admin: d.guard.CheckOrigin(admin)}
}
