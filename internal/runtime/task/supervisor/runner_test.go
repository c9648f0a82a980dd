package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
	"github.com/millrace-cdc/millrace/internal/runtime/task/tasktest"
)

// step is what one attempt does after it has started.
type step func(taskCtx context.Context, a *task.Attempt) error

func failWith(err error) step { return func(context.Context, *task.Attempt) error { return err } }

func runUntilStopped(_ context.Context, a *task.Attempt) error {
	<-a.RunCtx.Done()
	return nil
}

var (
	loseConnection = failWith(connect.Retriable(errors.New("lost")))
	failForGood    = failWith(errors.New("broken"))
)

// scripted is a runner whose attempts take the given steps, one each. Use it within [synctest.Test].
type scripted struct {
	*Runner
	reports chan string
}

func startScripted(t *testing.T, job task.Job, steps ...step) scripted {
	reports := make(chan string, 100)
	job.ConnectorConfig = connect.Props{"name": "c", "connector.class": tasktest.SourceClass}.With(job.ConnectorConfig)
	job.Report = func(current state.State, trace string) {
		firstLine, _, _ := strings.Cut(trace, "\n")
		reports <- strings.TrimSpace(fmt.Sprint(current, " ", firstLine))
	}
	r := start(tasktest.NewHost(t, nil, tasktest.Source(nil).Plugin()), job, func(taskCtx context.Context, a *task.Attempt, _ connect.Configurable) error {
		next := steps[0]
		steps = steps[1:]
		a.MarkStarted()
		return next(taskCtx, a)
	})
	t.Cleanup(r.Stop)
	return scripted{r, reports}
}

// expect lets an hour pass, and checks the reports since the last call.
func (s scripted) expect(t *testing.T, want ...string) {
	t.Helper()
	time.Sleep(time.Hour)
	var got []string
	for len(s.reports) > 0 {
		got = append(got, <-s.reports)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestWhatFollowsAnAttempt(t *testing.T) {
	loseConnectionLater := func(taskCtx context.Context, a *task.Attempt) error {
		time.Sleep(task.SteadyAfter + time.Second)
		return loseConnection(taskCtx, a)
	}
	for name, c := range map[string]struct {
		config connect.Props
		steps  []step
		want   []string
	}{
		"a transient error restarts the task": {
			steps: []step{loseConnection, runUntilStopped}, want: []string{"RUNNING", "RESTARTING lost", "RUNNING"},
		},
		"a permanent error fails it":      {steps: []step{failForGood}, want: []string{"RUNNING", "FAILED broken"}},
		"a finished source stays running": {steps: []step{failWith(nil)}, want: []string{"RUNNING"}},
		"errors.max.retries limits the restarts": {
			config: connect.Props{"errors.max.retries": "1"},
			steps:  []step{loseConnection, loseConnection}, want: []string{"RUNNING", "RESTARTING lost", "RUNNING", "FAILED lost"},
		},
		"a steady run resets that count": {
			config: connect.Props{"errors.max.retries": "1"},
			steps:  []step{loseConnection, loseConnectionLater, runUntilStopped},
			want:   []string{"RUNNING", "RESTARTING lost", "RUNNING", "RESTARTING lost", "RUNNING"},
		},
		"a failed task restarts if the config says so": {
			config: connect.Props{"millrace.auto.restart.enable": "true"},
			steps:  []step{failForGood, runUntilStopped}, want: []string{"RUNNING", "FAILED broken", "RUNNING"},
		},
		"a bad config fails the task before it starts": {
			config: connect.Props{"errors.max.retries": "x"}, want: []string{`FAILED errors.max.retries: invalid value "x": expected a whole number`},
		},
		"a panic in a background goroutine is the cause that shows": {
			steps: []step{func(taskCtx context.Context, a *task.Attempt) error {
				a.Env.Go(func() { panic("oops") })
				<-taskCtx.Done()
				return taskCtx.Err()
			}},
			want: []string{"RUNNING", "FAILED a plugin has a bug; report this to its authors: panic: oops"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				startScripted(t, task.Job{ConnectorConfig: c.config}, c.steps...).expect(t, c.want...)
			})
		})
	}
}

func TestAPausedTaskStartsOnlyWhenResumed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startScripted(t, task.Job{Paused: true}, failForGood)
		r.expect(t, "PAUSED")
		r.SetPaused(false)
		r.expect(t, "RUNNING", "FAILED broken")
		r.SetPaused(true)
		r.expect(t)
	})
}

func TestAStoppingTaskHasItsGracePeriodAndThenFallsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cancelledAt := make(chan time.Time, 1)
		r := startScripted(t, task.Job{}, func(taskCtx context.Context, a *task.Attempt) error {
			<-taskCtx.Done()
			cancelledAt <- time.Now()
			a.SetWarning("subject", "too late")
			return errors.New("too late")
		})
		r.expect(t, "RUNNING")
		asked := time.Now()
		r.Stop()
		if got := (<-cancelledAt).Sub(asked); got != r.Host.Config.Grace {
			t.Errorf("the task's context ended after %s", got)
		}
		r.expect(t)
	})
}
