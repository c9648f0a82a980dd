package rest

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/logging"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// secret is the password of the connector that every test starts with.
const secret = "hush-hush"

// source and converter are plugins that only have settings.
type (
	source    struct{ connect.SourceConnector }
	converter struct{ connect.Converter }
)

func (source) Define(d *connect.ConfigDef) {
	d.String(new(string), "host", "Where to connect.").Required().Alias("server")
	d.Password(new(string), "phrase", "")
}

func (converter) Define(d *connect.ConfigDef) {
	d.Bool(new(bool), "pretty", "Indent.").Default("false")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newFakeCluster has the connector orders, whose one task has failed with the secret in its trace.
func newFakeCluster(t *testing.T) *fakeCluster {
	t.Helper()
	registry, err := plugins.New(
		connect.SourcePlugin{PluginInfo: connect.PluginInfo{Class: "test.Source", Version: "1.0"}, New: func() connect.SourceConnector { return source{} }},
		connect.ConverterPlugin{PluginInfo: connect.PluginInfo{Class: "test.Plain"}, New: func() connect.Converter { return converter{} }})
	must(t, err)
	worker := &spec.Worker{Plugins: registry}
	must(t, connect.Parse(worker, connect.Props{
		"bootstrap.servers": "127.0.0.1:1", "group.id": "g", "key.converter": "Plain", "value.converter": "Plain", "header.converter": "Plain",
	}))
	config := connect.Props{"name": "orders", "connector.class": "Source", "phrase": secret}
	return &fakeCluster{
		spec: worker, health: cluster.Healthy, sessionKey: []byte("session key"), topics: []string{"shop.orders"},
		connectors: map[string]state.Connector{"orders": {Name: "orders", Config: config, Target: state.TargetStarted, Tasks: []connect.Props{{"copy": secret}}}},
		statuses: map[string]cluster.Status{"orders": {
			Name: "orders", Kind: plugins.Source, Connector: state.Status{State: state.Running, WorkerID: "w:1", Version: new("1.0")},
			Tasks: map[int]state.Status{0: {State: state.Failed, WorkerID: "w:2", Trace: new("refused " + secret)}},
		}},
	}
}

// testAPI is the API of one worker of a fake cluster.
type testAPI struct {
	*fakeCluster
	t      *testing.T
	server *Server
	log    *strings.Builder
}

// listen starts a server on a free port of loopback. It serves only its own machine, unless props has listeners.
func listen(t *testing.T, props connect.Props) *testAPI {
	t.Helper()
	var config Config
	must(t, connect.Parse(&config, connect.Props{"listeners": "http://127.0.0.1:0"}.With(props)))
	if props["listeners"] == "" {
		config.KeepLocal()
	}
	log := &strings.Builder{}
	server, err := Listen(t.Context(), &config, logging.New(slog.NewTextHandler(log, nil), "INFO"))
	must(t, err)
	t.Cleanup(server.Close)
	return &testAPI{fakeCluster: newFakeCluster(t), t: t, server: server, log: log}
}

func newAPI(t *testing.T, props connect.Props) *testAPI {
	t.Helper()
	a := listen(t, props)
	a.server.Attach(a.cluster(), a.spec)
	return a
}

// loginProps gives a worker the admin ann and the reader bob.
func loginProps(t *testing.T) connect.Props {
	t.Helper()
	accounts, jaas := filepath.Join(t.TempDir(), "accounts"), filepath.Join(t.TempDir(), "jaas")
	must(t, os.WriteFile(accounts, []byte("ann=ann-password\nbob=bob-password\n"), 0o600))
	must(t, os.WriteFile(jaas, fmt.Appendf(nil, `KafkaConnect { PropertyFileLoginModule required file="%s"; };`, accounts), 0o600))
	return connect.Props{
		"rest.extension.classes": "org.apache.kafka.connect.rest.basic.auth.extension.BasicAuthSecurityRestExtension",
		LoginConfigKey:           jaas, "millrace.rest.readonly.users": "bob",
	}
}

type option func(*http.Request)

func as(user string) option {
	return func(r *http.Request) { r.SetBasicAuth(user, user+"-password") }
}

func header(name, value string) option { return func(r *http.Request) { r.Header.Set(name, value) } }

// fromElsewhere makes a request look as if another machine had sent it.
func fromElsewhere(r *http.Request) { r.RemoteAddr = "192.0.2.1:1234" }

// call hands a request such as "GET /connectors" to the handler of the ordinary listeners, as a caller on this machine.
func (a *testAPI) call(request, body string, options ...option) reply {
	return a.callHandler(a.server.servers[0].Handler, request, body, options...)
}

func (a *testAPI) callHandler(handler http.Handler, request, body string, options ...option) reply {
	method, path, _ := strings.Cut(request, " ")
	r := httptest.NewRequestWithContext(context.Background(), method, path, strings.NewReader(body))
	r.Host, r.RemoteAddr = "localhost:8083", "127.0.0.1:1234"
	for _, apply := range options {
		apply(r)
	}
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, r)
	return reply{recorder, a.t, request}
}

// expectChanges checks what has changed since the last call.
func (a *testAPI) expectChanges(want ...string) {
	a.t.Helper()
	if fmt.Sprintf("%q", a.changes) != fmt.Sprintf("%q", want) {
		a.t.Errorf("the changes are %q, want %q", a.changes, want)
	}
	a.changes = nil
}

type reply struct {
	*httptest.ResponseRecorder
	t       *testing.T
	request string
}

// is checks the status and the whole body, which is JSON or empty.
func (r reply) is(status int, body string) reply {
	r.t.Helper()
	var got, want any
	if body != "" {
		must(r.t, json.Unmarshal([]byte(body), &want))
	}
	isJSON := json.Unmarshal(r.Body.Bytes(), &got) == nil && r.Header().Get("Content-Type") == "application/json"
	if r.Code != status || r.Body.Len() > 0 && !isJSON || !reflect.DeepEqual(got, want) {
		r.t.Errorf("%s: got %d %s, want %d %s", r.request, r.Code, r.Body, status, body)
	}
	return r
}

// has checks the status and parts of the body.
func (r reply) has(status int, parts ...string) reply {
	r.t.Helper()
	if r.Code != status {
		r.t.Errorf("%s: got %d %.300s, want %d", r.request, r.Code, r.Body, status)
	}
	for _, part := range parts {
		if !strings.Contains(r.Body.String(), part) {
			r.t.Errorf("%s: %q is not in %.2000s", r.request, part, r.Body)
		}
	}
	return r
}

func (r reply) lacks(part string) {
	r.t.Helper()
	if strings.Contains(r.Body.String(), part) {
		r.t.Errorf("%s: %q is in %s", r.request, part, r.Body)
	}
}

func (r reply) hasHeader(name, want string) {
	r.t.Helper()
	if got := r.Header().Get(name); got != want {
		r.t.Errorf("%s: %s is %q, want %q", r.request, name, got, want)
	}
}
