package cluster

import (
	"context"
	"net"
	"strconv"
	"sync"

	"github.com/millrace-cdc/millrace/cluster/internal/gossip"
	"github.com/millrace-cdc/millrace/cluster/internal/protocol"
)

// openGossip opens the gossip port unless gossip is off, and returns what the other members need to know of this worker.
func (w *Worker) openGossip() (info workerInfo, err error) {
	info.workerID = w.identity.ID
	if !w.config.gossip.Enabled {
		return info, nil
	}
	if w.config.newestProtocol() != protocol.Sessioned {
		w.logger.Warn("failover will wait for session.timeout.ms, since gossip needs the key that only connect.protocol=sessioned has")
		return info, nil
	}
	host, _, _ := net.SplitHostPort(w.identity.ID) // The ID is always host:port.
	w.gossip, err = gossip.Listen(w.config.gossip, w.identity.Bound, host, w.loggers.Named("millrace.gossip"))
	if err != nil {
		return info, err
	}
	info.gossipPort, info.gossipName = strconv.Itoa(w.gossip.Port()), w.gossip.Name()
	return info, nil
}

// startGossip gossips until stop is called.
func (w *Worker) startGossip(ctx context.Context) (stop func()) {
	if w.gossip == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() { w.gossip.Watch(ctx, gossipGroup{w.Group}) })
	return func() {
		cancel()
		watching.Wait()
	}
}

// gossipGroup implements [gossip.Group].
type gossipGroup struct{ group *Group }

func (g gossipGroup) Generation() int32 { return g.group.Generation() }

func (g gossipGroup) Members(ctx context.Context) ([]gossip.Member, error) {
	described, err := g.group.client.DescribeGroup(ctx, g.group.id)
	members := make([]gossip.Member, len(described))
	for i, member := range described {
		members[i].ID = member.ID
		info := workerInfoOf(member)
		if host, _, err := net.SplitHostPort(info.workerID); err == nil && info.gossipName != "" {
			members[i].Name = info.gossipName
			members[i].RESTAddress = info.workerID
			members[i].GossipAddress = net.JoinHostPort(host, info.gossipPort)
		}
	}
	return members, err
}

func (g gossipGroup) Remove(ctx context.Context, memberID string) error {
	return g.group.client.RemoveMember(ctx, g.group.id, memberID)
}

func (g gossipGroup) Secret() []byte { return g.group.SessionKey() }
