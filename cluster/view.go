package cluster

import (
	"context"
	"fmt"
	"sync"

	"github.com/millrace-cdc/millrace/internal/kafka/group"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// view is the outcome of a finished rebalance. Nothing in it changes.
type view struct {
	generation *group.Generation
	// signed is whether the group signs its internal requests.
	signed          bool
	leaderURL       string
	leaderIsGuarded bool
	configOffset    int64
	owned           map[state.WorkID]bool
	// owners is known to the leader alone.
	owners map[state.WorkID]string
}

// viewBoard holds the current view, or nil during a rebalance.
type viewBoard struct {
	mu      sync.Mutex
	current *view
	changed chan struct{}
}

func (b *viewBoard) publish(v *view) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.current = v
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}

func (b *viewBoard) watch() (current *view, changed <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.changed == nil {
		b.changed = make(chan struct{})
	}
	return b.current, b.changed
}

// awaitView returns a view that covers every connector and task stored before the call.
func (w *Worker) awaitView(ctx context.Context) (*view, error) {
	needed := w.stores.Configs.Snapshot().WorkOffset
	for {
		current, changed := w.views.watch()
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

// Health is whether a worker can do its job.
type Health string

// The states of health.
const (
	Healthy   Health = "healthy"
	Starting  Health = "starting"
	Unhealthy Health = "unhealthy"
)

// Health waits, for as long as ctx lasts, until the worker is a member of its group and its loop responds.
func (w *Worker) Health(ctx context.Context) Health {
	if w.onLoop(ctx, func() {}) == nil {
		return Healthy
	}
	if w.rebalances.Load() == 0 {
		return Starting
	}
	return Unhealthy
}

// SigningKey returns the key that internal requests must be signed with. It is nil
// if none is stored yet, and required is false if the group does not sign.
func (w *Worker) SigningKey(ctx context.Context) (key *state.SessionKey, required bool, err error) {
	v, err := w.awaitView(ctx)
	if err != nil {
		return nil, false, err
	}
	return w.stores.Configs.Snapshot().SessionKey, v.signed, nil
}

// SessionKey returns the newest key that the workers share, or nil.
func (w *Worker) SessionKey() []byte {
	if key := w.stores.Configs.Snapshot().SessionKey; key != nil {
		return key.Key
	}
	return nil
}

// Generation changes with each rebalance.
func (w *Worker) Generation() int32 { return w.generation.Load() }

// viaLeader calls local on the leader, and remote on any other worker.
func (w *Worker) viaLeader(ctx context.Context, local func() error, remote func(Leader) error) error {
	v, err := w.awaitView(ctx)
	switch {
	case err != nil:
		return err
	case v.generation.IsLeader:
		return local()
	case v.signed:
		return remote(Leader{URL: v.leaderURL, Key: w.stores.Configs.Snapshot().SessionKey})
	default:
		return remote(Leader{URL: v.leaderURL})
	}
}
