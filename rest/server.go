// Package rest serves Connect's REST API for one worker, and passes on the
// requests that only another worker can answer. It serves the millrace program;
// other modules cannot name the types it takes.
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
)

const (
	headerTimeout = 10 * time.Second
	bodyTimeout   = 30 * time.Second
	idleTimeout   = 2 * time.Minute
	// requestTimeout is Connect's.
	requestTimeout = 90 * time.Second
	maxHeaderBytes = 64 << 10
)

// Server is the listeners of one worker.
type Server struct {
	config   *Config
	loggers  *logging.Loggers
	logger   *slog.Logger
	identity cluster.Identity
	peers    *PeerClient
	exposed  bool

	servers []*http.Server
	serving sync.WaitGroup
	// routes is nil until there is a worker.
	routes atomic.Pointer[routeSets]
}

type routeSets struct{ ordinary, admin http.Handler }

// Listen binds the listeners. Until [Server.Attach] they answer that the worker is starting.
func Listen(ctx context.Context, config *Config, loggers *logging.Loggers) (*Server, error) {
	s := &Server{config: config, loggers: loggers, logger: loggers.Named("millrace.rest"), peers: newPeerClient(config.clientTLS)}
	for i, u := range slices.Concat(config.listeners, config.adminListeners) {
		forAdmin := i >= len(config.listeners)
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", u.Host)
		if err != nil {
			s.Close()
			return nil, fmt.Errorf("cannot listen on %s; stop what uses it, or change listeners: %w", u, err)
		}
		if s.identity.URL == "" && u.Scheme == config.advertisedScheme {
			s.identity = config.identity(u, listener.Addr().(*net.TCPAddr))
		}
		if config.isExposed(listener.Addr().(*net.TCPAddr)) {
			s.exposed = true
			s.logger.Warn(openWarning, "listener", u.String())
		}
		if u.Scheme == "https" {
			listener = tls.NewListener(listener, config.serverTLS)
		}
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

// machineAddress prefers an address to the host's name, which other pods cannot resolve.
func machineAddress() string {
	found := "127.0.0.1"
	addresses, _ := net.InterfaceAddrs() // without any, loopback is all there is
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
		ReadHeaderTimeout: headerTimeout, ReadTimeout: bodyTimeout, WriteTimeout: requestTimeout + bodyTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: maxHeaderBytes, ErrorLog: slog.NewLogLogger(s.logger.Handler(), slog.LevelDebug),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch routes := s.routes.Load(); {
			case routes == nil && r.URL.Path == "/health":
				healthReply(cluster.Starting).write(w, r)
			case routes == nil:
				failure(http.StatusServiceUnavailable, "The worker is still starting; try again shortly.").reply().write(w, r)
			case forAdmin:
				routes.admin.ServeHTTP(w, r)
			default:
				routes.ordinary.ServeHTTP(w, r)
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

// Peers returns the client with which this worker calls the others.
func (s *Server) Peers() *PeerClient { return s.peers }

// Attach starts to serve the API.
func (s *Server) Attach(worker *cluster.Worker, settings *spec.Worker) {
	a := &api{
		config: s.config, worker: worker, spec: settings, loggers: s.loggers, logger: s.logger, peers: s.peers, metrics: newRegistry(worker),
		identity: s.identity, exposed: s.exposed, auditLog: s.loggers.Named("millrace.audit").Handler(),
		unsigned: &unsignedWorkers{worker: worker, logger: s.logger, turn: make(chan struct{}, 1)},
	}
	s.routes.Store(a.routeSets())
	s.logger.Info("serving the REST API", "url", s.identity.URL, "local.only", s.config.localOnly && s.config.accounts.passwords == nil)
}

// Close ends every connection.
func (s *Server) Close() {
	for _, server := range s.servers {
		_ = server.Close() // its only errors are those of closing a listener
	}
	s.serving.Wait()
	s.peers.http.CloseIdleConnections()
}
