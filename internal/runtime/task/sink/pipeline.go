package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

// maxBatchRecords bounds the decoded values that are in memory at once, so
// that the sink finds them still in the processor's cache.
const maxBatchRecords = 256

const waitingForPipeline = "the converters, the transforms and the sink to take records; check the systems that they call"

type decodeFunc func(arena *connect.Arena, topic string, data []byte) (*connect.Schema, connect.Value, error)

// pipeline converts and transforms fetched records, and puts them to a sink task.
// It implements [connect.Rejecter].
type pipeline struct {
	*task.Stages
	attempt     *task.Attempt
	taskCtx     context.Context
	faults      *task.FaultPolicy
	deadLetters *deadLetters
	skips       *skips
	seeker      *seeker
	read, sent  connect.Counter

	task                   connect.SinkTask
	decodeKey, decodeValue decodeFunc
	skipHeaders            bool

	batch connect.SinkBatch
	// originals is what the batch was made from.
	originals []*kafka.Record
}

func newPipeline(taskCtx context.Context, a *task.Attempt, seeker *seeker) (*pipeline, error) {
	letters, err := openDeadLetters(taskCtx, a)
	if err != nil {
		return nil, err
	}
	stages, err := task.NewStages(a)
	if err != nil {
		letters.close()
		return nil, err
	}
	return &pipeline{
		Stages: stages, attempt: a, taskCtx: taskCtx, faults: task.NewFaultPolicy(a), deadLetters: letters, seeker: seeker,
		skips: &skips{store: func(ctx context.Context, causes map[string]string) error {
			return a.Host.Stores.Statuses.PutLosses(ctx, a.Job.ID.Connector, state.LossSkipped, causes)
		}},
		sent: a.Metrics.Counter("kafka_connect_sink_task_sink_record_send_total", "Records that the transforms have passed on to the sink."),
		read: a.Metrics.Counter("kafka_connect_sink_task_sink_record_read_total", "Records that the task has read from Kafka."),
	}, nil
}

func (p *pipeline) close() error {
	p.deadLetters.close()
	return p.Stages.Close()
}

// attach sets the task, and takes the shortcuts that it and the transforms allow.
func (p *pipeline) attach(task connect.SinkTask) {
	var shortcuts connect.Shortcuts
	if declarer, ok := task.(connect.ShortcutsDeclarer); ok && p.Traits.IgnoresContent {
		shortcuts = declarer.Shortcuts()
	}
	decoder := func(converter connect.Converter) decodeFunc {
		if raw, ok := converter.(connect.RawJSONDecoder); ok && shortcuts.RawJSON {
			return raw.DecodeRawJSON
		}
		return converter.Decode
	}
	p.task = task
	p.decodeKey, p.decodeValue = decoder(p.Key), decoder(p.Value)
	p.skipHeaders = shortcuts.NoHeaders
}

// deliver returns the offset up to which the task has taken the partition's records.
func (p *pipeline) deliver(fetched kafka.Fetched, from int64, inKafkaBy time.Time) (int64, error) {
	p.attempt.TrackTopic(fetched.Topic)
	rest := fetched.Records
	for from < fetched.Next && !p.seeker.awaitsReopen(fetched.TopicPartition) {
		size := min(len(rest), maxBatchRecords)
		p.originals, rest = rest[:size], rest[size:]
		p.batch.Original, p.batch.InKafkaBy = fetched.TopicPartition, inKafkaBy
		p.batch.Next = fetched.Next
		if len(rest) > 0 {
			p.batch.Next = rest[0].Offset
		}
		done := p.attempt.Waiting(waitingForPipeline)
		badRecord := p.fillBatch()
		err := p.put()
		done()
		if err != nil {
			return from, err
		}
		from = p.batch.Next
		if badRecord != nil {
			return from, workerError{badRecord}
		}
	}
	return from, nil
}

// fillBatch ends the batch before a record that fails the task.
func (p *pipeline) fillBatch() error {
	for _, original := range p.originals {
		problem := p.add(original)
		if problem != nil {
			problem = p.faults.Retry(p.attempt.RunCtx, p.Stages, problem, func() *task.Fault { return p.add(original) })
			if problem == nil {
				continue
			}
			err := p.attempt.RunCtx.Err() // if stopping has ended the retries early, the record may still be good
			if err == nil {
				err = p.reject(original, problem)
			}
			if err != nil {
				p.batch.Next = original.Offset
				return err
			}
		}
	}
	return nil
}

func (p *pipeline) put() error {
	p.read.Add(float64(len(p.originals)))
	p.attempt.Figures.Records.Add(int64(len(p.originals)))
	p.sent.Add(float64(len(p.batch.Records)))
	err := p.task.Put(p.taskCtx, &p.batch)
	p.batch.Reset()
	clear(p.batch.Records)
	p.batch.Records = p.batch.Records[:0]
	p.originals = nil
	return errors.Join(err, p.deadLetters.sync(p.taskCtx))
}

func (p *pipeline) add(original *kafka.Record) *task.Fault {
	last := len(p.batch.Records)
	p.batch.Records = append(p.batch.Records, p.blankRecord(original))
	keep, problem := p.decode(&p.batch.Records[last], original)
	if !keep {
		p.batch.Records[last] = connect.Record{}
		p.batch.Records = p.batch.Records[:last]
	}
	return problem
}

func (p *pipeline) blankRecord(original *kafka.Record) connect.Record {
	return connect.Record{Topic: p.batch.Original.Topic, Partition: p.batch.Original.Partition, Offset: original.Offset, Timestamp: kafka.TimestampOf(original)}
}

func (p *pipeline) decode(r *connect.Record, original *kafka.Record) (keep bool, problem *task.Fault) {
	arena := &p.batch.Arena
	var err error
	r.KeySchema, r.Key, err = p.decodeKey(arena, r.Topic, original.Key)
	if err != nil {
		return false, p.KeyFault(err)
	}
	r.ValueSchema, r.Value, err = p.decodeValue(arena, r.Topic, original.Value)
	if err != nil {
		return false, p.ValueFault(err)
	}
	if !p.skipHeaders {
		r.Headers = slices.Grow(r.Headers, len(original.Headers))
		for _, raw := range original.Headers {
			header := connect.Header{Key: raw.Key}
			header.Schema, header.Value, err = p.Header.Decode(arena, r.Topic, raw.Value)
			if err != nil {
				return false, p.HeaderFault(fmt.Errorf("header %s: %w", header.Key, err))
			}
			r.Headers = append(r.Headers, header)
		}
	}
	keep, problem = p.Transform(arena, r)
	r.Offset = original.Offset
	return keep, problem
}

func (p *pipeline) Reject(_ context.Context, r *connect.Record, cause error) error {
	i, found := slices.BinarySearchFunc(p.originals, r.Offset, func(original *kafka.Record, offset int64) int {
		return cmp.Compare(original.Offset, offset)
	})
	if !found {
		return fmt.Errorf("the sink rejected offset %d, which is not in the batch that it was given: %w", r.Offset, cause)
	}
	problem := &task.Fault{Stage: task.StagePut, Class: p.attempt.Spec.Plugin.Info().TaskClass, Cause: cause}
	if r.Value.IsNull() { // A transform has left no row to lose.
		return p.tolerate(p.originals[i], problem)
	}
	return p.reject(p.originals[i], problem)
}

// reject returns nil if the record is to be skipped. That counts as a loss, unless it is a tombstone.
func (p *pipeline) reject(original *kafka.Record, problem *task.Fault) error {
	err := p.tolerate(original, problem)
	if err == nil && original.Value != nil {
		p.skips.add(p.batch.Original, original.Offset)
	}
	return err
}

func (p *pipeline) tolerate(original *kafka.Record, problem *task.Fault) error {
	if problem.IsOfRecord() {
		p.deadLetters.send(p.batch.Original, original, problem)
	}
	return p.faults.Tolerate(new(p.blankRecord(original)), problem)
}
