package source

import (
	"context"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
	"github.com/millrace-cdc/millrace/internal/runtime/task/tasktest"
)

func TestRecordsLingerOnlyBehindHurriedOnes(t *testing.T) {
	q := inFlight{waiting: func(string) func() { return func() {} }}
	push := func(messages int) func() { return func() { q.push(&batch{messages: make([]kafka.Message, messages)}) } }
	acknowledge := func() { q.pop() }
	for i, step := range []struct {
		do      func()
		hurries bool
	}{
		{push(0), false}, {acknowledge, false},
		{push(1), true}, {push(1), false}, {push(1), false},
		{acknowledge, true}, {acknowledge, false}, {acknowledge, false},
		{push(1), true},
	} {
		step.do()
		if got := q.hurry(); got != step.hurries {
			t.Fatalf("step %d: hurry is %t", i, got)
		}
	}
}

// impatient ends a source long before it could have waited out a second's linger for each of 200 records.
func impatient(run tasktest.Source) tasktest.Source {
	return func(ctx context.Context, env *connect.SourceEnv, out connect.SourceOutput) error {
		ctx, cancel := context.WithTimeout(ctx, 90*time.Second)
		defer cancel()
		return run(ctx, env, out)
	}
}

func TestAFullBufferEndsTheLinger(t *testing.T) {
	t.Parallel()
	const count = 200
	var fills []func(*connect.SourceBatch) error
	for n := 1; n <= count; n++ {
		fills = append(fills, numbers(n, n, 0))
	}
	p := newPipeline(t, nil, connect.Props{"producer.override.linger.ms": "1000", "producer.override.buffer.memory": "1"}, impatient(emitAll(fills...)))
	tasktest.Check(t, p.run())
	p.expect(t, count)
}

func TestAnIdleSourceDoesNotLinger(t *testing.T) {
	t.Parallel()
	const count = 200
	var p pipeline
	p = newPipeline(t, nil, nil, impatient(func(ctx context.Context, _ *connect.SourceEnv, out connect.SourceOutput) (err error) {
		for n := 1; n <= count && err == nil; n++ {
			err = out.Emit(ctx, 1, numbers(n, n, 0))
			for ctx.Err() == nil && p.Figures.Records.Load() < int64(n) {
				time.Sleep(50 * time.Microsecond)
			}
		}
		return err
	}))
	tasktest.Check(t, p.NewAttempt().Run(func(taskCtx context.Context, a *task.Attempt, connector connect.Configurable) error {
		a.Spec.Producer.Linger = time.Second // It stands for the default, which is too short to tell.
		return Run(taskCtx, a, connector.(connect.SourceConnector), &GuessedLimits{})
	}))
	p.expect(t, count)
}
