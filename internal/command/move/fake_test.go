package move

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql"
	"github.com/millrace-cdc/millrace/converters"
	"github.com/millrace-cdc/millrace/internal/command/pipeline"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
	stored "github.com/millrace-cdc/millrace/internal/runtime/state"
)

// world is two clusters, and one connector that delivers the numbers from 0 on. Its tasks follow requests after a random delay.
type world struct {
	t              *testing.T
	random         *rand.Rand
	java, millrace *fakeCluster
	// delivered is the next number that must be delivered.
	delivered int64
	idle      bool
	// whileAsking, unless nil, happens while the user reads the plan.
	whileAsking func()

	requests int
	// faultAt numbers the request of this run that meets the fault.
	faultAt int
	fault   fault
	// changes lists the requests that could change something, and isChange has their numbers.
	changes  []string
	isChange map[int]bool
}

type fault int

const (
	noFault fault = iota
	killBefore
	killAfter
	lostRequest
	lostReply
	rebalance
	forbidden
	faults
)

// killed is the panic with which a run ends at once.
type killed struct{}

type fakeCluster struct {
	world         *world
	host          string
	server        map[string]string
	routes        *http.ServeMux
	config        connect.Props // nil without the connector
	wanted, shown state
	// position is how far a running task has come, and stored what the cluster has committed.
	position int64
	stored   map[string]map[string]any
	// failsAfter is how many numbers a task delivers before it fails, or negative.
	failsAfter int
	problems   map[string]string
	unresolved []string
}

const partition = `{"server":"db"}`

var converterSettings = connect.Props{"key.converter": "StringConverter", "value.converter": "StringConverter"}

func newWorld(t *testing.T, seed uint64, initial state) *world {
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 1)), delivered: 5, isChange: map[int]bool{}}
	w.java, w.millrace = w.newCluster("java", "abc"), w.newCluster("millrace", "millrace-1")
	w.java.config = converterSettings.With(connect.Props{"name": "c", "connector.class": "Counter"})
	w.java.stored[partition] = map[string]any{"pos": int64(5)}
	w.java.wanted, w.java.shown, w.java.position = initial, initial, 5
	if initial == failed {
		w.java.wanted, w.java.failsAfter = running, 0
	}
	// An earlier stay of the connector has left these.
	w.millrace.stored[partition], w.millrace.stored[`{"server":"old"}`] = map[string]any{"pos": int64(2)}, map[string]any{"pos": int64(1)}
	return w
}

func (w *world) newCluster(host, commit string) *fakeCluster {
	c := &fakeCluster{
		world: w, host: host, routes: http.NewServeMux(), stored: map[string]map[string]any{}, failsAfter: -1,
		server: map[string]string{"version": "4.3.1", "commit": commit, "kafka_cluster_id": "k"},
	}
	type request struct {
		Config       connect.Props
		InitialState state `json:"initial_state"`
		Offsets      []offsetEntry
	}
	handle := func(pattern string, serve func(body []byte, r request) (status int, reply any)) {
		c.routes.HandleFunc(pattern, func(out http.ResponseWriter, raw *http.Request) {
			var (
				body json.RawMessage
				r    request
			)
			_ = json.NewDecoder(raw.Body).Decode(&body)
			_ = json.Unmarshal(body, &r)
			status, reply := http.StatusNotFound, any(nil)
			if c.config != nil || !strings.Contains(pattern, "/connectors/c") {
				status, reply = serve(body, r)
			}
			out.WriteHeader(status)
			_ = json.NewEncoder(out).Encode(reply)
		})
	}
	get := func(path string, reply func() any) {
		handle("GET "+path, func([]byte, request) (int, any) { return http.StatusOK, reply() })
	}
	get("/{$}", func() any { return c.server })
	get("/connectors", func() any { return map[bool][]string{true: {"c", "other"}, false: {"other"}}[c.config != nil] })
	get("/connector-plugins", func() any { return []string{} })
	get("/connectors/c", func() any {
		return map[string]string{"type": map[bool]string{false: "source", true: "sink"}[c.config["topics"] != ""]}
	})
	get("/connectors/c/config", func() any { return c.config })
	get("/connectors/c/offsets", c.offsets)
	get("/millrace/connectors/c/unresolved", func() any { return c.unresolved })
	handle("GET /connectors/c/status", func([]byte, request) (int, any) { return c.status() })
	handle("PUT /connector-plugins/{class}/config/validate", func(body []byte, _ request) (int, any) {
		var configs []any
		for key, problem := range c.problems {
			if strings.Contains(string(body), `"`+key+`"`) {
				configs = append(configs, map[string]any{"value": map[string]any{"name": key, "errors": []string{problem}}})
			}
		}
		return http.StatusOK, map[string]any{"configs": configs}
	})
	handle("POST /connectors", func(_ []byte, r request) (int, any) {
		if c.config != nil {
			return http.StatusConflict, nil
		}
		c.config, c.wanted, c.shown = r.Config, cmp.Or(r.InitialState, running), changing
		return http.StatusCreated, nil
	})
	handle("PUT /connectors/c/config", func(body []byte, _ request) (int, any) {
		c.config = nil
		_ = json.Unmarshal(body, &c.config)
		return http.StatusOK, nil
	})
	for route, wanted := range map[string]state{"stop": stopped, "pause": paused, "resume": running} {
		handle("PUT /connectors/c/"+route, func([]byte, request) (int, any) {
			c.wanted = wanted
			return http.StatusAccepted, nil
		})
	}
	handle("PATCH /connectors/c/offsets", func(_ []byte, r request) (int, any) {
		if c.wanted != stopped || len(r.Offsets) == 0 {
			return http.StatusBadRequest, nil
		}
		for _, entry := range r.Offsets {
			c.stored[string(entry.Partition)], _ = stored.ParseFlat(entry.Offset)
		}
		return http.StatusOK, nil
	})
	handle("DELETE /connectors/c", func([]byte, request) (int, any) {
		c.config, c.wanted = nil, stopped
		return http.StatusNoContent, nil
	})
	return c
}

func (c *fakeCluster) offsets() any {
	var list []any
	for key, offset := range c.stored {
		list = append(list, map[string]any{"partition": json.RawMessage(key), "offset": offset})
	}
	return map[string]any{"offsets": list}
}

func (c *fakeCluster) status() (int, any) {
	connector, tasks := c.shown, []any{map[string]any{"state": c.shown, "trace": "out of order with hunter22"}}
	switch c.shown {
	case changing:
		return http.StatusNotFound, nil
	case failed:
		connector = running
	case stopped:
		tasks = nil
	}
	if c.wanted == stopped && c.world.random.IntN(2) == 0 { // The connector stops before its task does.
		connector = stopped
	}
	return http.StatusOK, map[string]any{"connector": map[string]any{"state": connector}, "tasks": tasks}
}

func (c *fakeCluster) commit() {
	c.stored[partition] = map[string]any{"pos": c.position}
}

func (c *fakeCluster) tick() {
	w := c.world
	delay := 6
	if c.shown == running { // A task may outlast several steps of the command.
		delay = 60
	}
	if c.shown != c.wanted && (c.shown != failed || c.wanted == stopped) && w.random.IntN(delay) == 0 {
		if c.shown == running {
			c.commit()
		}
		c.shown = c.wanted
		c.position, _ = c.stored[partition]["pos"].(int64)
	}
	if c.shown != running {
		return
	}
	if w.java.shown == w.millrace.shown {
		w.t.Fatalf("the connector runs on both clusters after %q", w.changes)
	}
	switch {
	case c.failsAfter == 0:
		c.commit()
		c.shown = failed
	case w.idle:
	case c.position != w.delivered:
		w.t.Fatalf("%s delivers %d in place of %d after %q", c.host, c.position, w.delivered, w.changes)
	default:
		c.position, w.delivered, c.failsAfter = c.position+1, w.delivered+1, c.failsAfter-1
		if c.failsAfter < 0 && c.wanted == running && w.random.IntN(8) == 0 {
			c.commit()
		}
	}
}

func (w *world) pass(ticks int) {
	for range ticks {
		w.java.tick()
		w.millrace.tick()
	}
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	w.pass(1)
	w.requests++
	fault, reply := noFault, httptest.NewRecorder()
	if w.requests == w.faultAt {
		fault = w.fault
	}
	switch fault {
	case killBefore:
		panic(killed{})
	case lostRequest:
		return nil, errors.New("connection refused")
	case rebalance:
		reply.WriteHeader(http.StatusConflict)
	case forbidden:
		reply.WriteHeader(http.StatusForbidden)
	default:
		if r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/validate") {
			w.changes = append(w.changes, fmt.Sprint(r.Method, " ", r.URL.Host, r.URL.Path))
			w.isChange[w.requests] = true
		}
		map[string]*fakeCluster{"java": w.java, "millrace": w.millrace}[r.URL.Host].routes.ServeHTTP(reply, r)
	}
	switch fault {
	case killAfter:
		panic(killed{})
	case lostReply:
		return nil, errors.New("connection reset")
	}
	return reply.Result(), nil
}

var (
	plugins = workerconfig.Plugins{Always: append(slices.Concat(converters.Plugins(), mysql.Plugins()),
		connect.SinkPlugin{PluginInfo: connect.PluginInfo{Class: "Eager"}, New: func() connect.SinkConnector { return &eagerSink{} }})}
	errKilled = errors.New("killed")
)

// eagerSink stands for a sink whose Java counterpart commits offsets before it has written their records.
type eagerSink struct {
	connect.SinkConnector
	isAhead bool
}

func (s *eagerSink) Define(d *connect.ConfigDef) { d.Bool(&s.isAhead, "ahead", "") }

func (s *eagerSink) CheckTakeover(context.Context, connect.PendingReader) error {
	if s.isAhead {
		return errors.New("its offsets are ahead of its table")
	}
	return nil
}

// move runs the command. props are the workers' properties of the two clusters, if they are given.
func (w *world) move(from, to *fakeCluster, props ...connect.Props) (out string, err error) {
	var sites [2]*site
	for i, c := range []*fakeCluster{from, to} {
		policy := pipeline.Policy()
		policy.Transport = w
		api, _ := restclient.New("http://user:secret@"+c.host, policy)
		var given connect.Props
		if i < len(props) {
			given = converterSettings.With(connect.Props{"group.id": "g"}).With(props[i])
		}
		sites[i], err = newSite("c", api, given, "--worker", plugins)
		if err != nil {
			w.t.Fatal(err)
		}
	}
	var text strings.Builder
	defer func() {
		out, w.faultAt = text.String(), 0
		if cause := recover(); cause == (killed{}) {
			err = errKilled
		} else if cause != nil {
			panic(cause)
		}
	}()
	w.requests = 0
	m := &mover{from: sites[0], to: sites[1], wait: 10 * time.Second, out: &text, confirm: func() (bool, error) {
		if w.whileAsking != nil {
			w.whileAsking()
		}
		return true, nil
	}}
	return "", m.run(w.t.Context())
}

// wantOnlyOn lets the tasks settle, and wants the connector on one cluster, with its config and no mark.
func (w *world) wantOnlyOn(c *fakeCluster, wanted state, config connect.Props, context ...any) {
	w.t.Helper()
	w.pass(1000)
	other := map[*fakeCluster]*fakeCluster{w.java: w.millrace, w.millrace: w.java}[c]
	if other.config != nil || !maps.Equal(c.config, config) || c.shown != wanted {
		w.t.Fatalf("%v: %s has %v (%s), and %s has %v, after %q", context, c.host, c.config, c.shown, other.host, other.config, w.changes)
	}
}
