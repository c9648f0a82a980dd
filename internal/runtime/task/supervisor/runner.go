// Package supervisor keeps a task running. After an error it starts the task again
// or shows it as failed, as the connector's errors.* settings say.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
	"github.com/millrace-cdc/millrace/internal/runtime/task/sink"
	"github.com/millrace-cdc/millrace/internal/runtime/task/source"
)

// Runner keeps one task running until it is stopped.
type Runner struct {
	*task.Task
	done chan struct{}
}

// Start runs a task in the background.
func Start(host *task.Host, job task.Job) *Runner {
	// These outlive an attempt. A sink's uncommitted records go on ageing while
	// it cannot start, and a source restarts in order to try other batch limits.
	var (
		backlog     sink.Backlog
		batchLimits source.GuessedLimits
	)
	return start(host, job, func(taskCtx context.Context, a *task.Attempt, connector connect.Configurable) error {
		if connector, isSource := connector.(connect.SourceConnector); isSource {
			return source.Run(taskCtx, a, connector, &batchLimits)
		}
		return sink.Run(taskCtx, a, connector.(connect.SinkConnector), &backlog)
	})
}

func start(host *task.Host, job task.Job, run task.RunFunc) *Runner {
	r := &Runner{Task: task.New(host, job), done: make(chan struct{})}
	go func() {
		defer close(r.done)
		r.supervise(run)
	}()
	return r
}

// Stop returns when the task has committed and ended, or its time to finish is over.
// After that the task neither reports nor commits.
func (r *Runner) Stop() {
	r.RequestStop()
	select {
	case <-r.done:
	case <-time.After(r.Host.Config.Grace):
		r.Logger.Warn("the task did not stop within task.shutdown.graceful.timeout.ms, so its next start repeats what it had not committed")
	}
	r.Close()
}

func (r *Runner) supervise(run task.RunFunc) {
	var (
		retries       int
		retryDelays   = backoff.Backoff{Min: 250 * time.Millisecond, Max: 5 * time.Second}
		failureDelays = backoff.Backoff{Min: time.Second, Max: 5 * time.Minute}
		restarts      = r.Metrics.Counter("millrace_task_restarts_total", "How often the task was started again after an error.")
	)
	for r.awaitResume() == nil {
		a := r.NewAttempt()
		err := a.Run(run)
		if r.Context().Err() != nil {
			if err != nil && !errors.Is(err, context.Canceled) {
				r.Logger.Warn("the task stopped with an error", "error", err)
			}
			return
		}
		if !a.StartedAt.IsZero() && time.Since(a.StartedAt) > task.SteadyAfter {
			retries = 0
			retryDelays.Reset()
			failureDelays.Reset()
		}
		var policy spec.Errors
		if a.Spec != nil {
			policy = a.Spec.Errors
		}
		delays := &retryDelays
		switch {
		case err == nil:
			r.Logger.Info("the source has nothing more to read")
			return
		case connect.IsRetriable(err) && (policy.MaxRestarts < 0 || retries < policy.MaxRestarts):
			retries++
			r.Logger.Warn("the task will restart", "error", err)
			r.ReportError(state.Restarting, err)
		default:
			if connect.IsRetriable(err) {
				err = fmt.Errorf("%w\nGave up after %d restarts, as errors.max.retries says; restart the task when the cause is mended", err, retries)
			}
			r.Logger.Error("the task failed", "error", err)
			r.ReportError(state.Failed, err)
			if !policy.AutoRestart {
				return
			}
			retries = 0
			delays = &failureDelays
		}
		if delays.Wait(r.Context()) != nil {
			return
		}
		restarts.Add(1)
	}
}

// awaitResume keeps a paused task from even connecting, as Connect does.
func (r *Runner) awaitResume() error {
	if paused, _ := r.Pause.Get(); paused {
		r.Report(state.Running, "") // which shows as paused
	}
	return r.Pause.Wait(r.Context())
}
