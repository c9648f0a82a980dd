package mirror

import (
	"context"

	"github.com/millrace-cdc/millrace/connect"
)

// A large job may take a quarter of the worker's budget. Small ones mostly wait for the store and the catalog.
const (
	maxLargeJobs, maxSmallJobs = 2, 16
	// largeSize is the bytes of changes from which a job is large.
	largeSize = 512 << 10
)

// jobs runs the tables' I/O beside the consumer.
type jobs struct {
	taskCtx context.Context
	env     *connect.TaskEnv
	// large and small have an element for each job that runs.
	large, small chan struct{}
}

func newJobs(taskCtx context.Context, env *connect.TaskEnv) jobs {
	return jobs{taskCtx: taskCtx, env: env, large: make(chan struct{}, maxLargeJobs), small: make(chan struct{}, maxSmallJobs)}
}

// job is one table's I/O that is under way.
type job struct {
	cancel context.CancelFunc
	// done is closed when err is set.
	done chan struct{}
	err  error
	// succeeded runs on the task's goroutine once the job has ended without an error.
	succeeded func()
}

// start calls work even if the job is cancelled while it waits for its turn, so that work can free what it holds.
func (js *jobs) start(slots chan struct{}, work func(context.Context) error, succeeded func()) *job {
	ctx, cancel := context.WithCancel(js.taskCtx)
	j := &job{cancel: cancel, done: make(chan struct{}), succeeded: succeeded}
	js.env.Go(func() {
		defer close(j.done)
		defer cancel()
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		case <-ctx.Done():
		}
		j.err = connect.Guard(func() error { return work(ctx) })
	})
	return j
}

func (j *job) hasEnded() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// wait cancels the job if ctx ends first.
func (j *job) wait(ctx context.Context) {
	defer context.AfterFunc(ctx, j.cancel)()
	<-j.done
}
