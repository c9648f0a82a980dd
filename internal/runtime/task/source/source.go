// Package source runs a source task.
package source

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

const (
	// maxQueuedInput bounds what the batches that wait for a lane hold on to.
	maxQueuedInput = 4 << 20
	// maxQueuedOutput is shared by the parcels that wait for the sender, of which none takes more than maxParcelOutput.
	maxQueuedOutput, maxParcelOutput = 16 << 20, 2 << 20
	maxLanes                         = 8
)

// Run runs a source task as a pipeline. The task emits batches; lanes
// decode, transform and encode them side by side; the sender produces them in
// order and commits behind Kafka's acknowledgements.
func Run(taskCtx context.Context, a *task.Attempt, connector connect.SourceConnector, guessed *GuessedLimits) (err error) {
	topics, err := newSourceTopics(taskCtx, a, guessed)
	if err != nil {
		return err
	}
	defer topics.close()
	offsets, release, err := a.Host.SourceOffsets(taskCtx, a.Spec)
	if err != nil {
		return kafka.ForTask(err)
	}
	defer release()
	sender, err := newSender(taskCtx, a, topics, offsets)
	if err != nil {
		return err
	}
	defer sender.close()
	lanes, err := newLanes(a, topics)
	defer func() {
		for _, lane := range lanes {
			err = errors.Join(err, lane.Close())
		}
	}()
	if err != nil {
		return err
	}
	task, err := connector.StartTask(taskCtx, &connect.SourceEnv{TaskEnv: a.Env, Offsets: offsets})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, task.Close()) }()
	a.MarkStarted()
	return pump(taskCtx, a, task, lanes, sender)
}

func newLanes(a *task.Attempt, topics *sourceTopics) ([]*lane, error) {
	var lanes []*lane
	faults, order := task.NewFaultPolicy(a), newLaneOrder()
	polled := a.Metrics.Counter("kafka_connect_source_task_source_record_poll_total", "Records that the source has made, before transforms.")
	for len(lanes) == 0 || lanes[0].Traits.Stateless && len(lanes) < min(runtime.GOMAXPROCS(0), maxLanes) {
		stages, err := task.NewStages(a)
		if err != nil {
			return lanes, err
		}
		lanes = append(lanes, &lane{Stages: stages, faults: faults, topics: topics, polled: polled, order: order})
	}
	return lanes, nil
}

func pump(taskCtx context.Context, a *task.Attempt, task connect.SourceTask, lanes []*lane, sender *sender) error {
	// The task reads until it is stopped or the sender fails. What it has emitted
	// is still delivered after a stop, so the lanes go on for as long as the sender.
	sending, stopSending := context.WithCancel(taskCtx)
	defer stopSending()
	reading, stopReading := context.WithCancel(sending)
	defer stopReading()
	defer context.AfterFunc(a.RunCtx, stopReading)()

	out := &sourceOutput{
		pause: a.Pause, waiting: a.Waiting, ended: sending, input: semaphore.NewWeighted(maxQueuedInput),
		unfilled: make(chan *parcel, 2*len(lanes)+1), ordered: make(chan *parcel, 2*len(lanes)),
	}
	var (
		running sync.WaitGroup
		sendErr error
	)
	if handler, ok := task.(connect.RecordFaultHandler); ok {
		lanes = lanes[:1]
		lanes[0].handler = handler
	}
	for _, lane := range lanes {
		lane.parcelLimit = min(maxQueuedOutput/(cap(out.ordered)+1), maxParcelOutput)
		running.Go(func() { lane.serve(sending, a.RunCtx, out) })
	}
	running.Go(func() {
		defer stopSending()
		sendErr = sender.run(sending, out.ordered)
	})
	runErr := connect.Guard(func() error { return task.Run(reading, out) })
	close(out.unfilled)
	close(out.ordered)
	running.Wait()
	if sendErr != nil { // the task's own error would only echo it
		return sendErr
	}
	return runErr
}

// sourceOutput implements [connect.SourceOutput].
type sourceOutput struct {
	pause   *task.PauseSwitch
	waiting func(what string) (done func())
	// ended is done when the sender has given up.
	ended             context.Context
	input             *semaphore.Weighted
	unfilled, ordered chan *parcel
}

func (o *sourceOutput) Emit(ctx context.Context, size int, fill func(*connect.SourceBatch) error) error {
	if err := o.pause.Wait(ctx); err != nil {
		return err
	}
	p := newParcel()
	p.fill, p.inputBytes = fill, int64(min(max(size, 0), maxQueuedInput))
	if err := o.input.Acquire(ctx, p.inputBytes); err != nil {
		return err
	}
	if err := o.enqueue(ctx, p); err != nil {
		o.input.Release(p.inputBytes)
		return err
	}
	o.unfilled <- p // lanes take parcels until the channel closes, so this cannot block for long
	return nil
}

func (o *sourceOutput) enqueue(ctx context.Context, p *parcel) error {
	select {
	case o.ordered <- p:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-o.ended.Done():
		return o.ended.Err()
	}
}

func (o *sourceOutput) Sync(ctx context.Context) error {
	synced := make(chan struct{})
	if err := o.enqueue(ctx, &parcel{synced: synced}); err != nil {
		return err
	}
	select {
	case <-synced:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-o.ended.Done():
		return o.ended.Err()
	}
}

// newSourceProducer also claims an exactly-once task's transactional id. That
// settles the last transaction of its predecessor, so offsets are read only afterwards.
func newSourceProducer(ctx context.Context, a *task.Attempt, topics *sourceTopics) (*kafka.Producer, error) {
	config := a.Spec.Producer
	config.Config = a.WithClientID(config.Config, "producer")
	if a.Host.Spec.ExactlyOnce != spec.ExactlyOnceEnabled {
		return kafka.NewProducer(&config, topics.batchLimit)
	}
	if err := a.Job.Fence(ctx); err != nil {
		return nil, fmt.Errorf("fencing the connector's earlier tasks: %w", err)
	}
	if err := a.Job.Confirm(ctx); err != nil {
		return nil, err
	}
	config.TransactionalID = a.Host.TransactionalID(a.Job.ID)
	config.TransactionTimeout += a.Spec.Source.TransactionInterval
	producer, err := kafka.NewProducer(&config, topics.batchLimit)
	if err != nil {
		return nil, err
	}
	if err = kafka.ForTask(producer.InitTransactions(ctx)); err == nil {
		err = a.Job.Confirm(ctx)
	}
	if err != nil {
		producer.Close()
		return nil, err
	}
	return producer, nil
}
