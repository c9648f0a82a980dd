package rest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/taskreport"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// runOrders has the worker report the task of orders as running, with some tables.
func (a *testAPI) runOrders(tables ...connect.TableReport) {
	a.roster.Members = []cluster.Member{{URL: a.server.Identity().URL}}
	a.figures = func() map[string]*cluster.Figures {
		task := cluster.TaskFigures{State: state.Running, Tables: taskreport.Tables{At: time.Now(), Tables: append([]connect.TableReport{}, tables...)}}
		return map[string]*cluster.Figures{"orders": {Tasks: []cluster.TaskFigures{task}}}
	}
}

func TestAFrozenWorkerAndAJavaWorkerAreToldApart(t *testing.T) {
	t.Parallel()
	a := newAPI(t, nil)
	frozen := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer frozen.Close()
	java := httptest.NewServer(http.NotFoundHandler())
	defer java.Close()
	a.roster.Members = []cluster.Member{{URL: java.URL}}
	a.statuses["orders"].Tasks[0] = state.Status{State: state.Running, WorkerID: java.Listener.Addr().String()}
	a.await(getOverview, `"state":"no_figures"`, `"health":"ok"`).lacks("lag_seconds")

	a.roster.Members = []cluster.Member{{URL: frozen.URL}}
	a.statuses["orders"].Tasks[0] = state.Status{State: state.Running, WorkerID: frozen.Listener.Addr().String()}
	a.call(getOverview, "").has(200, `"state":"silent"`, `"health":"unknown"`, "does not answer").lacks(`"ok"`)
}

func TestWithKafkaDownNothingIsGreenAndNothingIsChanged(t *testing.T) {
	a := newAPI(t, nil)
	a.runOrders()
	a.roster.KafkaDown = true
	a.call(getOverview, "").has(200, `"kafka_down":true,"rebalancing":false`, `"health":"unknown"`).lacks(`"ok"`)
	a.act(consoleapi.ActionPause, "orders").has(503, "Kafka does not answer")
	a.save("new", connect.Props{"connector.class": "Source", "host": "h"}, "").has(503)
	a.expectChanges()
}

func TestEachActionReachesTheClusterAndIsRecordedOnce(t *testing.T) {
	a := newAPI(t, loginProps(t))
	for kind, change := range map[consoleapi.ActionKind]string{
		consoleapi.ActionPause: "target of orders: PAUSED", consoleapi.ActionResume: "target of orders: STARTED", consoleapi.ActionStop: "target of orders: STOPPED",
		consoleapi.ActionRestart: "request {Connector:orders IncludeTasks:true OnlyFailed:false}",
		consoleapi.ActionRemove:  "delete orders", consoleapi.ActionAcknowledge: "acknowledge gaps of orders",
	} {
		a.recorded = nil
		a.log.Reset()
		a.call("POST "+consoleapi.ActionPath, `{"connector":"orders","kind":"`+string(kind)+`"}`, as("bob")).has(403)
		a.act(kind, "absent").has(404)
		a.post(consoleapi.ActionPath, consoleapi.Action{Kind: kind, Connector: "orders", Version: "7"}).has(409)
		a.post(consoleapi.ActionPath, consoleapi.Action{Kind: kind, Connector: "orders", DryRun: true}).has(400)
		a.act(kind, "orders").has(200, "orders")
		a.expectChanges(change)
		if len(a.recorded) != 1 || a.recorded[0].Action != string(kind) || a.recorded[0].User != "ann" || strings.Count(a.log.String(), "a change was made") != 1 {
			t.Errorf("%s is recorded as %+v, and logged as\n%s", kind, a.recorded, a.log)
		}
	}
	a.act("explode", "orders").has(400, "no action")
	a.act(consoleapi.ActionRewind, "orders").has(400)
}

func TestAConnectorNamedWithDotsCanBeReadAndRemoved(t *testing.T) {
	a := newAPI(t, nil)
	a.connectors[".."] = state.Connector{Name: "..", Target: state.TargetStarted, Config: connect.Props{"name": "..", "connector.class": "Source", "host": "h"}}
	a.call(getConnector(".."), "").has(200, `"name":".."`)
	a.post(consoleapi.ComparePath, consoleapi.Drafts{Drafts: []consoleapi.Draft{{Name: "..", Config: a.connectors[".."].Config}}}).has(200, `"problems":[]`)
	a.act(consoleapi.ActionRemove, "..").has(200)
	a.expectChanges("delete ..")
}

func TestAJavaLeaderGetsAnActionOnConnectsRoute(t *testing.T) {
	a := newAPI(t, loginProps(t))
	url, requests := javaLeader(t, 500, `{"error_code":500,"message":"cannot use `+secret+`"}`)
	a.changeErr = &cluster.ElsewhereError{URL: url}
	a.act(consoleapi.ActionStop, "orders").has(500, "cannot use [hidden]")
	if got := <-requests; !strings.HasPrefix(got, "PUT /connectors/orders/stop?forward=true") || len(a.recorded) > 0 {
		t.Errorf("the leader got %s, and %v is recorded", got, a.recorded)
	}
}

func TestAReloadNamesExactlyItsTables(t *testing.T) {
	a := newAPI(t, nil)
	reload := func(tables ...string) reply {
		return a.post(consoleapi.ActionPath, consoleapi.Action{Kind: consoleapi.ActionReload, Connector: "orders", Tables: tables})
	}
	a.roster.Members = []cluster.Member{{URL: a.server.Identity().URL}}
	reload("shop.a$b").has(409, "only while it runs")
	a.runOrders(connect.TableReport{Name: "shop.a$b"})
	var sent strings.Builder
	a.taskRoute = func(_ http.ResponseWriter, r *http.Request) { _ = r.Write(&sent) }
	reload().has(400)
	reload("shop.a$b", "shop.typo").has(400, "does not capture shop.typo")
	reload("shop.a$b").has(200)
	if !strings.Contains(sent.String(), `/tasks/0/snapshot`) || !strings.Contains(sent.String(), `{"data-collections":["shop\\.a\\$b"]}`) {
		t.Errorf("the task got %s", &sent)
	}
}

func TestTablesArePagedWithTroubleFirst(t *testing.T) {
	a := newAPI(t, nil)
	tables := make([]connect.TableReport, 5000)
	for i := range tables {
		tables[i].Name = fmt.Sprintf("shop.t%04d", i)
	}
	tables[4999].Notices = []connect.Notice{{
		Kind: connect.NoticeSetAside, Message: "a row holds " + secret,
		Remedies: []connect.Remedy{{Action: connect.ActionReload, Connector: "orders", Tables: []string{"shop.t4999"}}},
	}}
	a.runOrders(tables...)
	const get = "GET " + consoleapi.TablesPath + "?connector=orders"
	a.call(get+"&limit=2", "").has(200, `"total":5000,"tables":[{"name":"shop.t4999","state":"set_aside"`, "holds [hidden]", "Reload shop.t4999", "t0000").lacks("t0001")
	a.call("GET /millrace/api/figures?tables=true", "").has(200, "holds [hidden]")
	a.call(get+"&q=T001&offset=9", "").has(200, `"total":10,"tables":[{"name":"shop.t0019","state":"ok"}]`)
	a.call(get+"&offset=9999", "").has(200, `"tables":[]`)
	for _, bad := range []string{"&limit=0", "&limit=1001", "&offset=-1", "&offset=x"} {
		a.call(get+bad, "").has(400)
	}
	if tables[4999].Notices[0].Message != "a row holds "+secret {
		t.Error("masking has changed the task's own notice")
	}
	a.call("GET "+consoleapi.TablePath+"?connector=orders&table=shop.t", "").
		has(200, `"columns":[{"name":"b","type":"int","not_null":false,"in_key":true`, `"history":[{"position":"binlog.1:4","changes":["renamed a to b"]},{"changes":[]}]`)
}

func TestComparingShowsThatASecretDiffersAndNotWhatItIs(t *testing.T) {
	a := newAPI(t, loginProps(t))
	a.connectors["orders"].Config["host"] = "db"
	compare := func(name string, changes connect.Props) reply {
		config := connect.Props{"connector.class": "Source", "phrase": secret, "host": "db"}.With(changes)
		r := a.post(consoleapi.ComparePath, consoleapi.Drafts{Drafts: []consoleapi.Draft{{Name: name, Config: config}}})
		r.lacks("hush")
		return r
	}
	compare("orders", nil).has(200, `"kind":"source","version":"0","problems":[],"differences":[],"unresolved":[]`)
	compare("orders", connect.Props{"phrase": "[hidden]"}).has(200, `"problems":[],"differences":[]`)
	compare("orders", connect.Props{"phrase": "hush-new"}).has(200, `"differences":[{"key":"phrase","before":"[hidden]","after":"[hidden]"}]`)
	compare("orders", connect.Props{"phrase": "[hidden]", "host": "other"}).has(200, "send the secret again", `{"key":"host","before":"db","after":"other"}`)
	compare("orders", connect.Props{"column.mask.hash.MD5.with.salt.hush": "c"}).has(200, `with.salt.[hidden]","after":"c"`)
	compare("new", connect.Props{"phrase": "${env:ABSENT}", "tasks.maxx": "2"}).has(200, `"unresolved":["phrase"]`, "did you mean tasks.max").lacks(`"version"`)
	compare("new", connect.Props{"connector.class": "Absent"}).has(200, `{"key":"connector.class","reason":"Failed to find`).lacks(`"kind"`)
	compare("new", connect.Props{"name": "old"}).has(200, "differs from the connector's name")
	a.expectChanges()
	if strings.Contains(a.log.String(), "a change") {
		t.Errorf("comparing is logged as a change:\n%s", a.log)
	}
	for _, path := range []string{consoleapi.ComparePath, consoleapi.SettingsPath, consoleapi.SavePath} {
		a.call("POST "+path, "{}", as("bob")).has(403)
	}
}

func TestTheEditorGetsTheSettingsOfWhatADraftNames(t *testing.T) {
	a := newAPI(t, nil)
	a.post(consoleapi.SettingsPath, consoleapi.Draft{}).has(200, `"settings":[{"key":"connector.class"`, `"choices":["test.Source"]`, "a value is required")
	a.post(consoleapi.SettingsPath, consoleapi.Draft{Name: "c", Config: connect.Props{"connector.class": "Source", "value.converter": "Plain"}}).
		has(200, `"help":"Where to connect.","required":true`, `"choices":["test.Plain"]`, `{"key":"value.converter.pretty"`, `"problems":[{"key":"host"`)
}

func TestARecordedEditIsCutShort(t *testing.T) {
	a := newAPI(t, nil)
	changes := connect.Props{}
	for i := range 40 {
		changes[fmt.Sprint("label.", i)] = strings.Repeat("é", 1000)
	}
	a.call("PATCH /connectors/orders/config", string(web.JSON(changes))).has(200)
	if got := a.recorded[0]; len(got.Differences) != 30 || got.Detail != "and 10 more settings" || *got.Differences[0].After != strings.Repeat("é", 200)+"…" {
		t.Errorf("recorded %+v", got)
	}
}
