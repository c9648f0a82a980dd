package rest

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/file"
	"github.com/millrace-cdc/millrace/converters"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/logging"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/task/tasktest"
)

// startWorker starts a real worker with the file connectors, a [staleSource], and a source that fails with the secret in its error.
func startWorker(t *testing.T, broker *kfake.Cluster, props connect.Props) (a *testAPI, stop func()) {
	t.Helper()
	failing := tasktest.Source(func(context.Context, *connect.SourceEnv, connect.SourceOutput) error {
		return fmt.Errorf("the server refuses %s", secret)
	})
	registry, err := plugins.New(append(append(converters.Plugins(), file.Plugins()...), failing.Plugin(), connect.SourcePlugin{
		PluginInfo: connect.PluginInfo{Class: "test.Stale"}, New: func() connect.SourceConnector { return &staleSource{} },
	})...)
	must(t, err)
	props = connect.Props{
		"bootstrap.servers": broker.ListenAddrs()[0], "group.id": "g", "key.converter": "StringConverter", "value.converter": "StringConverter",
		"millrace.gossip.enable": "false", "heartbeat.interval.ms": "50", "session.timeout.ms": "60000", "offset.flush.interval.ms": "50",
		"offset.storage.partitions": "1", "status.storage.partitions": "1", "millrace.auto.restart.enable": "false",
	}.With(props)
	for _, kind := range []string{"config", "offset", "status"} {
		props[kind+".storage.topic"], props[kind+".storage.replication.factor"] = kind, "1"
	}
	config := &cluster.Config{}
	config.Spec.Plugins = registry
	config.Spec.Providers, err = spec.ParseProviders(props)
	must(t, err)
	must(t, connect.Parse(config, props))
	a = listen(t, loginProps(t))
	w, err := cluster.Open(t.Context(), config, a.server.Identity(), a.server.LeaderClient(), logging.New(slog.DiscardHandler, "OFF"))
	must(t, err)
	a.server.Attach(Cluster{Configs: w.Configs, Statuses: w.Statuses, Offsets: w.Offsets, Control: w.Control, Fencer: w.Fencer, Group: w.Group, Reports: w.Reports}, &config.Spec)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = w.Run(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	a.await("GET /health", `"healthy"`)
	return a, stop
}

func newBroker(t *testing.T) *kfake.Cluster {
	t.Helper()
	t.Parallel()
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "lines"))
	must(t, err)
	t.Cleanup(broker.Close)
	return broker
}

// await repeats a reader's request until the reply has all the parts.
func (a *testAPI) await(request string, parts ...string) reply {
	a.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		got, hasAll := a.call(request, "", as("bob")), true
		for _, part := range parts {
			hasAll = hasAll && strings.Contains(got.Body.String(), part)
		}
		if hasAll {
			return got
		}
		if time.Now().After(deadline) {
			a.t.Fatalf("%s: got %s, want %q", request, got.Body, parts)
		}
	}
}

func (a *testAPI) post(path string, body any) reply {
	text, _ := json.Marshal(body)
	return a.call("POST "+path, string(text), as("ann"))
}

func (a *testAPI) act(kind consoleapi.ActionKind, connector string) reply {
	return a.post(consoleapi.ActionPath, consoleapi.Action{Kind: kind, Connector: connector})
}

func (a *testAPI) save(name string, config connect.Props, version string) reply {
	return a.post(consoleapi.SavePath, consoleapi.Edit{Name: name, Config: config, Version: version})
}

func decoded[T any](r reply) (body T) {
	r.t.Helper()
	must(r.t, json.Unmarshal(r.has(200).Body.Bytes(), &body))
	return body
}

const getOverview = "GET " + consoleapi.OverviewPath

func getConnector(name string) string {
	return "GET " + consoleapi.ConnectorPath + "?connector=" + name
}

var failingConfig = connect.Props{"connector.class": tasktest.SourceClass, "password": secret}

func TestTwoEditorsNeverOverwriteEachOther(t *testing.T) {
	broker := newBroker(t)
	leader, _ := startWorker(t, broker, nil)
	follower, _ := startWorker(t, broker, nil)
	version := func(r reply) string { return decoded[consoleapi.Saved](r).Version }
	masked := failingConfig.With(connect.Props{"password": "[hidden]", "team": "data"})

	first := version(follower.post(consoleapi.SavePath, consoleapi.Edit{Name: "c", Config: failingConfig, Target: consoleapi.TargetStopped}))
	follower.save("c", failingConfig, "").has(409, "already exists")
	leader.call("PATCH /connectors/c/config", `{"password":"another-secret"}`, as("ann")).has(200)
	follower.save("c", masked, first).has(409, "Someone has changed c")
	// The leader checks too, for an edit that has passed the first worker just before the other.
	follower.call("PUT /connectors/c/config?millrace.version="+first, `{"connector.class":"test.Source"}`, as("ann")).has(409, "Someone has changed c")
	follower.call("DELETE /connectors/c?millrace.version="+first, "", as("ann")).has(409)

	second := decoded[consoleapi.Connector](follower.await(getConnector("c"))).Summary.Version
	third := version(follower.save("c", masked, second))
	if again := version(follower.save("c", masked, third)); third == second || again != third {
		t.Errorf("the versions are %s, %s after an edit, and %s after none", second, third, again)
	}
	leader.call("GET /connectors/c/config", "", as("ann")).has(200, "another-secret", `"team"`)

	follower.post(consoleapi.ActionPath, consoleapi.Action{Kind: consoleapi.ActionRemove, Connector: "c", Version: third}).has(200)
	follower.save("c", masked, third).has(409, "Someone has removed c")
	leader.call("PUT /connectors/c/config", `{"connector.class":"test.Source"}`, as("ann")).has(201)
	follower.save("c", failingConfig, third).has(409, "Someone has changed c")
	for _, name := range []string{".", ".."} {
		follower.save(name, failingConfig, "").has(400, "cannot put this name in a URL")
	}

	// A worker that starts later knows the changes too.
	later, _ := startWorker(t, broker, nil)
	var got []string
	await := later.await(getConnector("c"), `"remove"`, `"changes":[{`, `"create"},{`)
	await.lacks("another-secret")
	for _, change := range decoded[consoleapi.Connector](await).Changes {
		differences, _ := json.Marshal(change.Differences)
		got = append(got, fmt.Sprint(change.User, " ", change.Address, " ", change.Action, " ", string(differences)))
	}
	want := `ann 127.0.0.1 create null
ann 127.0.0.1 remove null
ann 127.0.0.1 edit [{"key":"team","after":"data"}]
ann 127.0.0.1 edit [{"key":"password","before":"[hidden]","after":"[hidden]"}]
ann 127.0.0.1 create null`
	if strings.Join(got, "\n") != want {
		t.Errorf("the changes are\n%s", strings.Join(got, "\n"))
	}
}

func TestAPipelineIsShownAndOperatedThroughAFollower(t *testing.T) {
	broker := newBroker(t)
	startWorker(t, broker, nil)
	a, _ := startWorker(t, broker, nil)
	in, out := filepath.Join(t.TempDir(), "in"), filepath.Join(t.TempDir(), "out")
	must(t, os.WriteFile(in, []byte("one\ntwo\n"), 0o600))
	began := time.Now().Add(-time.Second)
	a.save("reader", connect.Props{"connector.class": "FileStreamSource", "file": in, "topic": "lines"}, "").has(200)
	a.save("writer", connect.Props{"connector.class": "FileStreamSink", "file": out, "topics.regex": "l.*"}, "").has(200)
	a.save("zealot", failingConfig, "").has(200)
	awaitLines := func(want string) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
			if got, _ := os.ReadFile(out); string(got) == want {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("the sink has written %q, want %q", got, want)
			}
		}
	}
	awaitLines("one\ntwo\n")

	shown := a.await(getOverview, `"rebalancing":false`, `"pipelines":[{"name":"zealot","health":"failed"`, `{"name":"writer","health":"ok","sources":[{"name":"reader"`)
	shown.has(200, "the server refuses [hidden]", `"action":{"kind":"restart","connector":"zealot"}`, `"user":"bob","may_change":false`).lacks(secret)
	if o := decoded[consoleapi.Overview](shown); len(o.Workers) != 2 || o.Workers[0].Tasks+o.Workers[1].Tasks != 3 || len(o.Problems) > 0 {
		t.Errorf("the overview is %s", shown.Body)
	}
	a.act(consoleapi.ActionRestart, "zealot").has(200)
	a.await(getConnector("zealot"), `"count":2,"task":0,"text":"the server refuses [hidden]"`).lacks(secret)
	a.call("PATCH /connectors/zealot/config", `{"password":null}`, as("ann")).has(200)
	a.act(consoleapi.ActionStop, "zealot").has(200)
	a.await(getConnector("zealot"), `"health":"stopped"`, `"count":2,"task":0,"text":"the server refuses [hidden]"`)
	a.act(consoleapi.ActionRemove, "zealot").has(200)
	a.post(consoleapi.SavePath, consoleapi.Edit{Name: "zealot", Config: failingConfig, Target: consoleapi.TargetStopped}).has(200)
	a.await(getConnector("zealot"), `"errors":[]`)
	a.await("GET /millrace/api/tables?connector=writer", `"total":1`, `"name":"lines"`)
	a.await("GET /millrace/api/offsets?connector=writer", `"kafka_offset":"2"`)

	a.act(consoleapi.ActionPause, "writer").has(200)
	a.await(getConnector("writer"), `"target":"paused","health":"paused"`, `"related":["reader"]`, `"state":"PAUSED"`)
	a.await("GET /connectors/writer/status", `"connector":{"state":"PAUSED"`)
	rewind := consoleapi.Action{Kind: consoleapi.ActionRewind, Connector: "writer", Time: &began, DryRun: true}
	a.post(consoleapi.ActionPath, rewind).has(200, "lines-0: from 2 to 0").lacks("was moved")
	rewind.DryRun = false
	a.post(consoleapi.ActionPath, rewind).has(200, "was moved, and left paused")
	a.act(consoleapi.ActionResume, "writer").has(200)
	awaitLines("one\ntwo\none\ntwo\n")
	a.await(getConnector("writer"), `"action":"rewind","detail":"`+began.UTC().Format(time.RFC3339)).lacks(`"stop"`)

	a.act(consoleapi.ActionReset, "reader").has(200, "from the beginning")
	awaitLines("one\ntwo\none\ntwo\none\ntwo\n")
	rewind.Offset = &consoleapi.SinkOffset{Topic: "lines", Offset: 9}
	a.post(consoleapi.ActionPath, rewind).has(400, "would be passed over")
	a.post(consoleapi.SavePath, consoleapi.Edit{
		Name: "new", Config: connect.Props{"connector.class": "FileStreamSink", "file": out, "topics": "lines"}, Target: consoleapi.TargetStopped,
	}).has(200)
	rewind.Connector, rewind.Offset.Offset = "new", 1
	a.post(consoleapi.ActionPath, rewind).has(400, "has come only to offset 0")
	rewind.Offset.Partition = 1
	a.post(consoleapi.ActionPath, rewind).has(400, "no partition lines-1")
	rewind.Offset.Topic = "status"
	a.post(consoleapi.ActionPath, rewind).has(400, "does not read the topic")
}

func TestATaskThatWaitsForItsWorkerSaysUntilWhen(t *testing.T) {
	broker := newBroker(t)
	delay := connect.Props{"scheduled.rebalance.max.delay.ms": "300000"}
	a, _ := startWorker(t, broker, delay)
	other, stopOther := startWorker(t, broker, delay)
	for _, name := range []string{"c", "d"} {
		a.save(name, connect.Props{"connector.class": "FileStreamSource", "file": filepath.Join(t.TempDir(), "none"), "topic": "lines"}, "").has(200)
		a.await("GET /connectors/"+name+"/tasks/0/status", "RUNNING")
	}
	id := other.server.Identity().ID
	a.await(getOverview, id+`","is_leader":false,"state":"answered","tasks":1`)
	stopOther()
	first := decoded[consoleapi.Overview](a.await(getOverview, "Its worker "+id+" has left", `"rebalancing":false`)).Pipelines[0].Sources[0]
	if until := first.Problems[0].Until; first.Health != consoleapi.HealthFailed || until == nil || time.Until(*until) < time.Minute || first.Rate != nil {
		t.Errorf("the connector is %+v", first)
	}
	a.act(consoleapi.ActionRestart, first.Name).has(409, "would do nothing")
}
