package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

// maxBatchRecords bounds the decoded values that are alive at once, so
// that the sink finds them still in the processor's cache.
const maxBatchRecords = 256

const feedCall = "the converters, the transforms and the sink to take records; check the systems that they call"

type decodeFunc func(arena *connect.Arena, topic string, data []byte) (*connect.Schema, connect.Value, error)

// feeder converts and transforms fetched records, and puts them to a sink task.
// It implements [connect.Rejecter].
type feeder struct {
	*task.Stages
	attempt     *task.Attempt
	taskCtx     context.Context
	faults      *task.FaultPolicy
	deadLetters *deadLetters
	read, sent  connect.Counter

	task                   connect.SinkTask
	decodeKey, decodeValue decodeFunc
	skipHeaders            bool

	batch connect.SinkBatch
	// originals is what the batch was made from.
	originals []*kafka.Record
}

func newFeeder(taskCtx context.Context, a *task.Attempt) (*feeder, error) {
	letters, err := openDeadLetters(taskCtx, a)
	if err != nil {
		return nil, err
	}
	stages, err := task.NewStages(a)
	if err != nil {
		letters.close()
		return nil, err
	}
	return &feeder{
		Stages: stages, attempt: a, taskCtx: taskCtx, faults: task.NewFaultPolicy(a), deadLetters: letters,
		sent: a.Metrics.Counter("kafka_connect_sink_task_sink_record_send_total", "Records that the transforms have passed on to the sink."),
		read: a.Metrics.Counter("kafka_connect_sink_task_sink_record_read_total", "Records that the task has read from Kafka."),
	}, nil
}

func (f *feeder) close() error {
	f.deadLetters.close()
	return f.Stages.Close()
}

// serve takes the shortcuts that the task and the chain allow.
func (f *feeder) serve(task connect.SinkTask) {
	var shortcuts connect.Shortcuts
	if declarer, ok := task.(connect.ShortcutsDeclarer); ok && f.Traits.IgnoresContent {
		shortcuts = declarer.Shortcuts()
	}
	decoder := func(converter connect.Converter) decodeFunc {
		if raw, ok := converter.(connect.RawJSONDecoder); ok && shortcuts.RawJSON {
			return raw.DecodeRawJSON
		}
		return converter.Decode
	}
	f.task, f.decodeKey, f.decodeValue, f.skipHeaders = task, decoder(f.Key), decoder(f.Value), shortcuts.NoHeaders
}

// feed returns the offset up to which the task has taken the partition's records.
func (f *feeder) feed(fetched kafka.Fetched, from int64) (int64, error) {
	f.attempt.TrackTopic(fetched.Topic)
	for rest := fetched.Records; from < fetched.Next; {
		f.originals, rest = rest[:min(len(rest), maxBatchRecords)], rest[min(len(rest), maxBatchRecords):]
		f.batch.Original, f.batch.Next = fetched.TopicPartition, fetched.Next
		if len(rest) > 0 {
			f.batch.Next = rest[0].Offset
		}
		done := f.attempt.Waiting(feedCall)
		badRecord := f.fillBatch()
		err := f.put()
		done()
		if err != nil {
			return from, err
		}
		from = f.batch.Next
		if badRecord != nil {
			return from, soundError{badRecord}
		}
	}
	return from, nil
}

// fillBatch ends the batch before a record that fails the task.
func (f *feeder) fillBatch() error {
	for _, original := range f.originals {
		if problem := f.add(original); problem != nil {
			problem = f.faults.Retry(f.attempt.RunCtx, f.Stages, problem, func() *task.Fault { return f.add(original) })
			if problem == nil {
				continue
			}
			err := f.attempt.RunCtx.Err() // retries that were cut short are no verdict on the record
			if err == nil {
				err = f.reject(original, problem)
			}
			if err != nil {
				f.batch.Next = original.Offset
				return err
			}
		}
	}
	return nil
}

func (f *feeder) put() error {
	f.read.Add(float64(len(f.originals)))
	f.sent.Add(float64(len(f.batch.Records)))
	err := f.task.Put(f.taskCtx, &f.batch)
	f.batch.Reset()
	clear(f.batch.Records)
	f.batch.Records, f.originals = f.batch.Records[:0], nil
	return errors.Join(err, f.deadLetters.sync(f.taskCtx))
}

func (f *feeder) add(original *kafka.Record) *task.Fault {
	last := len(f.batch.Records)
	f.batch.Records = append(f.batch.Records, f.blankRecord(original))
	keep, problem := f.decode(&f.batch.Records[last], original)
	if !keep {
		f.batch.Records[last], f.batch.Records = connect.Record{}, f.batch.Records[:last]
	}
	return problem
}

func (f *feeder) blankRecord(original *kafka.Record) connect.Record {
	return connect.Record{Topic: f.batch.Original.Topic, Partition: f.batch.Original.Partition, Offset: original.Offset, Timestamp: kafka.TimestampOf(original)}
}

func (f *feeder) decode(r *connect.Record, original *kafka.Record) (keep bool, problem *task.Fault) {
	arena := &f.batch.Arena
	var err error
	r.KeySchema, r.Key, err = f.decodeKey(arena, r.Topic, original.Key)
	if err != nil {
		return false, f.KeyFault(err)
	}
	r.ValueSchema, r.Value, err = f.decodeValue(arena, r.Topic, original.Value)
	if err != nil {
		return false, f.ValueFault(err)
	}
	if !f.skipHeaders {
		r.Headers = slices.Grow(r.Headers, len(original.Headers))
		for _, raw := range original.Headers {
			header := connect.Header{Key: raw.Key}
			header.Schema, header.Value, err = f.Header.Decode(arena, r.Topic, raw.Value)
			if err != nil {
				return false, f.HeaderFault(fmt.Errorf("header %s: %w", header.Key, err))
			}
			r.Headers = append(r.Headers, header)
		}
	}
	keep, problem = f.Transform(arena, r)
	r.Offset = original.Offset
	return keep, problem
}

func (f *feeder) Reject(_ context.Context, r *connect.Record, cause error) error {
	i, found := slices.BinarySearchFunc(f.originals, r.Offset, func(original *kafka.Record, offset int64) int {
		return cmp.Compare(original.Offset, offset)
	})
	if !found {
		return fmt.Errorf("the sink rejected offset %d, which is not in the batch that it was given: %w", r.Offset, cause)
	}
	return f.reject(f.originals[i], &task.Fault{Stage: task.StagePut, Class: f.attempt.Spec.Plugin.Info().TaskClass, Cause: cause})
}

func (f *feeder) reject(original *kafka.Record, problem *task.Fault) error {
	if problem.IsOfRecord() {
		f.deadLetters.send(f.batch.Original, original, problem)
	}
	return f.faults.Tolerate(new(f.blankRecord(original)), problem)
}
