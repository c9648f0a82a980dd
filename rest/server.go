// Package rest serves Connect's REST API for one worker, and forwards the requests that only another worker can answer.
// It is part of the millrace program: other modules cannot name the types it takes.
//
// A request goes through the router (router.go) and the dispatcher (dispatch.go) to one of the handlers that routes.go lists.
// The handlers reach the cluster only through the interfaces in cluster.go.
package rest

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/internal/runtime/logging"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/rest/internal/access"
	"github.com/millrace-cdc/millrace/rest/internal/peer"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	loggerName    = "millrace.rest"

	maxHeaderBytes = 64 << 10
)

// Server is the listeners of one worker.
type Server struct {
	config   *Config
	loggers  *logging.Loggers
	logger   *slog.Logger
	identity cluster.Identity
	tls      *tlsSource
	peers    *peer.Client
	// warning is for the console, and is empty unless the API is open to the network.
	warning string

	servers []*http.Server
	serving sync.WaitGroup
	// handlers is nil until Attach is called.
	handlers atomic.Pointer[handlers]
}

// Listen binds the listeners. Until [Server.Attach] they answer that the worker is starting.
func Listen(ctx context.Context, config *Config, loggers *logging.Loggers) (*Server, error) {
	s := &Server{config: config, loggers: loggers, logger: loggers.Named(loggerName)}
	s.tls = &tlsSource{config: config, logger: s.logger, configs: config.firstTLS, readAt: time.Now()}
	s.peers = peer.NewClient(s.tls.forClient)
	for i, u := range slices.Concat(config.listeners, config.adminListeners) {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", u.Host)
		if err != nil {
			s.Close()
			return nil, fmt.Errorf("cannot listen on %s; stop what uses it, or change listeners: %w", u, err)
		}
		bound := listener.Addr().(*net.TCPAddr)
		if s.identity.URL == "" && u.Scheme == config.advertisedScheme {
			s.identity = config.identity(u, bound)
		}
		if config.access.Exposes(bound) {
			s.warning = access.ExposedWarning
			s.logger.Warn(s.warning, "listener", u.String())
		}
		if u.Scheme == "https" {
			listener = tls.NewListener(listener, &tls.Config{GetConfigForClient: s.tls.forServer})
		}
		forAdmin := i >= len(config.listeners)
		s.serve(listener, forAdmin)
	}
	return s, nil
}

func (c *Config) identity(listener *url.URL, bound *net.TCPAddr) cluster.Identity {
	host := cmp.Or(c.advertisedHost, listener.Hostname())
	if c.advertisedHost == "" && bound.IP.IsUnspecified() {
		host = machineAddress()
	}
	id := net.JoinHostPort(host, strconv.Itoa(cmp.Or(c.advertisedPort, bound.Port)))
	return cluster.Identity{ID: id, URL: listener.Scheme + "://" + id + "/", Bound: bound.AddrPort().Addr().Unmap()}
}

// machineAddress returns an address of this machine, IPv4 if it has one. The host's name would not do, since other pods cannot resolve it.
func machineAddress() string {
	found := "127.0.0.1"
	addresses, _ := net.InterfaceAddrs() // On an error, loopback is all there is.
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() {
			found = network.IP.String()
			if network.IP.To4() != nil {
				break
			}
		}
	}
	return found
}

func (s *Server) serve(listener net.Listener, forAdmin bool) {
	server := &http.Server{
		ReadHeaderTimeout: headerTimeout, ReadTimeout: web.BodyTimeout, WriteTimeout: requestTimeout + web.BodyTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: maxHeaderBytes, ErrorLog: slog.NewLogLogger(s.logger.Handler(), slog.LevelDebug),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch attached := s.handlers.Load(); {
			case attached == nil && r.URL.Path == "/health":
				healthReply(cluster.Starting).Write(w, r)
			case attached == nil:
				web.Errorf(http.StatusServiceUnavailable, "The worker is still starting; try again shortly.").Reply().Write(w, r)
			case forAdmin:
				attached.admin.ServeHTTP(w, r)
			default:
				attached.ordinary.ServeHTTP(w, r)
			}
		}),
	}
	s.servers = append(s.servers, server)
	s.serving.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.logger.Error("a listener has failed; restart the worker", "address", listener.Addr(), "error", err)
		}
	})
}

// Identity returns how other workers reach this one.
func (s *Server) Identity() cluster.Identity { return s.identity }

// LeaderClient returns the client with which this worker calls the leader.
func (s *Server) LeaderClient() cluster.LeaderClient { return s.peers }

// Attach starts to serve the API.
func (s *Server) Attach(c Cluster, worker *spec.Worker) {
	s.handlers.Store(s.newHandlers(c, worker))
	s.logger.Info("serving the REST API", "url", s.identity.URL, "local.only", s.config.access.LocalOnly && !s.config.access.HasLogin())
}

// Close ends every connection.
func (s *Server) Close() {
	for _, server := range s.servers {
		_ = server.Close() // Its only errors are those of closing a listener.
	}
	s.serving.Wait()
	s.peers.Close()
}
