package pipeline

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/converters"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
)

func TestOnlyMillraceDevNeedsNoProperties(t *testing.T) {
	t.Setenv("MILLRACE_WORKER", "")
	open := func(routes http.Handler) (*Cluster, error) {
		server := httptest.NewServer(routes)
		defer server.Close()
		return (&Flags{api: restclient.Flags{URL: server.URL}}).Open(t.Context(), workerconfig.Plugins{Always: converters.Plugins()})
	}
	routes := http.NewServeMux()
	if _, err := open(routes); err == nil || !strings.Contains(err.Error(), "--worker FILE") {
		t.Errorf("another worker gives %v", err)
	}
	routes.HandleFunc("GET /millrace/dev", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"broker":"unused.invalid:19092"}`)
	})
	cluster, err := open(routes)
	if err != nil || cluster.Worker.ConfigLog().Topic != "millrace-dev-config" {
		t.Errorf("millrace dev gives %v, %v", cluster, err)
	}
}
