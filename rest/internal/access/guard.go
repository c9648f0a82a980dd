package access

import (
	"context"
	"crypto/hmac"
	"encoding/base64"
	"log/slog"
	"net/http"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/internal/runtime/logging"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/rest/internal/peer"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// ErrNonLocal is the answer to a caller with the role [web.NonLocal].
var ErrNonLocal = web.Errorf(http.StatusForbidden, "This worker serves only its own machine, as localhost and with no proxy in between. To reach it from elsewhere, "+
	"%s; or open it to everyone with no login, with listeners=http://0.0.0.0:8083.", loginRemedy)

// Group is what it takes to recognize the other workers. [cluster.Group] documents the methods.
type Group interface {
	SessionKey() []byte
	SigningKey(ctx context.Context) (key *state.SessionKey, required bool, err error)
	Generation() int32
	Members(ctx context.Context) ([]cluster.Member, error)
}

// Guard applies a [Config] to the requests of one worker. It is safe for concurrent use.
type Guard struct {
	config         *Config
	group          Group
	advertisedHost string
	unsigned       *unsignedWorkers
	auditLog       slog.Handler
}

// NewGuard returns the guard of the worker that the others reach at the host:port workerID.
func NewGuard(config *Config, group Group, workerID string, loggers *logging.Loggers) *Guard {
	return &Guard{
		config:         config,
		group:          group,
		advertisedHost: hostOf(workerID),
		unsigned:       &unsignedWorkers{group: group, logger: loggers.Named("millrace.rest"), lock: make(chan struct{}, 1)},
		auditLog:       loggers.Named("millrace.audit").Handler(),
	}
}

// Identify sets a request's Role, User and FromWorker. The body must have been read, since a worker's proof covers it.
func (g *Guard) Identify(r *web.Request) {
	r.FromWorker = g.hasValidProof(r)
	isForwarded := r.URL.Query().Has("forward")
	switch {
	case g.config.HasLogin():
		r.Role = g.config.accounts.roleOf(r.Request)
		if r.Role >= web.Reader {
			r.User, _, _ = r.BasicAuth()
		}
	case !g.config.LocalOnly, r.FromWorker, isLocal(r.Request), isForwarded && g.isUnsignedWorker(r):
		r.Role = web.Anonymous
	default:
		r.Role = web.NonLocal
	}
}

func (g *Guard) hasValidProof(r *web.Request) bool {
	proof := r.Header.Get(peer.ProofHeader)
	if proof == "" {
		return false
	}
	key := g.group.SessionKey()
	return key != nil && hmac.Equal([]byte(proof), []byte(peer.Proof(key, r.Method, r.RequestURI, r.RawBody)))
}

// isUnsignedWorker recognizes a worker that sends no proof, such as Java's. It calls from the
// address of a member of the group, with no proxy in between, and by this worker's advertised name.
func (g *Guard) isUnsignedWorker(r *web.Request) bool {
	return hostOf(r.Host) == g.advertisedHost && !isProxied(r.Header) && g.unsigned.has(r.Context(), RemoteAddress(r.Request))
}

// Require returns the refusal of a caller who lacks the role, or nil.
func Require(r *web.Request, need web.Role) error {
	switch {
	case r.Role >= need:
		return nil
	case r.Role == web.NonLocal:
		return ErrNonLocal
	case r.Role == web.Unauthenticated:
		return web.Errorf(http.StatusUnauthorized, "User cannot access the resource. Log in with basic auth.")
	default:
		return web.Errorf(http.StatusForbidden, "This user may only read; see %s.", readersKey)
	}
}

// Authorized guards an ordinary route: a reader may GET it, and any other method needs the right to make changes.
func Authorized(next web.Handler) web.Handler {
	return func(r *web.Request) (web.Reply, error) {
		need := web.Anonymous
		if r.IsRead() {
			need = web.Reader
		}
		if err := Require(r, need); err != nil {
			return web.Reply{}, err
		}
		return next(r)
	}
}

// Signed guards an internal route, which only workers call: it needs Connect's signature.
// In a group whose protocol has no session key, it is an ordinary route that the group's workers may call too.
func (g *Guard) Signed(next web.Handler) web.Handler {
	return func(r *web.Request) (web.Reply, error) {
		key, required, err := g.group.SigningKey(r.Context())
		if err != nil {
			return web.Reply{}, err
		}
		if !required {
			if r.Role == web.NonLocal && g.isUnsignedWorker(r) {
				r.Role = web.Anonymous
			}
			return Authorized(next)(r)
		}
		if r.Role == web.NonLocal && r.Header.Get(peer.SignatureHeader) == "" {
			return web.Reply{}, ErrNonLocal
		}
		if err := checkSignature(r, key); err != nil {
			return web.Reply{}, err
		}
		r.FromWorker = true
		return next(r)
	}
}

func checkSignature(r *web.Request, key *state.SessionKey) error {
	signature, err := base64.StdEncoding.DecodeString(r.Header.Get(peer.SignatureHeader))
	switch {
	case err != nil || len(signature) == 0:
		return web.Errorf(http.StatusBadRequest, "Internal request missing required signature")
	case r.Header.Get(peer.AlgorithmHeader) != cluster.SigningAlgorithm:
		return web.Errorf(http.StatusBadRequest, "Internal requests must be signed with %s", cluster.SigningAlgorithm)
	case key == nil:
		return web.Errorf(http.StatusServiceUnavailable, "This worker has no session key yet; try again shortly")
	case !hmac.Equal(signature, peer.Sign(key.Key, r.RawBody)):
		return web.Errorf(http.StatusForbidden, "Internal request contained invalid signature.")
	}
	return nil
}
