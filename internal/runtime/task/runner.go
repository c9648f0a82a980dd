package task

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// steadyAfter is how long a task must have run for its next failure to count as a first one.
const steadyAfter = 10 * time.Second

// Runner keeps one task running until it is stopped.
type Runner struct {
	host    *Host
	job     Job
	logger  *slog.Logger
	metrics *taskMetrics
	pause   *pauseSwitch
	routes  sync.Map
	// backlog is a sink's. It outlives an attempt, so that records go on ageing while the task cannot start.
	backlog       backlog
	guessedLimits guessedLimits

	// running ends when the task is asked to stop, and alive when its grace is over.
	running, alive context.Context
	stop, abandon  context.CancelFunc
	done           chan struct{}

	mu    sync.Mutex
	state state.State
	trace string
	// notes are the lines of the trace while the task runs, by subject.
	notes map[any]string
}

// Start runs a task in the background.
func (h *Host) Start(job Job) *Runner {
	r := &Runner{host: h, job: job, metrics: h.Metrics.open(job.ID), pause: newPauseSwitch(job.Paused), done: make(chan struct{})}
	r.logger = r.namedLogger("millrace.task")
	r.alive, r.abandon = context.WithCancel(context.Background())
	r.running, r.stop = context.WithCancel(r.alive)
	go func() {
		defer close(r.done)
		r.supervise()
	}()
	return r
}

func (r *Runner) namedLogger(name string) *slog.Logger {
	return r.host.Loggers.Named(name).With("connector", r.job.ID.Connector, "task", r.job.ID.Task)
}

// Stop returns when the task has committed and ended, or its grace is over.
// After that the task neither reports nor commits.
func (r *Runner) Stop() {
	r.mu.Lock()
	r.stop()
	r.mu.Unlock()
	select {
	case <-r.done:
	case <-time.After(r.host.Config.Grace):
		r.logger.Warn("the task did not stop within task.shutdown.graceful.timeout.ms, so its next start repeats what it had not committed")
	}
	r.abandon()
	r.host.Metrics.close(r.job.ID, r.metrics)
}

// SetPaused pauses or resumes the task.
func (r *Runner) SetPaused(paused bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pause.set(paused) && (r.state == state.Running || r.state == state.Paused) {
		r.reportLocked(state.Running, "")
	}
}

// State returns what the task last reported.
func (r *Runner) State() (current state.State, trace string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state, r.trace
}

// Handle implements [connect.Router].
func (r *Runner) Handle(name string, handler http.Handler) { r.routes.Store(name, handler) }

// Route returns the handler that the task serves under name, or nil.
func (r *Runner) Route(name string) http.Handler {
	stored, _ := r.routes.Load(name)
	handler, _ := stored.(http.Handler)
	return handler
}

func (r *Runner) report(next state.State, trace string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reportLocked(next, trace)
}

func (r *Runner) reportLocked(next state.State, trace string) {
	if next == state.Running {
		trace = r.notesLocked()
	}
	if paused, _ := r.pause.get(); paused && next == state.Running {
		next = state.Paused
	}
	if r.running.Err() != nil || next == r.state && trace == r.trace {
		return
	}
	r.state, r.trace = next, trace
	r.metrics.showState(next)
	r.job.Report(next, trace)
}

func (r *Runner) supervise() {
	var (
		retries      int
		retryDelays  = backoff.Backoff{Min: 250 * time.Millisecond, Max: 5 * time.Second}
		reviveDelays = backoff.Backoff{Min: time.Second, Max: 5 * time.Minute}
		restarts     = r.metrics.Counter("millrace_task_restarts_total", "How often the task was started again after an error.")
	)
	for r.awaitResume() == nil {
		a := newAttempt(r)
		err := a.end(connect.Guard(a.run))
		if r.running.Err() != nil {
			if err != nil && !errors.Is(err, context.Canceled) {
				r.logger.Warn("the task stopped with an error", "error", err)
			}
			return
		}
		if !a.startedAt.IsZero() && time.Since(a.startedAt) > steadyAfter {
			retries = 0
			retryDelays.Reset()
			reviveDelays.Reset()
		}
		policy, delays := a.errors(), &retryDelays
		switch {
		case err == nil:
			r.logger.Info("the source has nothing more to read")
			return
		case connect.IsRetriable(err) && (policy.MaxRestarts < 0 || retries < policy.MaxRestarts):
			retries++
			r.logger.Warn("the task will restart", "error", err)
			r.report(state.Restarting, err.Error())
		default:
			if connect.IsRetriable(err) {
				err = fmt.Errorf("%w\nGave up after %d restarts, as errors.max.retries says; restart the task when the cause is mended", err, retries)
			}
			r.logger.Error("the task failed", "error", err)
			r.report(state.Failed, err.Error())
			if !policy.AutoRestart {
				return
			}
			retries, delays = 0, &reviveDelays
		}
		if delays.Wait(r.running) != nil {
			return
		}
		restarts.Add(1)
	}
}

// awaitResume keeps a paused task from even connecting, as Connect does.
func (r *Runner) awaitResume() error {
	if paused, _ := r.pause.get(); paused {
		r.report(state.Running, "")
	}
	return r.pause.wait(r.running)
}
