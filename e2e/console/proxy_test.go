//go:build servers && long

package console

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

const proxyPrefix = "/behind/a/proxy"

// proxy serves a worker under a prefix. It counts the page's changes, and can hold them back, or fail every request.
type proxy struct {
	addr    string
	changes atomic.Int32
	broken  atomic.Bool
	// gate is locked while changes are held back.
	gate sync.RWMutex
}

func startProxy(t *testing.T, worker *testenv.Worker) *proxy {
	p := &proxy{}
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: worker.ID})
	forward.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewServer(http.StripPrefix(proxyPrefix, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.broken.Load() {
			http.Error(w, "Bad Gateway", http.StatusBadGateway)
			return
		}
		if r.URL.Path == consoleapi.ActionPath || r.URL.Path == consoleapi.SavePath {
			p.changes.Add(1)
			p.gate.RLock()
			defer p.gate.RUnlock()
		}
		forward.ServeHTTP(w, r)
	})))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	p.addr = server.Listener.Addr().String()
	return p
}

// holdChanges keeps the changes that the page sends from the worker, until release is called.
func (p *proxy) holdChanges(t *testing.T) (release func()) {
	p.gate.Lock()
	release = sync.OnceFunc(p.gate.Unlock)
	t.Cleanup(release)
	return release
}

func (p *proxy) awaitChanges(t *testing.T, want int32) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if got := p.changes.Load(); got != want {
			return fmt.Errorf("the page has sent %d changes, want %d", got, want)
		}
		return nil
	})
}
