package cluster

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

// recheckDelay is how long a runner waits before it looks at changed task configs. A stop removes
// the tasks and only then sets the target state, and the runner must not put them back in between.
const recheckDelay = time.Second

var stateOfTarget = map[state.Target]state.State{
	state.TargetStarted: state.Running, state.TargetPaused: state.Paused, state.TargetStopped: state.Stopped,
}

// connectorRunner keeps a connector's stored task configs in step with one revision of its config.
type connectorRunner struct {
	worker *Worker
	stored state.Connector
	// tasksChanged tells the runner's goroutine that the stored task configs have changed.
	tasksChanged chan struct{}
	cancel       context.CancelFunc

	// seenTasksRevision is used only by update, which the loop calls.
	seenTasksRevision int64

	// mu guards the last reported state, and keeps a report from following Stop.
	mu      sync.Mutex
	current state.State
	trace   string
}

func (w *Worker) startConnector(stored state.Connector) *connectorRunner {
	ctx, cancel := context.WithCancel(context.Background())
	r := &connectorRunner{worker: w, stored: stored, seenTasksRevision: stored.TasksRevision, tasksChanged: make(chan struct{}, 1), cancel: cancel}
	go r.run(ctx)
	return r
}

func (r *connectorRunner) update(stored state.Connector) bool {
	if stored.TasksRevision != r.seenTasksRevision {
		r.seenTasksRevision = stored.TasksRevision
		select {
		case r.tasksChanged <- struct{}{}:
		default:
		}
	}
	return stored.Revision == r.stored.Revision && stored.Target == r.stored.Target
}

func (r *connectorRunner) State() (current state.State, trace string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.current, r.trace
}

// Stop does not wait, since a plugin may be stuck. The runner reports nothing afterwards.
func (r *connectorRunner) Stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cancel()
}

func (r *connectorRunner) report(ctx context.Context, current state.State, trace string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if ctx.Err() == nil {
		r.current, r.trace = current, trace
		r.worker.Statuses.report(state.ConnectorID(r.stored.Name), current, trace)
	}
}

func (r *connectorRunner) run(ctx context.Context) {
	logger := r.worker.logger.With("connector", r.stored.Name)
	tasks, warnings, err := r.taskConfigs()
	if err != nil {
		logger.Error("the connector failed", "error", err)
		r.report(ctx, state.Failed, err.Error())
		return
	}
	for i, warning := range warnings {
		logger.Warn("a setting is ignored", "reason", warning)
		warnings[i] = "Warning: " + warning
	}
	trace := strings.Join(warnings, "\n")
	r.report(ctx, stateOfTarget[r.stored.Target], trace)
	if r.stored.Target != state.TargetStarted {
		return
	}
	delays := backoff.Backoff{Min: 100 * time.Millisecond, Max: 10 * time.Second}
	for since := time.Now(); ctx.Err() == nil; {
		if err := r.storeTasks(ctx, tasks); err != nil {
			if time.Since(since) > task.StalledAfter {
				r.showTrace(ctx, strings.TrimSpace("Warning: its tasks cannot start, since the leader does not store their configs: "+err.Error()+"\n"+trace))
			}
			if ctx.Err() == nil {
				logger.Warn("cannot store the connector's task configs yet", "error", err)
			}
			_ = delays.Wait(ctx) // The loop's condition checks ctx.
			continue
		}
		r.showTrace(ctx, trace)
		// Check again after each change, since a request of an earlier runner can land late and overwrite these tasks.
		select {
		case <-r.tasksChanged:
			_ = backoff.Sleep(ctx, recheckDelay)
		case <-ctx.Done():
		}
		since = time.Now()
	}
}

// showTrace changes the trace of a connector that runs.
func (r *connectorRunner) showTrace(ctx context.Context, trace string) {
	if _, shown := r.State(); shown != trace {
		r.report(ctx, state.Running, trace)
	}
}

func (r *connectorRunner) taskConfigs() (tasks []connect.Props, warnings []string, err error) {
	parsed, err := r.worker.config.Spec.Parse(r.stored.Config)
	if err != nil {
		return nil, nil, err
	}
	tasks, err = parsed.TaskConfigs()
	return tasks, parsed.Warnings(), err
}

// storeTasks has the leader store the task configs, unless they are stored already or the connector has changed.
func (r *connectorRunner) storeTasks(ctx context.Context, tasks []connect.Props) error {
	w, name := r.worker, r.stored.Name
	latest := w.stores.Configs.Snapshot().Connectors[name]
	superseded := latest.Revision != r.stored.Revision || latest.Target != state.TargetStarted
	isStored := maps.Equal(latest.TasksConfig, latest.Config) && slices.EqualFunc(latest.Tasks, tasks, maps.Equal)
	if superseded || isStored {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, w.config.group.RebalanceTimeout)
	defer cancel()
	err := w.Configs.leader.localOrRemote(ctx,
		func() error { return w.Configs.PutTasks(ctx, name, tasks) },
		func(client LeaderClient, leader Leader) error { return client.PutTasks(ctx, leader, name, tasks) })
	if err != nil {
		return err
	}
	return w.stores.Configs.ReadToEnd(ctx)
}
