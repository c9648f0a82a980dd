package task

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
)

const (
	// maxQueuedInput bounds what the batches that wait for a lane hold on to.
	maxQueuedInput = 4 << 20
	// maxQueuedOutput is shared by the parcels that wait for the sender, of which none takes more than maxParcelOutput.
	maxQueuedOutput, maxParcelOutput = 16 << 20, 2 << 20
	maxLanes                         = 8
)

// runSource runs a source task as a pipeline. The task emits batches; lanes
// decode, transform and encode them side by side; the sender produces them in
// order and commits behind Kafka's acknowledgements.
func runSource(life context.Context, a *attempt, connector connect.SourceConnector, started func()) (err error) {
	topics, err := newSourceTopics(life, a)
	if err != nil {
		return err
	}
	defer topics.close()
	offsets, release, err := a.host.SourceOffsets(life, a.spec)
	if err != nil {
		return kafka.ForTask(err)
	}
	defer release()
	sender, err := newSender(life, a, topics, offsets)
	if err != nil {
		return err
	}
	defer sender.close()
	lanes, err := newLanes(a, topics)
	defer func() {
		for _, lane := range lanes {
			err = errors.Join(err, lane.close())
		}
	}()
	if err != nil {
		return err
	}
	task, err := connector.StartTask(life, &connect.SourceEnv{TaskEnv: a.env, Offsets: offsets})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, task.Close()) }()
	started()
	return pump(life, a, task, lanes, sender)
}

func newLanes(a *attempt, topics *sourceTopics) ([]*lane, error) {
	var lanes []*lane
	faults, order := newFaultPolicy(a), newLaneOrder()
	polled := a.metrics.Counter("kafka_connect_source_task_source_record_poll_total", "Records that the source has made, before transforms.")
	for len(lanes) == 0 || lanes[0].traits.Stateless && len(lanes) < min(runtime.GOMAXPROCS(0), maxLanes) {
		stages, err := newStages(a)
		if err != nil {
			return lanes, err
		}
		lanes = append(lanes, &lane{stages: stages, faults: faults, topics: topics, polled: polled, order: order})
	}
	return lanes, nil
}

func pump(life context.Context, a *attempt, task connect.SourceTask, lanes []*lane, sender *sender) error {
	// The task reads until it is stopped or the sender fails. What it has emitted
	// is still delivered after a stop, so the lanes go on for as long as the sender.
	sending, stopSending := context.WithCancel(life)
	defer stopSending()
	reading, stopReading := context.WithCancel(sending)
	defer stopReading()
	defer context.AfterFunc(a.running, stopReading)()

	out := &sourceOutput{
		pause: a.pause, waiting: a.Waiting, ended: sending, input: semaphore.NewWeighted(maxQueuedInput),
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
		running.Go(func() { lane.serve(sending, a.running, out) })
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
	pause   *pauseSwitch
	waiting func(what string) (done func())
	// ended is done when the sender has given up.
	ended             context.Context
	input             *semaphore.Weighted
	unfilled, ordered chan *parcel
}

func (o *sourceOutput) Emit(ctx context.Context, size int, fill func(*connect.SourceBatch) error) error {
	if err := o.pause.wait(ctx); err != nil {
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
func newSourceProducer(ctx context.Context, a *attempt, topics *sourceTopics) (*kafka.Producer, error) {
	config := a.spec.Producer
	config.Config = a.named(config.Config, "producer")
	if a.host.Spec.ExactlyOnce != spec.ExactlyOnceEnabled {
		return kafka.NewProducer(&config, topics.batchLimit)
	}
	if err := a.job.Fence(ctx); err != nil {
		return nil, fmt.Errorf("fencing the connector's earlier tasks: %w", err)
	}
	if err := a.job.Confirm(ctx); err != nil {
		return nil, err
	}
	config.TransactionalID = a.host.TransactionalID(a.job.ID)
	config.TransactionTimeout += a.spec.Source.TransactionInterval
	producer, err := kafka.NewProducer(&config, topics.batchLimit)
	if err != nil {
		return nil, err
	}
	if err = kafka.ForTask(producer.InitTransactions(ctx)); err == nil {
		err = a.job.Confirm(ctx)
	}
	if err != nil {
		producer.Close()
		return nil, err
	}
	return producer, nil
}
