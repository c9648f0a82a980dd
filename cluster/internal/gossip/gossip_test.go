package gossip

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"
)

const testGrace = time.Second

// fakeGroup stands for Kafka. A member that is removed while it lives joins again under a new id.
type fakeGroup struct {
	mu         sync.Mutex
	generation int32
	members    []Member
	secret     []byte
	removals   map[string]int
}

func (g *fakeGroup) Generation() int32 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.generation
}

func (g *fakeGroup) Members(context.Context) ([]Member, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.members), nil
}

func (g *fakeGroup) Secret() []byte {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.secret
}

func (g *fakeGroup) Remove(_ context.Context, id string) error {
	g.change(func() {
		if i := slices.IndexFunc(g.members, func(m Member) bool { return m.ID == id }); i >= 0 {
			g.removals[g.members[i].Name]++
			g.members[i].ID += "+"
		}
	})
	return nil
}

func (g *fakeGroup) change(edit func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	edit()
	g.generation++
}

func (g *fakeGroup) removed() map[string]int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return maps.Clone(g.removals)
}

// faultyTransport loses all that a node sends while the node or the receiver is cut off.
type faultyTransport struct {
	memberlist.Transport
	cut *sync.Map
	own string
}

func (c *faultyTransport) blocks(to string) bool {
	_, here := c.cut.Load(c.own)
	_, there := c.cut.Load(to)
	return here || there
}

func (c *faultyTransport) WriteTo(packet []byte, to string) (time.Time, error) {
	if c.blocks(to) {
		return time.Now(), nil
	}
	return c.Transport.WriteTo(packet, to)
}

func (c *faultyTransport) DialTimeout(to string, timeout time.Duration) (net.Conn, error) {
	if c.blocks(to) {
		return nil, errors.New("the node is cut off")
	}
	return c.Transport.DialTimeout(to, timeout)
}

type testWorker struct {
	*Node
	Member
	rest net.Listener
	stop func()
}

type testCluster struct {
	group   *fakeGroup
	cut     sync.Map
	workers []*testWorker
}

func newCluster(t *testing.T, size int) *testCluster {
	t.Helper()
	t.Parallel()
	c := &testCluster{group: &fakeGroup{secret: []byte("first"), removals: map[string]int{}}}
	for range size {
		w := c.startWorker(t, c.group)
		c.workers = append(c.workers, w)
		c.group.change(func() { c.group.members = append(c.group.members, w.Member) })
	}
	c.awaitAllHeard(t)
	return c
}

func (c *testCluster) startWorker(t *testing.T, group Group) *testWorker {
	t.Helper()
	logger := slog.New(slog.DiscardHandler)
	var transport *memberlist.NetTransport
	eventually(t, func() (err error) { // The UDP port of that number may be taken.
		transport, err = memberlist.NewNetTransport(&memberlist.NetTransportConfig{
			BindAddrs: []string{"127.0.0.1"}, Logger: slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
		})
		return err
	})
	address := fmt.Sprint("127.0.0.1:", transport.GetAutoBindPort())
	settings := memberlist.DefaultLANConfig()
	settings.Transport = &faultyTransport{Transport: transport, cut: &c.cut, own: address}
	node, err := start(settings, logger)
	if err != nil {
		t.Fatal(err)
	}
	node.timers.grace = testGrace
	rest, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	watching.Go(func() { node.Watch(ctx, group) })
	w := &testWorker{
		Node: node, rest: rest, stop: func() { cancel(); watching.Wait(); node.Close() },
		Member: Member{ID: node.Name(), Name: node.Name(), GossipAddress: address, RESTAddress: rest.Addr().String()},
	}
	t.Cleanup(func() { w.stop(); rest.Close() })
	return w
}

func (c *testCluster) awaitAllHeard(t *testing.T) {
	t.Helper()
	for _, w := range c.workers {
		awaitPeers(t, w, len(c.workers)-1)
	}
}

func awaitPeers(t *testing.T, w *testWorker, want int) {
	t.Helper()
	eventually(t, func() error {
		if w.Peers() != want {
			return fmt.Errorf("a worker hears %d others, want %d", w.Peers(), want)
		}
		return nil
	})
}

// expectRemovals waits for the removals, and then for as long as any further removal would take.
func (c *testCluster) expectRemovals(t *testing.T, want map[string]int) {
	t.Helper()
	compare := func() error {
		if got := c.group.removed(); !maps.Equal(got, want) {
			return fmt.Errorf("removed %v, want %v", got, want)
		}
		return nil
	}
	eventually(t, compare)
	time.Sleep(2 * testGrace)
	if err := compare(); err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, condition func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		err := condition()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func TestRefusedPortsProveADeathWithoutAMajority(t *testing.T) {
	c := newCluster(t, 2)
	dead := c.workers[1]
	dead.stop()
	dead.rest.Close()
	c.expectRemovals(t, map[string]int{dead.Member.Name: 1})
}

func TestARefusedGossipPortAloneProvesNothing(t *testing.T) {
	c := newCluster(t, 2)
	c.workers[1].stop()
	awaitPeers(t, c.workers[0], 0)
	c.expectRemovals(t, map[string]int{})
}

func TestAWorkerThatLeftIsNotRemoved(t *testing.T) {
	c := newCluster(t, 2)
	c.group.change(func() { c.group.members = c.group.members[:1] })
	c.workers[1].stop()
	c.workers[1].rest.Close()
	awaitPeers(t, c.workers[0], 0)
	c.expectRemovals(t, map[string]int{})
}

func TestAFlappingWorkerIsRemovedOnceAndRemovesNobody(t *testing.T) {
	c := newCluster(t, 3)
	flapping := c.workers[2]
	for range 2 {
		c.cut.Store(flapping.GossipAddress, true)
		awaitPeers(t, flapping, 0)
		awaitPeers(t, c.workers[0], 1)
		c.expectRemovals(t, map[string]int{flapping.Member.Name: 1})
		c.cut.Clear()
		c.awaitAllHeard(t)
	}
}

func TestBlockedGossipRemovesNobody(t *testing.T) {
	c := newCluster(t, 3)
	for _, w := range c.workers {
		c.cut.Store(w.GossipAddress, true)
	}
	for _, w := range c.workers {
		awaitPeers(t, w, 0)
	}
	c.expectRemovals(t, map[string]int{})
}

// outsider knows the members, but has another secret.
type outsider struct {
	*fakeGroup
	asked atomic.Bool
}

func (o *outsider) Secret() []byte { return []byte("another") }

func (o *outsider) Members(ctx context.Context) ([]Member, error) {
	defer o.asked.Store(true)
	return o.fakeGroup.Members(ctx)
}

func TestOnlyHoldersOfTheRotatingSecretAreHeard(t *testing.T) {
	c := newCluster(t, 2)
	group := &outsider{fakeGroup: c.group}
	other := c.startWorker(t, group)
	for _, secret := range []string{"second", "third"} {
		c.group.change(func() { c.group.secret = []byte(secret) })
		for _, w := range c.workers {
			eventually(t, func() error {
				if !slices.Equal(w.keys.ring.GetPrimaryKey(), deriveKey([]byte(secret))) {
					return errors.New("the new key is not in use")
				}
				return nil
			})
		}
	}
	c.expectRemovals(t, map[string]int{})
	c.awaitAllHeard(t)
	if !group.asked.Load() || other.Peers() != 0 {
		t.Errorf("the outsider looked for members: %v, and hears %d", group.asked.Load(), other.Peers())
	}
	if slices.ContainsFunc(c.workers[0].keys.ring.GetKeys(), func(key []byte) bool { return slices.Equal(key, deriveKey([]byte("first"))) }) {
		t.Error("the key before last is still accepted")
	}
}

// unreachable is a group whose broker does not answer.
type unreachable struct{ Group }

func (unreachable) Members(context.Context) ([]Member, error) { return nil, errors.New("no broker") }

func TestARemovalThatKafkaPreventsIsLogged(t *testing.T) {
	var log strings.Builder
	n := &Node{logger: slog.New(slog.NewTextHandler(&log, nil))}
	n.removeIfDead(t.Context(), unreachable{}, "silent")
	if !strings.Contains(log.String(), "no broker") {
		t.Errorf("the log has %q", log.String())
	}
}
