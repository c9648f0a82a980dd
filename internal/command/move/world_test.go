package move

import (
	"context"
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
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/command/workerconfig"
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
		policy := restclient.DefaultPolicy()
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
