package cluster

import (
	"context"
	"sync"

	"github.com/millrace-cdc/millrace/cluster/internal/protocol"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
	"github.com/millrace-cdc/millrace/internal/runtime/task/supervisor"
)

// runner is a connector or a task that runs on this worker. The loop calls its methods.
type runner interface {
	// update applies a change of the stored connector, and reports false if the change needs a new runner.
	update(stored state.Connector) bool
	State() (current state.State, trace string)
	Stop()
}

// runners is the work that the group has given this worker, and what runs of it. It belongs to the loop.
type runners struct {
	worker *Worker
	// owned keeps deleted work until the leader revokes it, as Java's leader expects.
	owned   map[state.WorkID]bool
	running map[state.WorkID]runner
}

func newRunners(w *Worker) *runners {
	return &runners{worker: w, owned: map[state.WorkID]bool{}, running: map[state.WorkID]runner{}}
}

// selector chooses among the running work.
type selector func(state.WorkID, runner) bool

// changeOwned applies an assignment. The next reconcile starts and stops the work.
func (rs *runners) changeOwned(a *protocol.Assignment) {
	if a.Version == protocol.Eager {
		clear(rs.owned)
	}
	for _, id := range a.Revoked {
		delete(rs.owned, id)
	}
	for _, id := range a.Assigned {
		rs.owned[id] = true
	}
}

// disownAll stops all work and gives up the claim to it.
func (rs *runners) disownAll() {
	clear(rs.owned)
	rs.stopUnowned()
}

func (rs *runners) stopUnowned() {
	rs.stopAndReport(func(id state.WorkID, _ runner) bool { return !rs.owned[id] })
}

// reconcile makes the running work match what is stored and owned.
func (rs *runners) reconcile(snapshot *state.Snapshot) {
	rs.stopAndReport(func(id state.WorkID, r runner) bool {
		if !rs.owned[id] || !snapshot.Has(id) {
			return true
		}
		canGoOn := r.update(snapshot.Connectors[id.Connector])
		return !canGoOn
	})
	for id := range rs.owned {
		if rs.running[id] == nil && snapshot.Has(id) {
			rs.worker.counts.of(id).Add(1)
			rs.running[id] = rs.worker.startRunner(id, snapshot.Connectors[id.Connector])
		}
	}
}

func (rs *runners) restart(chosen selector) {
	for _, id := range rs.stop(chosen) {
		rs.worker.Statuses.report(id, state.Restarting, "")
	}
	rs.reconcile(rs.worker.stores.Configs.Snapshot())
}

// stopAndReport stops the chosen work, and updates its statuses.
func (rs *runners) stopAndReport(chosen selector) {
	stopped := rs.stop(chosen)
	stores := rs.worker.stores
	snapshot := stores.Configs.Snapshot()
	for _, id := range stopped {
		switch {
		case !snapshot.Has(id):
			stores.Statuses.Delete(id)
		case id.IsTask() || !rs.owned[id]: // A connector that stays here reports its new state at once.
			rs.worker.Statuses.report(id, state.Unassigned, "")
		}
		if _, exists := snapshot.Connectors[id.Connector]; !exists {
			stores.Statuses.ResetTopics(id.Connector)
		}
	}
}

// stop stops the chosen work in parallel, and waits for it.
func (rs *runners) stop(chosen selector) (stopped []state.WorkID) {
	var stopping sync.WaitGroup
	for id, r := range rs.running {
		if chosen(id, r) {
			stopping.Go(r.Stop)
			stopped = append(stopped, id)
			delete(rs.running, id)
			rs.worker.counts.of(id).Add(-1)
		}
	}
	stopping.Wait()
	return stopped
}

// correctStatuses reports a runner's state again if a former owner or leader has overwritten it.
func (rs *runners) correctStatuses() {
	w := rs.worker
	for id, r := range rs.running {
		stored := w.stores.Statuses.Of(id.Connector)[id.Task]
		current, trace := r.State()
		if current != "" && (stored.State != current || stored.WorkerID != w.identity.ID) {
			w.Statuses.report(id, current, trace)
		}
	}
}

func (w *Worker) startRunner(id state.WorkID, stored state.Connector) runner {
	if !id.IsTask() {
		return w.startConnector(stored)
	}
	job := task.Job{
		ID: id, ConnectorConfig: stored.Config, TaskConfig: stored.Tasks[id.Task], Paused: stored.Target != state.TargetStarted,
		Report:  func(current state.State, trace string) { w.Statuses.report(id, current, trace) },
		Fence:   func(ctx context.Context) error { return w.Fencer.requestFencing(ctx, id.Connector) },
		Confirm: func(ctx context.Context) error { return w.Fencer.confirmOwnership(ctx, id, stored.TasksRevision) },
	}
	return taskRunner{Runner: supervisor.Start(w.host, job), revision: stored.TasksRevision}
}

// taskRunner runs a task with one revision of its connector's task configs.
type taskRunner struct {
	*supervisor.Runner
	revision int64
}

func (r taskRunner) update(stored state.Connector) bool {
	if stored.TasksRevision != r.revision {
		return false
	}
	r.SetPaused(stored.Target != state.TargetStarted)
	return true
}
