package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// What a caller who is no admin sees of the connector orders.
const (
	ordersConfig = `{"name":"orders","connector.class":"Source","phrase":"[hidden]"}`
	ordersInfo   = `{"name":"orders","config":` + ordersConfig + `,"tasks":[{"connector":"orders","task":0}],"type":"source"}`
	ordersTask   = `{"id":0,"state":"FAILED","trace":"refused [hidden]","worker_id":"w:2","version":null}`
	ordersStatus = `{"name":"orders","connector":{"state":"RUNNING","worker_id":"w:1","version":"1.0"},"tasks":[` + ordersTask + `],"type":"source"}`
)

func TestReadsHaveConnectsBodies(t *testing.T) {
	a := newAPI(t, nil)
	a.connectors["a/new one"] = state.Connector{Name: "a/new one", Config: connect.Props{"connector.class": "Gone"}}
	a.offsets = []connect.SourcePosition{{Partition: connect.SourcePartition{"server": "shop"}, Offset: connect.SourceOffset{"pos": 4}}}
	for path, want := range map[string]string{
		"/connectors":                           `["a/new one","orders"]`,
		"/connectors/":                          `["a/new one","orders"]`,
		"/connectors?expand=status&expand=info": `{"orders":{"status":` + ordersStatus + `,"info":` + ordersInfo + `}}`,
		"/connectors/orders":                    ordersInfo,
		"/connectors/a%2Fnew%20one/":            `{"name":"a/new one","config":{"connector.class":"Gone"},"tasks":[],"type":"unknown"}`,
		"/connectors/orders/config":             ordersConfig,
		"/connectors/orders/status":             ordersStatus,
		"/connectors/orders/tasks":              `[{"id":{"connector":"orders","task":0},"config":{"copy":"[hidden]"}}]`,
		"/connectors/orders/tasks/0/status":     ordersTask,
		"/connectors/orders/topics":             `{"orders":{"topics":["shop.orders"]}}`,
		"/connectors/orders/offsets":            `{"offsets":[{"partition":{"server":"shop"},"offset":{"pos":4}}]}`,
		"/connector-plugins":                    `[{"class":"test.Source","type":"source","version":"1.0"}]`,
		"/connector-plugins?connectorsOnly=false": `[{"class":"test.Source","type":"source","version":"1.0"},
			{"class":"test.Plain","type":"converter"},{"class":"test.Plain","type":"header_converter"}]`,
		"/connector-plugins/Plain/config": `[{"name":"pretty","type":"BOOLEAN","required":false,"default_value":"false","importance":"MEDIUM",
			"documentation":"Indent.","group":null,"order_in_group":-1,"width":"NONE","display_name":"pretty","dependents":[]}]`,
		"/admin/loggers/ROOT": `{"level":"INFO","last_modified":null}`,
	} {
		a.call("GET "+path, "").is(200, want)
		a.call("HEAD "+path, "").has(200)
	}
	a.call("GET /", "").has(200, `"kafka_cluster_id":"kafka-id"`, `"version":"4.`)
	a.call("GET /connector-plugins/Source/config", "").has(200, `"name":"host","type":"STRING","required":true`, `"name":"tasks.max"`)
	a.call("GET /millrace/api/overview", "").has(200, `"group":"g"`, `"name":"orders"`)
	a.expectChanges()
}

func TestWhatDoesNotExistIsNotFound(t *testing.T) {
	a := newAPI(t, nil)
	for request, message := range map[string]string{
		"GET /nothing":                             "HTTP 404 Not Found",
		"GET /debug/pprof/":                        "HTTP 404 Not Found",
		"GET /connectors/absent":                   "Connector absent not found",
		"DELETE /connectors/absent":                "Connector absent not found",
		"GET /connectors/orders/tasks/7/status":    "No status found for task orders-7",
		"GET /connectors/orders/tasks/x/status":    "HTTP 404 Not Found",
		"POST /connectors/orders/tasks/-1/restart": "HTTP 404 Not Found",
		"GET /admin/loggers/absent":                "Logger absent not found.",
	} {
		a.call(request, "").is(404, fmt.Sprintf(`{"error_code":404,"message":%q}`, message))
	}
	a.call("GET /connector-plugins/Absent/config", "").has(404, "Unknown plugin Absent")
	a.call("DELETE /connectors", "").is(405, `{"error_code":405,"message":"HTTP 405 Method Not Allowed"}`)
}

// changeRequests has every route that changes the cluster, except the internal ones.
var changeRequests = []struct {
	request, body string
	status        int
	reply, change string
}{
	{"PUT /connectors/orders/pause", "", 202, "", "target of orders: PAUSED"},
	{"PUT /connectors/orders/resume", "", 202, "", "target of orders: STARTED"},
	{"PUT /connectors/orders/stop", "", 204, "", "target of orders: STOPPED"},
	{"POST /connectors/orders/restart", "", 204, "", "restart orders"},
	{"POST /connectors/orders/restart?includeTasks=TRUE&onlyFailed=yes", "", 202, ordersStatus, "request {Connector:orders IncludeTasks:true OnlyFailed:false}"},
	{"POST /connectors/orders/tasks/0/restart", "", 204, "", "restart orders-0"},
	{"PUT /connectors/orders/topics/reset", "", 202, "", "reset topics of orders"},
	{
		"PATCH /connectors/orders/offsets", `{"offsets":[{"partition":{"p":1},"offset":{"at":"x"}},{"partition":{"p":2},"offset":null}]}`,
		200, `{"message":"The offsets for this connector have been altered successfully"}`, "offsets of orders: [{map[p:1] map[at:x]} {map[p:2] map[]}]",
	},
	{"DELETE /connectors/orders/offsets", "", 200, `{"message":"The offsets for this connector have been reset successfully"}`, "reset offsets of orders"},
	{"DELETE /millrace/connectors/orders/missed", "", 200, "null", "acknowledge gaps of orders"},
	{"PUT /admin/loggers/millrace?scope=cluster", `{"level":"debug"}`, 204, "", "level of millrace: DEBUG"},
	{"PATCH /connectors/orders/config", `{}`, 200, ordersInfo, "patch orders, may read secrets: false"},
	{"PUT /connectors/orders/config", `{"connector.class":"Source","phrase":"` + secret + `"}`, 200, ordersInfo, "put orders"},
	{"POST /connectors", `{"name":"new","config":{}}`, 201, `{"name":"new","config":{"name":"new"},"tasks":[],"type":"unknown"}`, "put new"},
	{"DELETE /connectors/orders", "", 204, "", "delete orders"},
}

func TestChangesReachTheClusterAndHaveConnectsReplies(t *testing.T) {
	a := newAPI(t, nil)
	for _, c := range changeRequests {
		a.call(c.request, c.body).is(c.status, c.reply)
		a.expectChanges(c.change)
	}
}

func TestAConfigIsTakenAsPeopleWriteIt(t *testing.T) {
	a := newAPI(t, nil)
	a.call("POST /connectors", "\uFEFF"+`{"name":" a/b ","initial_state":"paused","tasks":[],"type":"source","config":{"n":1.50,"on":true}}`).
		is(201, `{"name":"a/b","config":{"name":"a/b","n":"1.50","on":"true"},"tasks":[],"type":"unknown"}`).
		hasHeader("Location", "http://localhost:8083/connectors/a%2Fb")
	a.expectChanges("put a/b", "target of a/b: PAUSED")
	a.call("PATCH /connectors/a%2Fb/config", `{"n":null,"on":false}`).has(200, `"config":{"name":"a/b","on":"false"}`)
	a.call("PUT /connectors/other/config", `{}`).has(201).hasHeader("Location", "http://localhost:8083/connectors/other")
	a.call("POST /connectors", `{"name":"orders","config":{}}`).is(409, `{"error_code":409,"message":"Connector orders already exists"}`)
}

func TestAWrongBodyIsExplainedAndChangesNothing(t *testing.T) {
	a := newAPI(t, nil)
	const create, put, patch, offsets = "POST /connectors", "PUT /connectors/orders/config", "PATCH /connectors/orders/config", "PATCH /connectors/orders/offsets"
	const validate = "PUT /connector-plugins/Source/config/validate"
	for _, c := range []struct{ request, body, want string }{
		{create, `{"name":"c"}`, "has no config"},
		{create, `{"name":"c","config":{},"state":"PAUSED"}`, `unknown member \"state\"`},
		{create, `{"name":"c","config":{},"initial_state":"asleep"}`, "RUNNING, PAUSED or STOPPED"},
		{create, `{"name":"c","config":{"name":"d"}}`, "doesn't match"},
		{create, `[]`, "wrong shape"},
		{put, `{"topics":["a"],"b":{}}`, "an array or an object: b, topics"},
		{put, `{"host":null}`, "host: null is not a value"},
		{put, `{`, "not JSON"},
		{patch, `{"topics":[]}`, "an array or an object"},
		{offsets, `{"offsets":[]}`, "need to be provided"},
		{offsets, `{"offsets":[{"partition":{},"ofset":{}}]}`, "Each entry needs"},
		{offsets, `{"offsets":[{"partition":{"a":{"b":1}},"offset":{}}]}`, "Entry 1 of the offsets is wrong"},
		{validate, `{}`, "no connector type"},
		{validate, `{"connector.class":"Other"}`, "does not match request type Source"},
		{"PUT /admin/loggers/root", `{}`, "'level' parameter was not specified"},
	} {
		a.call(c.request, c.body).has(400, `"error_code":400`, c.want)
	}
	a.call(put, `{}`, header("Content-Type", "text/plain")).has(415)
	a.call(put, `{"a":"`+strings.Repeat("x", maxBodyBytes)+`"}`).has(413, "larger than")
	a.expectChanges()
}

func TestValidationListsEverySettingWithItsProblems(t *testing.T) {
	a := newAPI(t, nil)
	a.call("PUT /connector-plugins/test.Source/config/validate",
		`{"name":"c","connector.class":"Source","server":"db","phrase":"`+secret+`","tasks.max":"many","errors.log.enable":null,"transfroms":""}`).
		has(200, `"name":"Source","error_count":3`,
			`"value":{"name":"host","value":"db","recommended_values":[],"errors":[],"visible":true}`,
			`"value":{"name":"phrase","value":"[hidden]"`,
			`"value":{"name":"errors.tolerance","value":"none","recommended_values":["none","all"]`,
			`"errors":["tasks.max: `, `"errors":["errors.log.enable: null is not a value`, `"definition":{"name":"transfroms"`, "did you mean transforms?").
		lacks(secret)
}

func TestTheClustersErrorsGetConnectsStatuses(t *testing.T) {
	a := newAPI(t, nil)
	for _, c := range []struct {
		err     error
		status  int
		message string
	}{
		{&cluster.RefusedError{Reason: cluster.Invalid, Message: "wrong"}, 400, `"wrong"`},
		{&cluster.RefusedError{Reason: cluster.Forbidden, Message: "disabled"}, 403, `"disabled"`},
		{&cluster.ElsewhereError{}, 409, "because of a rebalance"},
		{fmt.Errorf("writing: %w", context.DeadlineExceeded), 500, "Request timed out"},
		{errors.New("cannot log in with " + secret), 500, "cannot log in with [hidden]"},
	} {
		a.changeErr = c.err
		a.call("DELETE /connectors/orders", "").has(c.status, c.message)
	}
	if log := a.log.String(); !strings.Contains(log, "a request failed") || strings.Contains(log, secret) {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestALogLevelChangesOnThisWorkerAlone(t *testing.T) {
	a := newAPI(t, nil)
	a.call("PUT /admin/loggers/millrace", `{"level":"warn"}`).is(200, `["millrace","millrace.audit","millrace.rest"]`)
	a.call("GET /admin/loggers", "").has(200, `"millrace.rest":{"level":"WARN"`, `"root":{"level":"INFO"`)
	a.call("PUT /admin/loggers/millrace", `{"level":"loud"}`).has(404, "invalid log level")
	a.expectChanges()
}

func TestHealthAndGapsComeFromTheCluster(t *testing.T) {
	a := newAPI(t, nil)
	for health, status := range map[cluster.Health]int{cluster.Healthy: 200, cluster.Starting: 503, cluster.Unhealthy: 500} {
		a.health = health
		a.call("GET /health", "").has(status, fmt.Sprintf(`"status":%q`, health))
	}
	a.gaps = []state.Gap{{Topic: "t", First: 3, Last: 4}}
	a.call("GET /millrace/connectors/orders/losses", "").has(200, `[]`)
	a.call("GET /millrace/connectors/orders/missed", "").has(200, `"first":3,"last":4`)
}

func TestATasksOwnRouteHasOnlyItsErrorsMasked(t *testing.T) {
	a := newAPI(t, nil)
	a.taskRoute = func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			w.Header().Set("Content-Length", fmt.Sprint(len(secret)))
			w.WriteHeader(http.StatusBadGateway)
		}
		fmt.Fprint(w, secret)
		w.(http.Flusher).Flush()
	}
	const path = " /millrace/connectors/orders/tasks/0/own"
	if answer := a.call("GET"+path, "").has(200, secret); !answer.Flushed {
		t.Error("the route cannot flush")
	}
	failed := a.call("POST"+path, "").has(502, "[hidden]")
	failed.lacks(secret)
	failed.hasHeader("Content-Length", "")
}
