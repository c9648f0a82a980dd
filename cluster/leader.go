package cluster

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// SigningAlgorithm is the only one that session keys are made for and checked with.
const SigningAlgorithm = "HmacSHA256"

// lead does the leader's standing duties. What fails is tried again at the next upkeep.
func (w *Worker) lead(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, w.config.syncTimeout)
	defer cancel()
	if w.config.Spec.ExactlyOnce != spec.ExactlyOnceDisabled {
		if err := w.stores.Configs.ClaimWrites(ctx, "connect-cluster-"+w.config.group.ID); err != nil {
			w.logger.Warn("the leader cannot claim the config topic yet", "error", err)
		}
	}
	key, lifetime := w.stores.Configs.Snapshot().SessionKey, w.config.keyLifetime
	if w.assignment.version < sessioned || key != nil && (lifetime == 0 || time.Since(time.UnixMilli(key.CreatedMs)) < lifetime) {
		return
	}
	fresh := state.SessionKey{Key: make([]byte, 32), Algorithm: SigningAlgorithm, CreatedMs: time.Now().UnixMilli()}
	_, _ = rand.Read(fresh.Key) // it never fails
	if err := w.stores.Configs.PutSessionKey(ctx, fresh); err != nil {
		w.logger.Warn("the leader cannot store a new session key yet", "error", err)
	}
}

// asLeader calls change with the latest state, while no other change runs. On any
// other worker it returns an [*ElsewhereError].
func (w *Worker) asLeader(ctx context.Context, change func(*state.Snapshot) error) error {
	v, err := w.awaitView(ctx)
	if err != nil {
		return err
	}
	if !v.generation.IsLeader {
		return &ElsewhereError{URL: v.leaderURL, knowsMasks: v.leaderIsGuarded}
	}
	w.leading.Lock()
	defer w.leading.Unlock()
	if err := w.stores.Configs.ReadToEnd(ctx); err != nil {
		return err
	}
	return change(w.stores.Configs.Snapshot())
}

// changeConnector is asLeader for a connector that must exist.
func (w *Worker) changeConnector(ctx context.Context, name string, change func(state.Connector) error) error {
	return w.asLeader(ctx, func(snapshot *state.Snapshot) error {
		stored, ok := snapshot.Connectors[name]
		if !ok {
			return noConnector(name)
		}
		return change(stored)
	})
}
