package source

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/task/tasktest"
	"github.com/millrace-cdc/millrace/internal/taskreport"
)

func TestASourceIsBehindWhileKafkaDoesNotAcknowledge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := inFlight{waiting: func(string) func() { return func() {} }}
		expect := func(want float64) {
			t.Helper()
			s := taskreport.Summary{At: time.Now(), Report: connect.Report{LagSeconds: new(0.0)}}
			list := taskreport.Tables{At: time.Now(), Tables: []connect.TableReport{{CompleteUntil: time.Now()}}}
			q.backlog.AddToTables(&list, nil)
			q.backlog.AddToSummary(&s)
			if *s.Report.LagSeconds != want || time.Since(list.Tables[0].CompleteUntil).Seconds() != want {
				t.Errorf("it is %v s behind, and complete until %v; want %v s", *s.Report.LagSeconds, list.Tables[0].CompleteUntil, want)
			}
		}
		b := newBatch()
		b.messages = append(b.messages, kafka.Message{Topic: "t"})
		q.push(b)
		time.Sleep(time.Second)
		expect(0)
		time.Sleep(time.Minute)
		expect(61)
		q.pop()
		expect(0)
	})
}

func TestATaskLearnsThatKafkaKeepsItWaiting(t *testing.T) {
	t.Parallel()
	frozen := make(chan struct{})
	p := newPipeline(t, nil, nil, func(ctx context.Context, env *connect.SourceEnv, out connect.SourceOutput) error {
		defer close(frozen)
		err := out.Emit(ctx, 1, numbers(1, 1, 0))
		for deadline := time.Now().Add(time.Minute); err == nil && env.Stalled() == 0; time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				return errors.New("the task sees no wait")
			}
		}
		return err
	})
	p.broker.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		p.broker.SleepControl(func() { <-frozen })
		return nil, nil, false
	})
	tasktest.Check(t, p.run())
	p.expect(t, 1)
}
