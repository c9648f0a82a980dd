package console

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gorilla/mux"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/rest/internal/peer"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

type fakeCluster struct {
	members []cluster.Member
	err     error
}

func (fakeCluster) Connectors(context.Context) map[string]state.Connector {
	return map[string]state.Connector{"orders": {}}
}

func (fakeCluster) Topics(connector string) ([]string, error) {
	return []string{"shop." + connector}, nil
}

func (f fakeCluster) Members(context.Context) ([]cluster.Member, error) { return f.members, f.err }

// handlerOf serves a console's routes to a reader, and ignores a final slash as the REST API does.
func handlerOf(c *Console) http.Handler {
	router := mux.NewRouter().UseEncodedPath().SkipClean(true)
	for _, route := range c.Routes() {
		router.HandleFunc(route.Path+"{slash:/?}", func(w http.ResponseWriter, r *http.Request) {
			reply, err := route.Handle(&web.Request{Request: r, Role: web.Reader})
			if refusal, ok := errors.AsType[*web.Error](err); ok {
				reply = refusal.Reply()
			}
			reply.Write(w, r)
		})
	}
	return router
}

func get(t *testing.T, c *Console, path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil)
	r.Header.Set("Authorization", "the caller's login")
	handlerOf(c).ServeHTTP(w, r)
	return w
}

func metricsOf(connector string, value float64) prometheus.Gatherer {
	registry := prometheus.NewRegistry()
	lag := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "lag"}, []string{"connector"})
	lag.WithLabelValues(connector).Set(value)
	lag.WithLabelValues("with no figure yet").Set(math.NaN())
	registry.MustRegister(lag, prometheus.NewGauge(prometheus.GaugeOpts{Name: "of_no_connector"}))
	return registry
}

func TestTheOverviewHasEveryWorkersFigures(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "the caller's login" {
			handlerOf(&Console{Metrics: metricsOf("users", 2)}).ServeHTTP(w, r)
		}
	}))
	defer other.Close()
	java := httptest.NewServer(http.NotFoundHandler())
	defer java.Close()
	client := peer.NewClient(nil)
	defer client.Close()
	c := &Console{
		GroupID: "g", OwnURL: "http://own:8083/", Metrics: metricsOf("orders", 1), Warning: "open",
		Cluster: fakeCluster{members: []cluster.Member{{URL: "http://own:8083/", IsLeader: true}, {URL: other.URL}, {URL: java.URL}}},
		Relay:   peer.Relay{Client: client, SessionKey: func() []byte { return nil }},
	}
	want := fmt.Sprintf(`{"group":"g","warning":"open","may_change":false,"workers":[`+
		`{"id":"own:8083","leader":true,"samples":[{"name":"lag","labels":{"connector":"orders"},"value":1}]},`+
		`{"id":"%s","leader":false,"samples":[{"name":"lag","labels":{"connector":"users"},"value":2}]},`+
		`{"id":"%s","leader":false,"samples":[],"problem":"It gives no figures (status 404); a Java worker has none."}],`+
		`"topics":{"orders":["shop.orders"]}}`+"\n", other.Listener.Addr(), java.Listener.Addr())
	if got := get(t, c, "/millrace/overview").Body.String(); got != want {
		t.Errorf("got  %swant %s", got, want)
	}

	c.Cluster = fakeCluster{err: errors.New("no broker")}
	if got := get(t, c, "/millrace/overview").Body.String(); !strings.Contains(got, `"workers":[]`) || !strings.Contains(got, `"problem":"no broker"`) {
		t.Errorf("without Kafka: %s", got)
	}
}
