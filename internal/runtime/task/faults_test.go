package task_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
	"github.com/millrace-cdc/millrace/internal/runtime/task/tasktest"
)

// withPolicy calls use in a started attempt, and returns the states that the task reported.
func withPolicy(t *testing.T, config connect.Props, use func(*task.FaultPolicy, *task.Stages)) (states []state.State) {
	t.Helper()
	running := task.New(tasktest.NewHost(t, nil, tasktest.Source(nil).Plugin()), task.Job{
		ConnectorConfig: config.With(connect.Props{"name": "c", "connector.class": tasktest.SourceClass}),
		Report:          func(current state.State, _ string) { states = append(states, current) },
	})
	defer running.Close()
	tasktest.Check(t, running.NewAttempt().Run(func(_ context.Context, a *task.Attempt, _ connect.Configurable) error {
		stages, err := task.NewStages(a)
		if err != nil {
			return err
		}
		a.MarkStarted()
		use(task.NewFaultPolicy(a), stages)
		return stages.Close()
	}))
	return states
}

func TestOnlyAFaultOfTheRecordIsTolerated(t *testing.T) {
	bad := errors.New("bad")
	for _, c := range []struct {
		tolerance string
		cause     error
		want      string
	}{
		{"all", bad, "<nil>"},
		{"none", bad, "the record at offset 7 of t-0: value.converter ("},
		{"all", connect.Fatal(bad), "restart the task"},
		{"all", connect.Retriable(bad), "errors.retry.timeout"},
	} {
		withPolicy(t, connect.Props{"errors.tolerance": c.tolerance}, func(policy *task.FaultPolicy, stages *task.Stages) {
			err := policy.Tolerate(&connect.Record{Topic: "t", Offset: 7}, stages.ValueFault(c.cause))
			if !strings.Contains(fmt.Sprint(err), c.want) || connect.IsRetriable(err) {
				t.Errorf("errors.tolerance=%s, %T: got %v, want %q", c.tolerance, c.cause, err, c.want)
			}
		})
	}
}

func TestATransientFaultIsRetriedUntilTheTimeout(t *testing.T) {
	outage := []state.State{state.Running, state.Restarting, state.Running}
	for _, c := range []struct {
		timeout  string
		succeeds bool
		states   []state.State
	}{{"-1", true, outage}, {"1000", false, outage}, {"0", false, outage[:1]}} {
		synctest.Test(t, func(t *testing.T) {
			states := withPolicy(t, connect.Props{"errors.retry.timeout": c.timeout}, func(policy *task.FaultPolicy, stages *task.Stages) {
				down := stages.KeyFault(connect.Retriable(errors.New("down")))
				calls := 0
				last := policy.Retry(t.Context(), stages, down, func() *task.Fault {
					calls++
					if calls < 20 {
						return down
					}
					return nil
				})
				if (last == nil) != c.succeeds {
					t.Errorf("errors.retry.timeout=%s: after %d retries the fault is %v", c.timeout, calls, last)
				}
			})
			if !slices.Equal(states, c.states) {
				t.Errorf("errors.retry.timeout=%s: the task showed %v", c.timeout, states)
			}
		})
	}
}
