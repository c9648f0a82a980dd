package group

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// RemovePredecessors makes the member's first join remove the members that it replaces. Otherwise the rebalance would wait
// until their sessions time out. Later joins remove nobody, so two live members cannot keep removing each other.
func (m *Member) RemovePredecessors(isPredecessor func(self, other kafka.GroupMember) bool) {
	m.isPredecessor = isPredecessor
}

// startRemovingPredecessors works in the background of a join, once the broker has given the member its id.
func (m *Member) startRemovingPredecessors(ctx context.Context) (stop func()) {
	isPredecessor := m.isPredecessor
	m.isPredecessor = nil
	if isPredecessor == nil {
		return func() {}
	}
	id := m.id
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		// Wait until this member is in the group. If the group became empty, the broker
		// would delay its rebalance by group.initial.rebalance.delay.ms.
		delays := backoff.Backoff{Min: 20 * time.Millisecond, Max: time.Second}
		for delays.Wait(ctx) == nil {
			members, _ := m.client.DescribeGroup(ctx, m.config.ID) // the join reports any trouble with the broker
			self := slices.IndexFunc(members, func(member kafka.GroupMember) bool { return member.ID == id })
			if self < 0 {
				continue
			}
			for _, other := range members {
				if other.ID != id && isPredecessor(members[self], other) {
					_ = m.client.RemoveMember(ctx, m.config.ID, other.ID) // if this fails, its session times out
				}
			}
			return
		}
	})
	return func() { cancel(); running.Wait() }
}
