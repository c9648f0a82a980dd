package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/cluster/internal/protocol"
	"github.com/millrace-cdc/millrace/internal/kafka/group"
)

var errStaleAssignment = errors.New("a worker lags behind the config topic")

// join takes part in one rebalance, and applies the assignment that it gives.
func (l *loop) join(ctx context.Context) (*group.Generation, error) {
	if l.assignment != nil && l.assignment.Version == protocol.Eager {
		l.runners.disownAll()
	}
	// The next owner's statuses must come after ours.
	l.worker.Statuses.flush(ctx)
	generation, err := l.member.Join(ctx, l.offeredProtocols(), l.assignor.assign)
	if err != nil {
		return nil, err
	}
	a, err := protocol.DecodeAssignment(generation.Assignment)
	if err != nil {
		return nil, fmt.Errorf("the leader of group %s sent an unreadable assignment; give the cluster a group.id of its own: %w", l.worker.Group.id, err)
	}
	l.applyAssignment(generation, &a)
	err = l.worker.catchUp(ctx, a.ConfigOffset)
	if a.Stale || err != nil {
		// What was revoked must stop even so, since the next join does not claim it.
		l.runners.stopUnowned()
		return nil, errors.Join(errStaleAssignment, err)
	}
	return generation, nil
}

// offeredProtocols returns the newest protocol that the config allows, and all older ones.
func (l *loop) offeredProtocols() []group.Protocol {
	m := protocol.Metadata{URL: l.worker.identity.URL, ConfigOffset: l.store.Snapshot().Offset}
	if last := l.assignment; last != nil {
		m.Previous = &protocol.Assignment{
			Version: last.Version, LeaderID: last.LeaderID, LeaderURL: last.LeaderURL, ConfigOffset: last.ConfigOffset,
			Assigned: slices.Collect(maps.Keys(l.runners.owned)),
		}
	}
	var offered []group.Protocol
	for v := l.worker.config.newestProtocol(); v >= protocol.Eager; v-- {
		offered = append(offered, group.Protocol{Name: v.Name(), Metadata: m.Encode(v)})
	}
	return offered
}

func (l *loop) applyAssignment(generation *group.Generation, a *protocol.Assignment) {
	l.assignment = a
	l.lastContact = time.Now()
	l.worker.Group.generation.Store(generation.ID)
	l.worker.Group.rebalances.Add(1)
	l.runners.changeOwned(a)
	if !generation.IsLeader {
		l.assignor = newAssignor(l.worker) // What it remembers of an earlier term as leader is out of date.
		l.store.ReleaseWrites()
	}
	l.logger.Info("joined the group", "generation", generation.ID, "leader", a.LeaderURL, "protocol", generation.Protocol,
		"assigned", len(a.Assigned), "revoked", len(a.Revoked), "owned", len(l.runners.owned))
	if a.Delay > 0 {
		l.logger.Warn("a departed worker's tasks wait for its return, as scheduled.rebalance.max.delay.ms says", "for", a.Delay.Round(time.Second))
	}
}

// catchUp reads the config topic to its end, if the worker has not read it as far as offset.
func (w *Worker) catchUp(ctx context.Context, offset int64) error {
	if w.stores.Configs.Snapshot().Offset >= offset {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, w.config.syncTimeout)
	defer cancel()
	return w.stores.Configs.ReadToEnd(ctx)
}

// publishView lets requests see the generation. A leader that has revoked work waits
// for the next generation, by which time that work has stopped and committed.
func (l *loop) publishView(ctx context.Context, generation *group.Generation) {
	v := &view{
		generation:      generation,
		signed:          l.assignment.Version >= protocol.Sessioned,
		leaderURL:       l.assignment.LeaderURL,
		leaderIsGuarded: isGuarded(l.assignment.LeaderID),
		configOffset:    l.assignment.ConfigOffset,
		owned:           maps.Clone(l.runners.owned),
	}
	if l.assignment.Delay > 0 {
		v.delayedUntil = time.Now().Add(l.assignment.Delay)
	}
	if generation.IsLeader {
		v.ownerURLs = l.assignor.planner.OwnerURLs()
		l.doLeaderDuties(ctx)
		l.worker.Statuses.cleanUp(v.ownerURLs)
	}
	if !l.assignor.hasRevoked {
		l.worker.Group.view.publish(v)
	}
}

// leave stops all work, and leaves the group.
func (l *loop) leave(ctx context.Context) {
	l.runners.disownAll()
	l.worker.Statuses.flush(ctx)
	ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
	defer cancel()
	if err := l.member.Leave(ctx); err != nil {
		l.logger.Warn("cannot leave the group, so it will wait for session.timeout.ms", "error", err)
	}
}
