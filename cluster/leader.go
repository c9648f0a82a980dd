package cluster

import (
	"context"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// Leader is where a worker sends what only the leader may do.
type Leader struct {
	URL string
	// Key signs the request, unless it is nil.
	Key *state.SessionKey
}

// LeaderClient calls the leader's internal routes.
type LeaderClient interface {
	PutTasks(ctx context.Context, leader Leader, connector string, tasks []connect.Props) error
	Fence(ctx context.Context, leader Leader, connector string) error
}

// leaderAccess is the way to the changes that only the group's leader may make.
type leaderAccess struct {
	group  *Group
	store  *state.ConfigStore
	client LeaderClient
	// mu lets the leader check the stored state and change it as one step.
	mu sync.Mutex
}

// change calls apply with the latest state, while no other change runs.
// If this worker is not the leader, it returns an [*ElsewhereError].
func (l *leaderAccess) change(ctx context.Context, apply func(*state.Snapshot) error) error {
	v, err := l.group.awaitView(ctx)
	if err != nil {
		return err
	}
	if !v.generation.IsLeader {
		return &ElsewhereError{URL: v.leaderURL, isGuarded: v.leaderIsGuarded}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.store.ReadToEnd(ctx); err != nil {
		return err
	}
	return apply(l.store.Snapshot())
}

// changeConnector is change for a connector that must exist.
func (l *leaderAccess) changeConnector(ctx context.Context, name string, apply func(state.Connector) error) error {
	return l.change(ctx, func(snapshot *state.Snapshot) error {
		stored, ok := snapshot.Connectors[name]
		if !ok {
			return noConnector(name)
		}
		return apply(stored)
	})
}

// localOrRemote calls local if this worker is the leader, and remote if another is.
func (l *leaderAccess) localOrRemote(ctx context.Context, local func() error, remote func(LeaderClient, Leader) error) error {
	v, err := l.group.awaitView(ctx)
	if err != nil {
		return err
	}
	if v.generation.IsLeader {
		return local()
	}
	leader := Leader{URL: v.leaderURL}
	if v.signed {
		leader.Key = l.store.Snapshot().SessionKey
	}
	return remote(l.client, leader)
}
