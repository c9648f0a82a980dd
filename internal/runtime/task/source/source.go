// Package source runs a source task, as a pipeline of goroutines:
//
//	task ─▶ encoders ─▶ sender ─▶ Kafka
//
// The task emits batches. Encoders, one for each of a few cores, fill them and transform and
// convert their records. The sender produces the batches in the order in which they
// were emitted, and commits an offset once Kafka has acknowledged all records before it.
package source

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

const (
	// maxQueuedInput bounds the input of the batches that wait for an encoder.
	maxQueuedInput = 4 << 20
	// maxQueuedOutput is divided among the batches that wait for the sender.
	maxQueuedOutput = 8 << 20
	// maxPartSize bounds one batch's share of that.
	maxPartSize = 1 << 20
	// maxEncoders keep one producer busy. Each has plans of its own for every table, so more would mostly cost memory.
	maxEncoders = 4
)

// Run is one attempt at a source task. It returns nil if the task has nothing more to read.
func Run(taskCtx context.Context, a *task.Attempt, connector connect.SourceConnector, guessed *GuessedLimits) (err error) {
	topics, err := newTopicPreparer(taskCtx, a, guessed)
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
	encoders, err := newEncoders(a, topics)
	defer func() {
		for _, encoder := range encoders {
			err = errors.Join(err, encoder.Close())
		}
	}()
	if err != nil {
		return err
	}
	sourceTask, err := connector.StartTask(taskCtx, &connect.SourceEnv{TaskEnv: a.Env, Offsets: offsets, Stalled: sender.inFlight.backlog.stalled})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sourceTask.Close()) }()
	a.ReportFrom(sourceTask, &sender.inFlight.backlog, task.NewTopicGuesser(a.Spec.Chain))
	a.MarkStarted()
	return runPipeline(taskCtx, a, sourceTask, encoders, sender)
}

// newEncoders returns one encoder for each core up to maxEncoders, or a single one if a transform keeps state.
// After an error it returns those that it has made, for the caller to close.
func newEncoders(a *task.Attempt, topics *topicPreparer) ([]*encoder, error) {
	var encoders []*encoder
	faults := task.NewFaultPolicy(a)
	order := newBatchOrder()
	polled := a.Metrics.Counter("kafka_connect_source_task_source_record_poll_total", "Records that the source has made, before transforms.")
	for range min(runtime.GOMAXPROCS(0), maxEncoders) {
		stages, err := task.NewStages(a)
		if err != nil {
			return encoders, err
		}
		encoders = append(encoders, &encoder{Stages: stages, faults: faults, topics: topics, polled: polled, order: order})
		if !stages.Traits.Stateless {
			break
		}
	}
	return encoders, nil
}

func runPipeline(taskCtx context.Context, a *task.Attempt, sourceTask connect.SourceTask, encoders []*encoder, sender *sender) error {
	// The task reads until it is stopped or the sender fails. What it has emitted
	// is still delivered after a stop, so the encoders run as long as the sender does.
	sendCtx, stopSending := context.WithCancel(taskCtx)
	defer stopSending()
	readCtx, stopReading := context.WithCancel(sendCtx)
	defer stopReading()
	defer context.AfterFunc(a.RunCtx, stopReading)()

	out := &output{
		pause: a.Pause, waiting: a.Waiting, sendCtx: sendCtx, queuedInput: semaphore.NewWeighted(maxQueuedInput),
		toEncoders: make(chan *batch, 2*len(encoders)+1), toSender: make(chan *batch, 2*len(encoders)),
	}
	if handler, ok := sourceTask.(connect.RecordFaultHandler); ok {
		encoders = encoders[:1]
		encoders[0].handler = handler
	}
	var (
		goroutines sync.WaitGroup
		sendErr    error
	)
	for _, e := range encoders {
		e.skips, _ = sourceTask.(connect.SkipObserver)
		e.partSize = min(maxQueuedOutput/(cap(out.toSender)+1), maxPartSize)
		goroutines.Go(func() { e.serve(sendCtx, a.RunCtx, out) })
	}
	goroutines.Go(func() {
		defer stopSending()
		sendErr = sender.run(sendCtx, out.toSender)
	})
	runErr := connect.Guard(func() error { return sourceTask.Run(readCtx, out) })
	close(out.toEncoders)
	close(out.toSender)
	goroutines.Wait()
	if sendErr != nil { // runErr is only the cancellation that this caused
		return sendErr
	}
	return runErr
}
