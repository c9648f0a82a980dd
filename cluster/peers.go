package cluster

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/cluster/internal/gossip"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// badge is what a worker's client id tells the other members: CLIENT@guarded@HOST:PORT@GOSSIP-PORT@NAME. Connect's own metadata
// has no room for it, and cannot be read during a rebalance.
type badge struct {
	workerID string
	// gossipPort and gossipName are empty if the worker does not gossip.
	gossipPort, gossipName string
}

// guardedMark says that a worker restores masks, and signs the requests that it passes on.
const guardedMark = "guarded"

// isGuarded takes a member's id, which starts with its client id.
func isGuarded(memberID string) bool { return strings.Contains(memberID, "@"+guardedMark+"@") }

func (b badge) clientID(base string) string {
	return strings.Join([]string{base, guardedMark, b.workerID, b.gossipPort, b.gossipName}, "@")
}

// badgeOf returns a zero badge for a Java worker.
func badgeOf(member kafka.GroupMember) badge {
	parts := strings.Split(member.ClientID, "@")
	if len(parts) < 4 {
		return badge{}
	}
	parts = parts[len(parts)-3:]
	return badge{workerID: parts[0], gossipPort: parts[1], gossipName: parts[2]}
}

// isEarlierLife reports whether other is a process that had this worker's address before it, and so has died.
func isEarlierLife(self, other kafka.GroupMember) bool {
	return other.ClientHost == self.ClientHost && badgeOf(other).workerID == badgeOf(self).workerID
}

// openGossip returns the badge to join with.
func (w *Worker) openGossip() (b badge, err error) {
	b.workerID = w.identity.ID
	if !w.config.gossip.Enabled {
		return b, nil
	}
	if w.config.protocol != subprotocols[sessioned] {
		w.logger.Warn("failover will wait for session.timeout.ms, since gossip needs the key that only connect.protocol=sessioned has")
		return b, nil
	}
	host, _, _ := net.SplitHostPort(w.identity.ID) // it was joined from its parts
	w.gossip, err = gossip.Listen(w.config.gossip, w.identity.Bound, host, w.loggers.Named("millrace.gossip"))
	if err != nil {
		return b, err
	}
	b.gossipPort, b.gossipName = strconv.Itoa(w.gossip.Port()), w.gossip.Name()
	return b, nil
}

// watchPeers gossips until stop is called.
func (w *Worker) watchPeers(ctx context.Context) (stop func()) {
	if w.gossip == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() { w.gossip.Watch(ctx, gossipGroup{w}) })
	return func() { cancel(); watching.Wait() }
}

// Member is a worker of the group.
type Member struct {
	URL      string
	IsLeader bool
	// Signs is whether it signs the requests that it passes on.
	Signs bool
}

// Members lists the workers, Java's too. It waits for a rebalance to end, during which Kafka does not tell their URLs.
func (w *Worker) Members(ctx context.Context) ([]Member, error) {
	for {
		v, err := w.awaitView(ctx)
		if err != nil {
			return nil, err
		}
		described, err := w.client.DescribeGroup(ctx, w.config.group.ID)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(described, func(member kafka.GroupMember) bool { return len(member.Metadata) == 0 }) {
			return w.membersOf(described, v), nil
		}
		if err := backoff.Sleep(ctx, 100*time.Millisecond); err != nil {
			return nil, fmt.Errorf("waiting for the group to finish a rebalance: %w", err)
		}
	}
}

func (w *Worker) membersOf(described []kafka.GroupMember, v *view) (members []Member) {
	hasKey := v.signed && w.SessionKey() != nil
	for _, member := range described {
		if m, err := decodeMetadata(member.Metadata); err == nil {
			members = append(members, Member{URL: m.url, IsLeader: m.url == v.leaderURL, Signs: hasKey && isGuarded(member.ID)})
		}
	}
	return members
}

// gossipGroup implements [gossip.Group].
type gossipGroup struct{ w *Worker }

func (g gossipGroup) Generation() int32 { return g.w.Generation() }

func (g gossipGroup) Members(ctx context.Context) ([]gossip.Member, error) {
	described, err := g.w.client.DescribeGroup(ctx, g.w.config.group.ID)
	members := make([]gossip.Member, len(described))
	for i, member := range described {
		members[i].ID = member.ID
		b := badgeOf(member)
		if host, _, err := net.SplitHostPort(b.workerID); err == nil && b.gossipName != "" {
			members[i].Name, members[i].RESTAddress, members[i].GossipAddress = b.gossipName, b.workerID, net.JoinHostPort(host, b.gossipPort)
		}
	}
	return members, err
}

func (g gossipGroup) Remove(ctx context.Context, memberID string) error {
	return g.w.client.RemoveMember(ctx, g.w.config.group.ID, memberID)
}

func (g gossipGroup) Secret() []byte { return g.w.SessionKey() }
