package restclient

import (
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheFlagsReachAWorkerWithItsOwnAuthority(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	authority, settings := filepath.Join(t.TempDir(), "ca.pem"), filepath.Join(t.TempDir(), "tls.properties")
	err := errors.Join(
		os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600),
		os.WriteFile(settings, []byte("ssl.truststore.location="+authority+" \r\n"), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	call := func(flags Flags) error {
		client, err := flags.Open()
		if err != nil {
			return err
		}
		return client.Get(t.Context(), "/", nil)
	}
	t.Setenv("MILLRACE_URL", server.URL)
	t.Setenv("MILLRACE_TLS", "")
	if err := call(Flags{}); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("without --tls, got %v", err)
	}
	if err := call(Flags{tlsFile: settings}); err != nil {
		t.Errorf("with --tls, got %v", err)
	}
}

func TestASuggestedCommandRepeatsTheFlagsWithoutAPassword(t *testing.T) {
	flags := Flags{URL: "https://ann:secret@w:8443/", tlsFile: "my tls"}
	if got := flags.Repeat(); got != " --url https://w:8443 --tls 'my tls'" {
		t.Errorf("got %q", got)
	}
}
