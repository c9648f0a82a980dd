package mirror

import (
	"context"
	"errors"

	"github.com/millrace-cdc/millrace/connect"
)

// maxJobs bounds the tables that are written at once, and with that the memory that their files take.
const maxJobs = 4

// jobs runs the tables' I/O beside the consumer.
type jobs struct {
	taskCtx context.Context
	env     *connect.TaskEnv
	slots   chan struct{}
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
func (js *jobs) start(work func(context.Context) error, succeeded func()) *job {
	ctx, cancel := context.WithCancel(js.taskCtx)
	j := &job{cancel: cancel, done: make(chan struct{}), succeeded: succeeded, err: errors.New("the sink has a bug")}
	js.env.Go(func() {
		defer close(j.done)
		defer cancel()
		select {
		case js.slots <- struct{}{}:
			defer func() { <-js.slots }()
		case <-ctx.Done():
		}
		j.err = work(ctx)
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
