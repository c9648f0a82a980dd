package group

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// RemovePredecessors has the member's first join remove the members that it replaces, since the rebalance would otherwise wait
// out their sessions. Later joins remove nobody, so two live members cannot keep removing each other.
func (m *Member) RemovePredecessors(isPredecessor func(self, other kafka.GroupMember) bool) {
	m.isPredecessor = isPredecessor
}

// startRemovingPredecessors runs beside a join that has been given its member id.
func (m *Member) startRemovingPredecessors(ctx context.Context) (stop func()) {
	isPredecessor, id := m.isPredecessor, m.id
	m.isPredecessor = nil
	if isPredecessor == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		// Removing them before this member is in could empty the group, which the broker then holds back for
		// group.initial.rebalance.delay.ms.
		for delays := (backoff.Backoff{Min: 20 * time.Millisecond, Max: time.Second}); delays.Wait(ctx) == nil; {
			members, _ := m.client.DescribeGroup(ctx, m.config.ID) // the join reports trouble with the broker
			self := slices.IndexFunc(members, func(member kafka.GroupMember) bool { return member.ID == id })
			if self < 0 {
				continue
			}
			for _, other := range members {
				if other.ID != id && isPredecessor(members[self], other) {
					_ = m.client.RemoveMember(ctx, m.config.ID, other.ID) // else its session times out
				}
			}
			return
		}
	})
	return func() { cancel(); running.Wait() }
}
