// Package task holds what source and sink tasks have in common: their status,
// metrics, transforms, converters and error policy. Packages source and sink
// move a task's records, and package supervisor starts it again after an error.
package task

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

const (
	// SteadyAfter is how long something must have worked for its next failure to count as a first one.
	SteadyAfter = 10 * time.Second
	// ReachTimeout is how long a starting task looks for a broker before it says that there is none.
	ReachTimeout = 5 * time.Second
)

// Job says which task to run, and how it talks to the cluster.
type Job struct {
	ID                          state.WorkID
	ConnectorConfig, TaskConfig connect.Props
	Paused                      bool
	// Report publishes a change of state. It must not block.
	Report func(state state.State, trace string)
	// Fence stops the connector's earlier tasks from writing, and Confirm checks
	// that this one is still wanted here. Only exactly-once sources call them.
	Fence, Confirm func(ctx context.Context) error
}

// Task is the part of a running task that lasts from one [Attempt] to the next.
type Task struct {
	Host    *Host
	Job     Job
	Logger  *slog.Logger
	Metrics *MetricSet
	Figures Figures
	*Status
	routes sync.Map
	// created is [state.Connector.Created].
	created int64

	// runCtx ends when the task is asked to stop, and graceCtx when its time to finish is over.
	runCtx, graceCtx context.Context
	stop, abandon    context.CancelFunc
}

// New prepares a task. Call Close when it has stopped.
func New(host *Host, job Job) *Task {
	t := &Task{Host: host, Job: job, Metrics: host.Metrics.Open(job.ID), created: host.stored(job.ID.Connector).Created}
	t.Figures.since = time.Now()
	t.Logger = t.namedLogger("millrace.task")
	t.graceCtx, t.abandon = context.WithCancel(context.Background())
	t.runCtx, t.stop = context.WithCancel(t.graceCtx)
	t.Status = newStatus(t.Logger, job.Paused, func(current state.State, trace string) {
		t.Metrics.showState(current)
		job.Report(current, trace)
	})
	host.tasks.Store(job.ID, t)
	return t
}

func (t *Task) namedLogger(name string) *slog.Logger {
	return t.Host.Loggers.Named(name).With("connector", t.Job.ID.Connector, "task", t.Job.ID.Task)
}

// Context ends when the task is asked to stop.
func (t *Task) Context() context.Context { return t.runCtx }

// RequestStop asks the task to finish and commit. Its status does not change afterwards.
func (t *Task) RequestStop() {
	t.Status.freeze()
	t.stop()
}

// Close keeps the task from committing, even if it is still running, and removes its metrics.
func (t *Task) Close() {
	t.abandon()
	t.Host.Metrics.close(t.Job.ID, t.Metrics)
	// A stop removes the tasks before it changes the target.
	if stored := t.Host.stored(t.Job.ID.Connector); stored.Config != nil && len(stored.Tasks) == 0 {
		t.Host.past.addDoubts(stopOf(stored), t.doubts())
	}
	t.Host.tasks.CompareAndDelete(t.Job.ID, t)
}

// Handle implements [connect.Router].
func (t *Task) Handle(name string, handler http.Handler) { t.routes.Store(name, handler) }

// Route returns the handler that the task serves under name, or nil.
func (t *Task) Route(name string) http.Handler {
	stored, _ := t.routes.Load(name)
	handler, _ := stored.(http.Handler)
	return handler
}
