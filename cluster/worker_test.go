package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/converters"
	"github.com/millrace-cdc/millrace/internal/runtime/logging"
	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/secrets"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// idleSource is a source whose tasks emit nothing. It counts their starts.
type idleSource struct{ starts *atomic.Int32 }

func (idleSource) Define(d *connect.ConfigDef) { d.Password(new(string), "phrase", "") }

func (idleSource) TaskConfigs(config connect.Props, maxTasks int) ([]connect.Props, error) {
	return slices.Repeat([]connect.Props{config}, maxTasks), nil
}

func (s idleSource) StartTask(context.Context, *connect.SourceEnv) (connect.SourceTask, error) {
	s.starts.Add(1)
	return s, nil
}

func (idleSource) Run(ctx context.Context, _ connect.SourceOutput) error {
	<-ctx.Done()
	return nil
}

func (idleSource) Close() error { return nil }

// testCluster is workers in this process, on an in-memory broker. It is their [LeaderClient] too.
type testCluster struct {
	kafka      *kfake.Cluster
	broker     string
	taskStarts atomic.Int32
	byURL      sync.Map
	// isLeaderUnreachable makes the calls to the leader fail.
	isLeaderUnreachable atomic.Bool
}

func newTestCluster(t *testing.T) *testCluster {
	t.Helper()
	t.Parallel()
	broker, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	t.Cleanup(broker.Close)
	return &testCluster{kafka: broker, broker: broker.ListenAddrs()[0]}
}

func (c *testCluster) worker(url string) *Worker {
	w, _ := c.byURL.Load(url)
	return w.(*Worker)
}

func (c *testCluster) PutTasks(ctx context.Context, leader Leader, name string, tasks []connect.Props) error {
	if c.isLeaderUnreachable.Load() {
		return errors.New("no route")
	}
	return c.worker(leader.URL).Configs.PutTasks(ctx, name, tasks)
}

func (c *testCluster) Fence(ctx context.Context, leader Leader, name string) error {
	return c.worker(leader.URL).Fencer.Fence(ctx, name)
}

// start returns once the worker is a member. Nothing listens at its address.
func (c *testCluster) start(t *testing.T, id string) (w *Worker, stop func()) {
	t.Helper()
	source := connect.SourcePlugin{PluginInfo: connect.PluginInfo{Class: "Idle"}, New: func() connect.SourceConnector { return idleSource{&c.taskStarts} }}
	registry, err := plugins.New(append(converters.Plugins(), source)...)
	must(t, err)
	props := connect.Props{
		"bootstrap.servers": c.broker, "group.id": "g", "key.converter": "StringConverter", "value.converter": "StringConverter",
		"millrace.gossip.enable": "false", "scheduled.rebalance.max.delay.ms": "0", "heartbeat.interval.ms": "50", "session.timeout.ms": "60000",
		"offset.storage.partitions": "1", "status.storage.partitions": "1",
	}
	for _, kind := range []string{"config", "offset", "status"} {
		props[kind+".storage.topic"] = kind
		props[kind+".storage.replication.factor"] = "1"
	}
	config := &Config{}
	config.Spec.Plugins = registry
	must(t, connect.Parse(config, props))
	w, err = Open(t.Context(), config, Identity{ID: id, URL: "http://" + id + "/"}, c, logging.New(slog.DiscardHandler, "OFF"))
	must(t, err)
	c.byURL.Store(w.identity.URL, w)

	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- w.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Errorf("the worker ended with %v", err)
		}
	})
	t.Cleanup(stop)
	joinCtx, cancelJoin := context.WithTimeout(ctx, time.Minute)
	defer cancelJoin()
	if health := w.Control.Health(joinCtx); health != Healthy {
		t.Fatalf("the worker is %s", health)
	}
	return w, stop
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await polls until observe returns want.
func await(t *testing.T, want string, observe func() string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		got := observe()
		if got == want {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

// awaitTasks waits for the states and workers of connector c's tasks, in sorted order.
func awaitTasks(t *testing.T, w *Worker, want string) {
	t.Helper()
	await(t, want, func() string {
		status, _ := w.Statuses.Status("c")
		var tasks []string
		for _, task := range status.Tasks {
			tasks = append(tasks, fmt.Sprint(task.State, " on ", task.WorkerID))
		}
		slices.Sort(tasks)
		return strings.Join(tasks, ", ")
	})
}

func expectRefusal(t *testing.T, err error, reason Reason, text string) {
	t.Helper()
	if refused, ok := errors.AsType[*RefusedError](err); !ok || refused.Reason != reason || !strings.Contains(refused.Message, text) {
		t.Errorf("got %v, want a refusal of kind %d with %q", err, reason, text)
	}
}

var idleConfig = connect.Props{"name": "c", "connector.class": "Idle", "phrase": "hush"}

func TestTasksSpreadToANewWorkerAndReturnWhenItLeaves(t *testing.T) {
	c, ctx := newTestCluster(t), t.Context()
	leader, _ := c.start(t, "a:1")
	_, err := leader.Configs.Create(ctx, "c", idleConfig.With(connect.Props{"tasks.max": "2"}), "")
	must(t, err)
	awaitTasks(t, leader, "RUNNING on a:1, RUNNING on a:1")

	follower, stopFollower := c.start(t, "b:1")
	awaitTasks(t, leader, "RUNNING on a:1, RUNNING on b:1")
	await(t, "3", func() string { return fmt.Sprint(c.taskStarts.Load()) }) // Only the task that moved has started again.
	members, err := follower.Group.Members(ctx)
	must(t, err)
	if len(members) != 2 || !slices.Contains(members, Member{URL: "http://a:1/", IsLeader: true, Signs: true}) {
		t.Errorf("the members are %+v", members)
	}

	moved := state.WorkID{Connector: "c", Task: 1}
	for want, err := range map[string]error{"http://a:1/": follower.Configs.Delete(ctx, "c", ""), "http://b:1/": leader.Control.Restart(ctx, moved)} {
		if elsewhere, ok := errors.AsType[*ElsewhereError](err); !ok || elsewhere.URL != want {
			t.Errorf("got %#v, want the request to go to %s", err, want)
		}
	}
	must(t, follower.Control.Restart(ctx, moved))
	await(t, "4", func() string { return fmt.Sprint(c.taskStarts.Load()) })

	stopFollower()
	awaitTasks(t, leader, "RUNNING on a:1, RUNNING on a:1")
}

func TestAConnectorIsPausedStoppedRewoundAndDeleted(t *testing.T) {
	c, ctx := newTestCluster(t), t.Context()
	w, _ := c.start(t, "a:1")
	_, err := w.Configs.Create(ctx, "c", idleConfig, "")
	must(t, err)
	awaitTasks(t, w, "RUNNING on a:1")
	must(t, w.Configs.SetTarget(ctx, "c", state.TargetPaused))
	awaitTasks(t, w, "PAUSED on a:1")

	positions := []connect.SourcePosition{{Partition: connect.SourcePartition{"p": "one"}, Offset: connect.SourceOffset{"at": "here"}}}
	expectRefusal(t, w.Offsets.Alter(ctx, "c", positions), Invalid, "STOPPED")
	must(t, w.Configs.SetTarget(ctx, "c", state.TargetStopped))
	if running := w.counts.tasks.Load(); running != 0 {
		t.Errorf("%d tasks run after the stop has returned", running)
	}
	must(t, w.Offsets.Alter(ctx, "c", positions))
	if got, err := w.Offsets.Read(ctx, "c"); err != nil || fmt.Sprint(got) != fmt.Sprint(positions) {
		t.Errorf("the altered offsets are %v, %v", got, err)
	}
	must(t, w.Offsets.Reset(ctx, "c"))
	if got, err := w.Offsets.Read(ctx, "c"); err != nil || len(got) > 0 {
		t.Errorf("the reset offsets are %v, %v", got, err)
	}

	must(t, w.Configs.SetTarget(ctx, "c", state.TargetStarted))
	awaitTasks(t, w, "RUNNING on a:1")
	status, err := w.Control.RequestRestart(ctx, state.RestartRequest{Connector: "c", IncludeTasks: true})
	if err != nil || status.Tasks[0].State != state.Restarting {
		t.Errorf("a restart gives %+v, %v", status, err)
	}
	await(t, "3", func() string { return fmt.Sprint(c.taskStarts.Load()) })

	must(t, w.Configs.Delete(ctx, "c", ""))
	await(t, "[]", func() string { return fmt.Sprint(w.stores.Statuses.Work()) })
	expectRefusal(t, w.Configs.Delete(ctx, "c", ""), NotFound, "Connector c not found")
}

func TestEditsAreCheckedAndKeepMaskedSecrets(t *testing.T) {
	c, ctx := newTestCluster(t), t.Context()
	w, _ := c.start(t, "a:1")
	masked := idleConfig.With(connect.Props{"phrase": secrets.Mask})
	_, err := w.Configs.Create(ctx, "c", masked, state.TargetStopped)
	expectRefusal(t, err, Invalid, "has none here")
	_, err = w.Configs.Create(ctx, "c", idleConfig, state.TargetStopped)
	must(t, err)
	revision := w.Configs.LastRead("c").Revision

	_, err = w.Configs.Create(ctx, "c", masked, "")
	expectRefusal(t, err, Exists, "already exists")
	_, _, err = w.Configs.Put(ctx, "c", masked.With(connect.Props{"tasks.maxx": "2"}), "")
	expectRefusal(t, err, Invalid, "did you mean tasks.max")
	_, err = w.Configs.Patch(ctx, "c", map[string]*string{"name": new("other")}, true)
	expectRefusal(t, err, Invalid, "cannot be renamed")
	if _, existed, err := w.Configs.Put(ctx, "c", masked, ""); err != nil || !existed || w.Configs.LastRead("c").Revision != revision {
		t.Errorf("an unchanged config is stored again, or refused: %v", err)
	}

	changed := masked.With(connect.Props{"tasks.max": "2"})
	_, err = w.Configs.editForJavaLeader(ctx, "http://java:1/", "c", func(stored state.Connector) (connect.Props, error) { return w.Configs.accept(changed, stored.Config) })
	if elsewhere, ok := errors.AsType[*ElsewhereError](err); !ok || elsewhere.After["phrase"] != "hush" || elsewhere.After["tasks.max"] != "2" {
		t.Errorf("a Java leader would get %#v", err)
	}
	_, _, err = w.Configs.Put(ctx, "c", changed, "")
	must(t, err)
	if stored := w.Configs.LastRead("c").Config; stored["phrase"] != "hush" || stored["tasks.max"] != "2" {
		t.Errorf("the stored config is %v", stored)
	}
}

func TestTheRosterSaysThatKafkaIsDownAndKeepsTheWorkers(t *testing.T) {
	c, ctx := newTestCluster(t), t.Context()
	w, _ := c.start(t, "a:1")
	c.start(t, "b:1")
	describe := func() string {
		roster := w.Group.Roster(ctx)
		return fmt.Sprint(roster.KafkaDown, !roster.RebalancingSince.IsZero(), !roster.KafkaAnswered.IsZero(), len(roster.Members))
	}
	await(t, "false false false 2", describe)
	frozen := make(chan struct{})
	defer close(frozen)
	c.kafka.ControlKey(int16(kmsg.DescribeGroups), func(kmsg.Request) (kmsg.Response, error, bool) {
		c.kafka.SleepControl(func() { <-frozen })
		return nil, nil, false
	})
	await(t, "true false true 2", describe)
}
