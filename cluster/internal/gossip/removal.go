package gossip

import (
	"context"
	"errors"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/millrace-cdc/millrace/internal/backoff"
)

type removalTimers struct {
	// grace is how long a silent worker has to answer again before it can be removed.
	grace time.Duration
	// cooldown is the least time between two removals for silence, so that a bad network cannot keep the group busy.
	cooldown time.Duration
}

var defaultRemovalTimers = removalTimers{grace: 3 * time.Second, cooldown: 5 * time.Minute}

// removeIfDead checks a worker that memberlist has declared dead, and removes it from the group. Every other worker does the same.
// They all remove the member id that it has at that moment, so a worker that was alive and joins again is removed only once.
func (n *Node) removeIfDead(ctx context.Context, group Group, name string) {
	members, err := group.Members(ctx)
	if err != nil {
		if ctx.Err() == nil {
			n.logger.Warn("cannot look up a worker that has gone silent, so the group will wait for session.timeout.ms", "error", err)
		}
		return
	}
	i := slices.IndexFunc(members, func(m Member) bool { return m.Name == name })
	if i < 0 { // It has left the group by itself.
		return
	}
	suspect := members[i]
	evidence := n.evidenceAgainst(ctx, suspect, members)
	if evidence == "" {
		return
	}
	n.logger.Warn("removing a dead worker from the group", "worker", suspect.RESTAddress, "evidence", evidence)
	if err := group.Remove(ctx, suspect.ID); err != nil && ctx.Err() == nil {
		n.logger.Warn("cannot remove the dead worker, so the group will wait for session.timeout.ms", "error", err)
	}
}

// evidenceAgainst says why the suspect is taken for dead, or returns "" if it is to stay.
func (n *Node) evidenceAgainst(ctx context.Context, suspect Member, members []Member) string {
	for deadline := time.Now().Add(n.timers.grace); time.Now().Before(deadline); {
		// The gossip port alone could be refused by a firewall.
		if refuses(ctx, suspect.GossipAddress) && refuses(ctx, suspect.RESTAddress) {
			return "its ports refuse connections"
		}
		if backoff.Sleep(ctx, upkeepInterval) != nil || n.isAlive(suspect.Name) {
			return ""
		}
	}
	if n.hearsMajority(members) && n.claimCooldown() {
		return "most workers cannot hear it"
	}
	return ""
}

func refuses(ctx context.Context, address string) bool {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
	if err == nil {
		conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}

// hearsMajority keeps a worker that is itself cut off from removing the others.
func (n *Node) hearsMajority(members []Member) bool {
	heard := 0
	for _, m := range members {
		if n.isAlive(m.Name) {
			heard++
		}
	}
	return 2*heard > len(members)
}

// claimCooldown reports whether a silent worker may be removed at this time, and if so starts the next cooldown.
func (n *Node) claimCooldown() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.lastRemoval.IsZero() && time.Since(n.lastRemoval) < n.timers.cooldown {
		return false
	}
	n.lastRemoval = time.Now()
	return true
}
