package cluster

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/cluster/internal/protocol"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// SigningAlgorithm is the only one that session keys are made for and checked with.
const SigningAlgorithm = "HmacSHA256"

// Group is what any goroutine may know of the workers' group in Kafka.
type Group struct {
	id             string
	kafkaClusterID string
	ownURL         string
	client         *kafka.Client
	store          *state.ConfigStore

	// lastMembers is from the latest [Roster].
	lastMembers atomic.Pointer[[]Member]

	// Only the loop writes these.
	view       currentView
	generation atomic.Int32
	rebalances atomic.Int64
}

// KafkaClusterID returns the id of the Kafka cluster that holds the group and the state topics.
func (g *Group) KafkaClusterID() string { return g.kafkaClusterID }

// awaitView waits for a view that covers every connector and task stored before the call.
func (g *Group) awaitView(ctx context.Context) (*view, error) {
	needed := g.store.Snapshot().WorkOffset
	for {
		current, changed := g.view.watch()
		if current != nil && current.configOffset >= needed {
			return current, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for the group to finish a rebalance: %w", ctx.Err())
		}
	}
}

// SigningKey returns the key that internal requests must be signed with. It is nil
// if none is stored yet, and required is false if the group does not sign.
func (g *Group) SigningKey(ctx context.Context) (key *state.SessionKey, required bool, err error) {
	v, err := g.awaitView(ctx)
	if err != nil {
		return nil, false, err
	}
	return g.store.Snapshot().SessionKey, v.signed, nil
}

// SessionKey returns the newest key that the workers share, or nil.
func (g *Group) SessionKey() []byte {
	if key := g.store.Snapshot().SessionKey; key != nil {
		return key.Key
	}
	return nil
}

// Generation changes with each rebalance.
func (g *Group) Generation() int32 { return g.generation.Load() }

// Member is a worker of the group.
type Member struct {
	URL      string
	IsLeader bool
	// Signs is whether it signs the requests that it forwards.
	Signs bool
}

// Members lists the workers, Java's too. It waits for a rebalance to end, during which Kafka does not tell their URLs.
func (g *Group) Members(ctx context.Context) ([]Member, error) {
	for {
		v, err := g.awaitView(ctx)
		if err != nil {
			return nil, err
		}
		described, err := g.client.DescribeGroup(ctx, g.id)
		if err != nil {
			return nil, err
		}
		if !isRebalancing(described) {
			return g.membersOf(described, v), nil
		}
		if err := backoff.Sleep(ctx, 100*time.Millisecond); err != nil {
			return nil, fmt.Errorf("waiting for the group to finish a rebalance: %w", err)
		}
	}
}

func (g *Group) membersOf(described []kafka.GroupMember, v *view) (members []Member) {
	hasKey := v.signed && g.SessionKey() != nil
	for _, member := range described {
		if m, err := protocol.DecodeMetadata(member.Metadata); err == nil {
			members = append(members, Member{URL: m.URL, IsLeader: m.URL == v.leaderURL, Signs: hasKey && isGuarded(member.ID)})
		}
	}
	return members
}
