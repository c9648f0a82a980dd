package cluster

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/internal/kafka"
)

// rosterTimeout is how long Kafka has to describe the group.
const rosterTimeout = 2 * time.Second

// Roster is what a worker can tell of its group without waiting for a rebalance.
type Roster struct {
	// Members lacks Java's workers during a rebalance. While Kafka is down, it has those of an earlier call, or only this worker.
	Members []Member
	// KafkaDown means that Kafka has not described the group in time. KafkaAnswered is when it last answered this worker.
	KafkaDown     bool
	KafkaAnswered time.Time
	// RebalancingSince is zero unless a rebalance is under way.
	RebalancingSince time.Time
	// DelayedUntil, unless it is zero, is when the work of a departed worker goes to the others.
	DelayedUntil time.Time
}

// Roster returns within two seconds.
func (g *Group) Roster(ctx context.Context) Roster {
	ctx, cancel := context.WithTimeout(ctx, rosterTimeout)
	defer cancel()
	described, err := g.client.DescribeGroup(ctx, g.id)
	v, since := g.view.latest()
	var roster Roster
	switch {
	case err != nil:
		roster = Roster{KafkaDown: true, KafkaAnswered: g.store.LastAnswer()}
		if last := g.lastMembers.Load(); last != nil {
			roster.Members = slices.Clone(*last)
		}
	case v == nil:
		roster = Roster{RebalancingSince: since, Members: g.membersByClientID(described)}
	case isRebalancing(described): // This worker learns of it with its next heartbeat.
		roster = Roster{RebalancingSince: time.Now(), Members: g.membersByClientID(described)}
	default:
		roster = Roster{Members: g.membersOf(described, v), DelayedUntil: v.delayedUntil}
	}
	if !slices.ContainsFunc(roster.Members, func(m Member) bool { return m.URL == g.ownURL }) {
		roster.Members = append(roster.Members, Member{URL: g.ownURL})
	}
	// A worker that has been started again is listed twice, until Kafka drops its predecessor.
	slices.SortFunc(roster.Members, func(a, b Member) int { return strings.Compare(a.URL, b.URL) })
	roster.Members = slices.CompactFunc(roster.Members, func(a, b Member) bool { return a.URL == b.URL })
	g.lastMembers.Store(new(slices.Clone(roster.Members)))
	return roster
}

func isRebalancing(described []kafka.GroupMember) bool {
	return slices.ContainsFunc(described, func(member kafka.GroupMember) bool { return len(member.Metadata) == 0 })
}

// membersByClientID takes each worker to have this one's scheme, which a client id does not tell.
func (g *Group) membersByClientID(described []kafka.GroupMember) (members []Member) {
	scheme, _, _ := strings.Cut(g.ownURL, "://")
	for _, member := range described {
		if id := workerInfoOf(member).workerID; id != "" {
			members = append(members, Member{URL: scheme + "://" + id + "/"})
		}
	}
	return members
}
