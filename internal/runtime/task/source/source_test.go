package source

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
	"github.com/millrace-cdc/millrace/internal/runtime/task/tasktest"
)

const topic = "numbers"

var partition = connect.SourcePartition{"name": topic}

// numbers fills a batch with the numbers from first to last, each padded with spaces to at least width bytes.
func numbers(first, last, width int) func(*connect.SourceBatch) error {
	return func(batch *connect.SourceBatch) error {
		for n := first; n <= last; n++ {
			batch.Add(topic).Value = batch.String(fmt.Appendf(nil, "%*d", width, n))
			batch.Spill()
		}
		batch.Advance(partition, connect.SourceOffset{"last": last})
		return nil
	}
}

// emitAll returns a source that emits one batch for each fill function, and then has nothing more to read.
func emitAll(fills ...func(*connect.SourceBatch) error) tasktest.Source {
	return func(ctx context.Context, _ *connect.SourceEnv, out connect.SourceOutput) error {
		for _, fill := range fills {
			if err := out.Emit(ctx, 1, fill); err != nil {
				return err
			}
		}
		return nil
	}
}

// pipeline is a source task with an in-process broker.
type pipeline struct {
	*task.Task
	broker *kfake.Cluster
}

func newPipeline(t *testing.T, workerProps, config connect.Props, run tasktest.Source) pipeline {
	host, broker := tasktest.NewHostWithKafka(t, workerProps, run.Plugin())
	allow := func(context.Context) error { return nil }
	running := task.New(host, task.Job{
		ID: state.WorkID{Connector: "c"}, Report: func(state.State, string) {}, Fence: allow, Confirm: allow,
		ConnectorConfig: config.With(connect.Props{
			"name": "c", "connector.class": tasktest.SourceClass,
			"topic.creation.default.partitions": "1", "topic.creation.default.replication.factor": "1",
		}),
	})
	t.Cleanup(running.Close)
	return pipeline{running, broker}
}

func (p pipeline) run() error {
	return p.NewAttempt().Run(func(taskCtx context.Context, a *task.Attempt, connector connect.Configurable) error {
		return Run(taskCtx, a, connector.(connect.SourceConnector), &GuessedLimits{})
	})
}

// expect checks that the topic holds the numbers from 1 to last in order, and that the committed offset is last.
func (p pipeline) expect(t *testing.T, last int) {
	t.Helper()
	client := connect.Props{"bootstrap.servers": strings.Join(p.broker.ListenAddrs(), ",")}
	log, err := kafka.LogOpener{Logger: p.Logger}.OpenLog(t.Context(), connect.LogConfig{Topic: topic, Producer: client, Consumer: client})
	tasktest.Check(t, err)
	defer log.Close()
	count := 0
	_, err = log.Read(t.Context(), 0, func(r connect.LogRecord) error {
		count++
		if got := strings.TrimSpace(string(r.Value)); got != strconv.Itoa(count) {
			return fmt.Errorf("record %d is %s", count, got)
		}
		return nil
	})
	tasktest.Check(t, err)
	offset, err := state.SourceOffsets{Connector: "c", Shared: p.Host.Stores.Offsets}.Offset(t.Context(), partition)
	tasktest.Check(t, err)
	if count != last || offset["last"] != int64(last) {
		t.Errorf("the topic has %d records and the offset is %v, want %d", count, offset, last)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestBatchesReachKafkaInOrder(t *testing.T) {
	slow := func(batch *connect.SourceBatch) error {
		time.Sleep(50 * time.Millisecond)
		return numbers(1, 3, 0)(batch)
	}
	sentInParts := numbers(7, 106, maxPartSize/40)
	for _, exactlyOnce := range []string{"disabled", "enabled"} {
		t.Run("exactly once "+exactlyOnce, func(t *testing.T) {
			t.Parallel()
			p := newPipeline(t, connect.Props{"exactly.once.source.support": exactlyOnce}, nil,
				emitAll(slow, numbers(4, 6, 0), sentInParts, numbers(107, 110, 0)))
			tasktest.Check(t, p.run())
			p.expect(t, 110)
		})
	}
}

func TestAFailedFillCommitsOnlyTheBatchesBeforeIt(t *testing.T) {
	t.Parallel()
	failing := func(batch *connect.SourceBatch) error {
		return errors.Join(numbers(4, 6, 0)(batch), errors.New("unreadable"))
	}
	p := newPipeline(t, nil, nil, emitAll(numbers(1, 3, 0), failing, numbers(7, 9, 0)))
	expectError(t, p.run(), "unreadable")
	p.expect(t, 3)
}

func TestARecordThatCannotBeDeliveredFailsTheTaskUnlessTolerated(t *testing.T) {
	for want, spoil := range map[string]func(*connect.Record){
		"cannot be a topic": func(r *connect.Record) { r.Topic = "no spaces" },
		"max.request.size":  func(r *connect.Record) { r.Value = connect.String(strings.Repeat("x", 5000)) },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			source := emitAll(numbers(1, 3, 0), func(batch *connect.SourceBatch) error {
				spoil(batch.Add(topic))
				return numbers(4, 6, 0)(batch)
			})
			smallRequests := connect.Props{"producer.max.request.size": "4000"}
			strict := newPipeline(t, smallRequests, nil, source)
			expectError(t, strict.run(), want)
			strict.expect(t, 3)

			tolerant := newPipeline(t, smallRequests, connect.Props{"errors.tolerance": "all"}, source)
			tasktest.Check(t, tolerant.run())
			tolerant.expect(t, 6)
		})
	}
}

// skipWatcher is a connector whose task fails when it hears of a skipped record.
type skipWatcher struct{ connect.SourceConnector }

func (w skipWatcher) StartTask(ctx context.Context, env *connect.SourceEnv) (connect.SourceTask, error) {
	started, err := w.SourceConnector.StartTask(ctx, env)
	return skipWatchingTask{started}, err
}

type skipWatchingTask struct{ connect.SourceTask }

func (skipWatchingTask) RecordSkipped(_ context.Context, r *connect.Record) error {
	return fmt.Errorf("heard of a record for %s", r.Topic)
}

func TestATaskHearsOfASkippedRecordBeforeItsOffsetIsCommitted(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, nil, connect.Props{"errors.tolerance": "all"}, emitAll(numbers(1, 3, 0), func(batch *connect.SourceBatch) error {
		batch.Add("no spaces")
		return numbers(4, 6, 0)(batch)
	}))
	err := p.NewAttempt().Run(func(taskCtx context.Context, a *task.Attempt, connector connect.Configurable) error {
		return Run(taskCtx, a, skipWatcher{connector.(connect.SourceConnector)}, &GuessedLimits{})
	})
	expectError(t, err, "heard of a record for no spaces")
	p.expect(t, 3)
}

func TestNoOffsetIsCommittedPastABatchThatKafkaRefused(t *testing.T) {
	t.Parallel()
	var p pipeline
	p = newPipeline(t, nil, nil, func(ctx context.Context, env *connect.SourceEnv, out connect.SourceOutput) error {
		if err := errors.Join(out.Emit(ctx, 1, numbers(1, 3, 0)), out.Sync(ctx)); err != nil {
			return err
		}
		if offset, err := env.Offsets.Offset(ctx, partition); offset["last"] != int64(3) {
			t.Errorf("after Sync the offset is %v: %v", offset, err)
		}
		p.broker.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
			return refuse(request, kerr.InvalidRecord), nil, true
		})
		return emitAll(numbers(4, 6, 0), numbers(10, 9, 0))(ctx, env, out) // The last batch has only an offset.
	})
	expectError(t, p.run(), "INVALID_RECORD")
	p.expect(t, 3)
}

// refuse returns the reply that refuses a produce request for one partition.
func refuse(request kmsg.Request, cause *kerr.Error) kmsg.Response {
	asked := request.(*kmsg.ProduceRequest).Topics[0]
	reply := request.ResponseKind().(*kmsg.ProduceResponse)
	reply.Topics = []kmsg.ProduceResponseTopic{{
		Topic: asked.Topic, TopicID: asked.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: cause.Code}},
	}}
	return reply
}

func TestAStoppedTaskDeliversWhatItHasEmitted(t *testing.T) {
	t.Parallel()
	var p pipeline
	p = newPipeline(t, nil, nil, func(ctx context.Context, _ *connect.SourceEnv, out connect.SourceOutput) error {
		err := out.Emit(ctx, 1, func(batch *connect.SourceBatch) error {
			<-ctx.Done()
			return numbers(1, 3, 0)(batch)
		})
		p.RequestStop()
		return err
	})
	tasktest.Check(t, p.run())
	p.expect(t, 3)
}
