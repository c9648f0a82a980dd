package rest

import (
	"errors"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

func TestEveryChangeNeedsTheRightToMakeIt(t *testing.T) {
	local, withLogin := newAPI(t, nil), newAPI(t, loginProps(t))
	for _, c := range changeRequests {
		local.call(c.request, c.body, fromElsewhere).has(403, "serves only its own machine").hasHeader("X-Millrace-Closed", "true")
		local.call(c.request, c.body, header("Origin", "https://other.example")).has(403, "access.control.allow.origin")
		withLogin.call(c.request, c.body).has(401).hasHeader("WWW-Authenticate", `Basic realm="KafkaConnect"`)
		withLogin.call(c.request, c.body, as("bob")).has(403, "may only read")
	}
	local.expectChanges()
	withLogin.expectChanges()
	for _, c := range changeRequests {
		withLogin.call(c.request, c.body, as("ann"), fromElsewhere).has(c.status)
	}
}

func TestWhoMayReadWhat(t *testing.T) {
	profiling := connect.Props{"millrace.pprof.enable": "true"}
	local, withLogin := newAPI(t, profiling), newAPI(t, loginProps(t).With(profiling))
	open := newAPI(t, profiling.With(connect.Props{"listeners": "http://127.0.0.1:0"}))
	for _, c := range []struct {
		path                          string
		nonLocal, noLogin, reader, ok int
	}{
		{"/connectors", 403, 401, 200, 200},
		{"/millrace/", 403, 401, 200, 200},
		{"/admin/loggers", 403, 401, 200, 200},
		{"/millrace/api/setup/cluster", 403, 401, 403, 200},
		{"/debug/pprof/", 403, 401, 403, 200},
		{"/metrics", 200, 401, 200, 200},
		{"/health", 200, 200, 200, 200},
		{"/nothing", 403, 404, 404, 404},
	} {
		request := "GET " + c.path
		local.call(request, "", fromElsewhere).has(c.nonLocal)
		withLogin.call(request, "").has(c.noLogin)
		withLogin.call(request, "", as("bob")).has(c.reader)
		withLogin.call(request, "", as("ann")).has(c.ok)
		local.call(request, "").has(c.ok)
		open.call(request, "", fromElsewhere).has(c.ok)
	}
	public := newAPI(t, loginProps(t).With(connect.Props{"millrace.rest.public.metrics": "true"}))
	public.call("GET /metrics", "").has(200, "go_goroutines")
}

func TestOnlyAnAdminSeesSecrets(t *testing.T) {
	a := newAPI(t, loginProps(t))
	for _, path := range []string{"?expand=info", "?expand=status", "/orders", "/orders/config", "/orders/tasks", "/orders/status", "/orders/tasks/0/status"} {
		a.call("GET /connectors"+path, "", as("ann")).has(200, secret)
		a.call("GET /connectors"+path, "", as("bob")).has(200, "[hidden]").lacks(secret)
	}
	a.call("PATCH /connectors/orders/config", "{}", as("ann")).has(200, secret)
	a.expectChanges("patch orders, may read secrets: true")
}

func TestAMaskDoesNotConfirmAGuess(t *testing.T) {
	a := newAPI(t, nil)
	a.changeErr = errors.New("bad value " + secret)
	a.call("PATCH /connectors/orders/config", `{"tasks.max":"`+secret+`"}`).has(500, secret)

	a.connectors["orders"] = state.Connector{Config: connect.Props{"phrase": "machine"}}
	a.call("GET /connectors/orders", "", fromElsewhere).has(403, "its own machine")
}

func TestInternalRoutesTakeOnlySignedRequests(t *testing.T) {
	a := newAPI(t, loginProps(t))
	client := a.server.LeaderClient()
	leader := cluster.Leader{URL: a.server.Identity().URL, Key: &state.SessionKey{Key: a.sessionKey}}
	must(t, client.PutTasks(t.Context(), leader, "orders", []connect.Props{{"a": "b"}}))
	must(t, client.Fence(t.Context(), leader, "orders"))
	a.expectChanges("tasks of orders: [map[a:b]]", "fence orders")

	leader.Key = &state.SessionKey{Key: []byte("another key")}
	if err := client.Fence(t.Context(), leader, "orders"); err == nil || !strings.Contains(err.Error(), "invalid signature") {
		t.Errorf("another key gives %v", err)
	}
	a.call("POST /connectors/orders/tasks", "[]", as("ann")).has(400, "missing required signature")
	a.call("POST /connectors/orders/tasks", strings.Repeat(" ", 2*maxBodyBytes)).has(400, "missing required signature")
	a.call("POST /connectors/orders/tasks", strings.Repeat(" ", maxSignedBodyBytes+1)).has(413)
	a.expectChanges()
}

func TestAListedOriginMayMakeChanges(t *testing.T) {
	a := newAPI(t, connect.Props{"access.control.allow.origin": "https://ui.example", "access.control.allow.methods": "get,put"})
	origin := header("Origin", "https://ui.example")
	a.call("OPTIONS /connectors/orders/pause", "", origin).is(200, "").hasHeader("Access-Control-Allow-Methods", "GET,PUT")
	a.call("PUT /connectors/orders/pause", "", origin).is(202, "").hasHeader("Access-Control-Allow-Origin", "https://ui.example")
	a.expectChanges("target of orders: PAUSED")
}

func TestTheAuditLogHasChangesAndNoReads(t *testing.T) {
	a := newAPI(t, loginProps(t))
	a.call("PUT /admin/loggers/root", `{"level":"OFF"}`, as("ann")).has(200)
	a.log.Reset()
	a.call("GET /connectors", "", as("ann"))
	a.call("GET /connectors", "")
	a.call("DELETE /nothing", "", as("ann"))
	a.call("PUT /connector-plugins/Source/config/validate", "{}", as("ann"))
	a.call("POST /connectors", `{"name":"new","config":{}}`, as("ann"))
	a.call("DELETE /connectors/orders", "", as("bob"))
	a.call("GET /connectors", "", as("eve"))
	lines := strings.Split(strings.TrimSpace(a.log.String()), "\n")
	want := []string{
		`level=INFO msg="a change was made" user=ann address=127.0.0.1 connector=new action="POST /connectors" status=201`,
		`level=WARN msg="a change was refused or failed" user=bob address=127.0.0.1 connector=orders action="DELETE /connectors/orders" status=403`,
		`level=WARN msg="a login was refused" user=eve address=127.0.0.1 connector="" action="GET /connectors" status=401`,
	}
	for i := range max(len(lines), len(want)) {
		if len(lines) != len(want) || !strings.HasSuffix(lines[i], want[i]) {
			t.Fatalf("the log is:\n%s", a.log)
		}
	}
}
