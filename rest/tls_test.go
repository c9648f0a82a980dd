package rest

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/logging"
	"github.com/millrace-cdc/millrace/internal/testkit/testcert"
)

// listenWithTLS starts a worker whose certificate is in a folder, as in a pod.
func listenWithTLS(t *testing.T, dir, certificateName string) *Server {
	t.Helper()
	var config Config
	must(t, connect.Parse(&config, connect.Props{
		"listeners": "https://127.0.0.1:0", "millrace.rest.certificate.name": certificateName, "listeners.https.ssl.client.auth": "required",
		"listeners.https.ssl.keystore.location": dir, "listeners.https.ssl.truststore.location": filepath.Join(dir, "ca.crt"),
	}))
	server, err := Listen(t.Context(), &config, logging.New(slog.DiscardHandler, "OFF"))
	must(t, err)
	t.Cleanup(server.Close)
	return server
}

// issue writes a certificate for millrace.svc from a new authority.
func issue(t *testing.T, dir string) string {
	t.Helper()
	authority := testcert.NewAuthority(t, "authority")
	issued := authority.Issue(t, testcert.Request{Name: "worker", Hosts: []string{"millrace.svc"}})
	for name, text := range map[string]string{"tls.key": issued.KeyPEM(t), "tls.crt": issued.ChainPEM(), "ca.crt": authority.ChainPEM()} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

// accepted is how a worker that is still starting answers, once the handshake has succeeded.
const accepted = "answered 503"

func checkCall(t *testing.T, from, to *Server, want string) {
	t.Helper()
	from.peers.Close()
	err := from.peers.Fence(t.Context(), cluster.Leader{URL: to.Identity().URL}, "orders")
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("a call gives %v, want %q", err, want)
	}
}

func TestWorkersCheckTheNameInASharedCertificate(t *testing.T) {
	dir := issue(t, t.TempDir())
	for name, want := range map[string]string{"millrace.svc": accepted, "other.svc": "not other.svc", "": "certificate for 127.0.0.1"} {
		worker := listenWithTLS(t, dir, name)
		checkCall(t, worker, worker, want)
	}
}

func TestAWorkerTakesUpARenewedCertificate(t *testing.T) {
	dir := issue(t, t.TempDir())
	old := listenWithTLS(t, dir, "millrace.svc")
	renewed := listenWithTLS(t, issue(t, dir), "millrace.svc")
	setReadAt := func(at time.Time) {
		old.tls.mu.Lock()
		defer old.tls.mu.Unlock()
		old.tls.readAt = at
	}
	setReadAt(time.Now().Add(time.Hour))
	checkCall(t, renewed, old, "unknown authority")

	setReadAt(time.Time{})
	checkCall(t, renewed, old, accepted)
	checkCall(t, old, renewed, accepted)

	must(t, os.WriteFile(filepath.Join(dir, "tls.crt"), []byte("half written"), 0o600))
	setReadAt(time.Time{})
	checkCall(t, renewed, old, accepted)
}
