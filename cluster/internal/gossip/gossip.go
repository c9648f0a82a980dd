// Package gossip notices a dead worker long before its session times out, and takes it out of the group. That is all it
// may do: Kafka's group alone decides who owns a task.
package gossip

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
)

// With these timers memberlist declares a worker dead within about a second. It may be wrong, so [Node.removeIfDead] checks.
const (
	probeInterval  = 200 * time.Millisecond
	probeTimeout   = 100 * time.Millisecond
	suspicionMult  = 2
	gossipInterval = 100 * time.Millisecond
	dialTimeout    = time.Second
	upkeepInterval = 200 * time.Millisecond
)

// Config is a worker's gossip settings.
type Config struct {
	Enabled bool
	Port    int
}

// Define implements [connect.Configurable].
func (c *Config) Define(d *connect.ConfigDef) {
	d.Bool(&c.Enabled, "millrace.gossip.enable", "Whether workers watch each other, so that failover need not wait for session.timeout.ms.").Default("true")
	d.Int(&c.Port, "millrace.gossip.port", "The TCP and UDP port on which workers watch each other; 0 means any free port.").Default("0").Min(0).Max(65535)
}

// Member is one member of the group. One that does not gossip has only an ID.
type Member struct {
	// ID changes when the member is removed and joins again, and Name only when its process restarts.
	ID, Name string
	// Both addresses are host:port.
	GossipAddress, RESTAddress string
}

// Group is the workers' Kafka group.
type Group interface {
	// Generation changes whenever the members may have.
	Generation() int32
	Members(ctx context.Context) ([]Member, error)
	// Remove succeeds if the member has gone already.
	Remove(ctx context.Context, memberID string) error
	// Secret is what only members know, or nil if there is none yet.
	Secret() []byte
}

// Node is one worker's part in the gossip.
type Node struct {
	logger *slog.Logger
	list   *memberlist.Memberlist
	keys   *keyring
	deaths deaths
	timers removalTimers

	mu sync.Mutex
	// lastRemoval is when this node last removed a worker for its silence alone.
	lastRemoval time.Time
}

// Listen opens the gossip port on bind. Others reach it at host.
func Listen(config Config, bind netip.Addr, host string, logger *slog.Logger) (*Node, error) {
	settings := memberlist.DefaultLANConfig()
	settings.BindAddr = bind.String()
	settings.BindPort, settings.AdvertisePort = config.Port, config.Port
	if bind.IsUnspecified() {
		// Given this spelling and no address to advertise, memberlist takes the machine's.
		settings.BindAddr = "0.0.0.0"
		if found, err := net.ResolveIPAddr("ip", host); err == nil {
			settings.AdvertiseAddr = found.IP.String()
		}
	}
	n, err := start(settings, logger)
	if err != nil {
		return nil, fmt.Errorf("cannot gossip on %s; change millrace.gossip.port, or set millrace.gossip.enable=false: %w",
			netip.AddrPortFrom(bind, uint16(config.Port)), err)
	}
	return n, nil
}

func start(settings *memberlist.Config, logger *slog.Logger) (n *Node, err error) {
	n = &Node{logger: logger, deaths: make(deaths, 256), timers: defaultRemovalTimers}
	n.keys, err = newKeyring()
	if err != nil {
		return nil, err
	}
	settings.Name = rand.Text()[:10]
	settings.Keyring = n.keys.ring
	settings.Events = n.deaths
	settings.ProbeInterval = probeInterval
	settings.ProbeTimeout = probeTimeout
	settings.SuspicionMult = suspicionMult
	settings.GossipInterval = gossipInterval
	settings.TCPTimeout = dialTimeout
	settings.AwarenessMaxMultiplier = 1 // Probing would otherwise slow down after each miss.
	settings.EnableCompression = false  // Compressing a ping costs more than sending it.
	settings.Logger = slog.NewLogLogger(logger.Handler(), slog.LevelDebug)
	n.list, err = memberlist.Create(settings)
	return n, err
}

// Name returns what tells this process from all others.
func (n *Node) Name() string { return n.list.LocalNode().Name }

// Port returns the gossip port.
func (n *Node) Port() int { return int(n.list.LocalNode().Port) }

// Peers returns how many other workers answer.
func (n *Node) Peers() int { return n.list.NumMembers() - 1 }

// Close closes the port. Leave the group first, since the others take this for a death.
func (n *Node) Close() { _ = n.list.Shutdown() } // it never fails

// Watch gossips with the group's members and removes the dead, until ctx ends.
func (n *Node) Watch(ctx context.Context, group Group) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { n.connectToMembers(ctx, group) })
	for {
		select {
		case name := <-n.deaths:
			running.Go(func() { n.removeIfDead(ctx, group, name) })
		case <-ctx.Done():
			return
		}
	}
}

func (n *Node) connectToMembers(ctx context.Context, group Group) {
	var (
		generation int32
		members    []Member
		nextTry    time.Time
		delays     = backoff.Backoff{Min: upkeepInterval, Max: 10 * time.Second}
		warned     = map[string]bool{}
	)
	for backoff.Sleep(ctx, upkeepInterval) == nil {
		if !n.keys.follow(group.Secret()) {
			continue
		}
		if latest := group.Generation(); latest != generation {
			described, err := group.Members(ctx)
			if err != nil {
				continue // the worker's loop reports trouble with Kafka
			}
			generation, members = latest, described
			nextTry = time.Time{}
			delays.Reset()
		}
		if time.Now().Before(nextTry) {
			continue
		}
		missing := n.connectTo(members)
		delay := delays.Next()
		nextTry = time.Now().Add(delay)
		for _, m := range missing {
			if delay > delays.Max/2 && !warned[m.Name] {
				warned[m.Name] = true
				n.logger.Warn("a worker does not answer gossip, so its death would go unnoticed for session.timeout.ms; "+
					"open its port to TCP and UDP, pinning it with millrace.gossip.port", "address", m.GossipAddress)
			}
		}
	}
}

// connectTo contacts the members that memberlist does not know to be alive, and returns those that have not answered.
func (n *Node) connectTo(members []Member) []Member {
	known := func(m Member) bool { return m.Name == "" || n.isAlive(m.Name) }
	unknownMembers := slices.DeleteFunc(slices.Clone(members), known)
	var calls sync.WaitGroup
	for _, m := range unknownMembers {
		calls.Go(func() { _, _ = n.list.Join([]string{m.GossipAddress}) }) // memberlist logs the cause
	}
	calls.Wait()
	return slices.DeleteFunc(unknownMembers, known)
}

func (n *Node) isAlive(name string) bool {
	return slices.ContainsFunc(n.list.Members(), func(node *memberlist.Node) bool { return node.Name == name })
}

// deaths receives the names of the workers that memberlist declares dead.
type deaths chan string

func (d deaths) NotifyLeave(node *memberlist.Node) {
	select {
	case d <- node.Name:
	default: // Never block, since memberlist holds a lock. Kafka still removes the worker when its session times out.
	}
}

func (deaths) NotifyJoin(*memberlist.Node)   {}
func (deaths) NotifyUpdate(*memberlist.Node) {}
