package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	"github.com/millrace-cdc/millrace/cluster/internal/protocol"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/kafka/group"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// upkeepInterval is how often the loop does its periodic checks.
const upkeepInterval = 2 * time.Second

// loop is the state of the goroutine that joins the group and starts and stops work. No other goroutine has it.
type loop struct {
	// worker has what the loop shares with other goroutines.
	worker *Worker
	logger *slog.Logger
	store  *state.ConfigStore

	member *group.Member
	// assignment is the latest one, or nil before the first.
	assignment *protocol.Assignment
	// lastContact is the last time at which the group is known to have had this member.
	lastContact time.Time
	assignor    *assignor
	runners     *runners
}

func newLoop(w *Worker) *loop {
	member := group.NewMember(w.client, w.config.group, "connect")
	member.RemovePredecessors(isPredecessor)
	return &loop{worker: w, logger: w.logger, store: w.stores.Configs, member: member, assignor: newAssignor(w), runners: newRunners(w)}
}

// run joins the group again and again, until ctx ends or an error is permanent.
func (l *loop) run(ctx context.Context) error {
	delays := backoff.Backoff{Min: 50 * time.Millisecond, Max: 2 * time.Second}
	l.lastContact = time.Now()
	for ctx.Err() == nil {
		if err := l.worker.stores.Err(); err != nil {
			return err
		}
		generation, err := l.join(ctx)
		switch {
		case err == nil:
			delays.Reset()
			l.serve(ctx, generation)
		case ctx.Err() != nil:
		case errors.Is(err, errStaleAssignment), errors.Is(err, group.ErrEvicted), kafka.IsTransient(err):
			l.prepareRejoin(ctx, err)
			_ = delays.Wait(ctx) // The loop's condition checks ctx.
		default:
			return err
		}
	}
	return nil
}

// prepareRejoin logs a failed join, and stops all work if the group may have given it to other workers.
func (l *loop) prepareRejoin(ctx context.Context, cause error) {
	evicted := errors.Is(cause, group.ErrEvicted)
	silence := time.Since(l.lastContact)
	level := slog.LevelWarn
	if !evicted && silence < upkeepInterval { // A new broker has no coordinator at first, which is no cause for a warning.
		level = slog.LevelDebug
	}
	l.logger.Log(ctx, level, "joining the group again", "reason", cause)
	if evicted || silence > l.worker.config.group.SessionTimeout {
		l.runners.disownAll()
	}
}

// serve keeps the running work in step with the config topic, until it is time to join again.
func (l *loop) serve(ctx context.Context, generation *group.Generation) {
	defer l.worker.Group.view.publish(nil)
	var delayOver <-chan time.Time
	if l.assignment.Delay > 0 {
		delayOver = time.After(l.assignment.Delay)
	}
	upkeep := time.NewTicker(upkeepInterval)
	defer upkeep.Stop()
	published := false
	for {
		l.lastContact = time.Now()
		snapshot := l.store.Snapshot()
		l.runners.reconcile(snapshot)
		l.applyRequests(l.store.TakeRequests())
		workHasChanged := snapshot.WorkOffset > l.assignment.ConfigOffset
		if len(l.assignment.Revoked) > 0 || workHasChanged {
			return
		}
		if !published {
			l.publishView(ctx, generation)
			published = true
		}
		mustRejoin := l.awaitConfigChange(ctx, generation, delayOver, upkeep.C)
		if mustRejoin {
			return
		}
	}
}

// awaitConfigChange serves calls and does the periodic checks, until the config topic changes or it is time to join again.
func (l *loop) awaitConfigChange(ctx context.Context, generation *group.Generation, delayOver, upkeep <-chan time.Time) (mustRejoin bool) {
	for {
		select {
		case <-l.store.Changed():
			return false
		case call := <-l.worker.Control.calls:
			call(l.runners)
		case <-upkeep:
			if l.worker.stores.Err() != nil {
				return true
			}
			l.runners.correctStatuses()
			if generation.IsLeader {
				l.doLeaderDuties(ctx)
			}
		case <-generation.Lost():
			l.logger.Warn("the worker has lost touch with the group, so it stops its tasks; others may have them already")
			l.worker.Group.view.publish(nil)
			l.runners.disownAll()
			return true
		case <-generation.Rebalancing():
			l.lastContact = time.Now()
			return true
		case <-delayOver:
			l.lastContact = time.Now()
			return true
		case <-ctx.Done():
			return true
		}
	}
}

// applyRequests carries out the restarts and the changes of log level that have come through the config topic.
func (l *loop) applyRequests(requests state.Requests) {
	for _, request := range requests.Restarts {
		l.runners.restart(func(id state.WorkID, r runner) bool {
			current, _ := r.State()
			return covers(request, id, current)
		})
	}
	for _, request := range requests.Levels {
		if _, err := l.worker.loggers.SetLevel(request.Logger, request.Level); err != nil {
			l.logger.Warn("ignoring a request to change a log level", "error", err)
		}
	}
}

// doLeaderDuties claims the config topic if sources run exactly once, and renews the session key.
// What fails is tried again at the next upkeep.
func (l *loop) doLeaderDuties(ctx context.Context) {
	config := l.worker.config
	ctx, cancel := context.WithTimeout(ctx, config.syncTimeout)
	defer cancel()
	if config.Spec.ExactlyOnce != spec.ExactlyOnceDisabled {
		if err := l.store.ClaimWrites(ctx, "connect-cluster-"+config.group.ID); err != nil {
			l.logger.Warn("the leader cannot claim the config topic yet", "error", err)
		}
	}
	if l.assignment.Version < protocol.Sessioned || isCurrent(l.store.Snapshot().SessionKey, config.keyLifetime) {
		return
	}
	key := state.SessionKey{Key: make([]byte, 32), Algorithm: SigningAlgorithm, CreatedMs: time.Now().UnixMilli()}
	_, _ = rand.Read(key.Key) // It never fails.
	if err := l.store.PutSessionKey(ctx, key); err != nil {
		l.logger.Warn("the leader cannot store a new session key yet", "error", err)
	}
}

// isCurrent reports whether there is a session key and it has not expired. A lifetime of 0 has no end.
func isCurrent(key *state.SessionKey, lifetime time.Duration) bool {
	return key != nil && (lifetime == 0 || time.Since(time.UnixMilli(key.CreatedMs)) < lifetime)
}
