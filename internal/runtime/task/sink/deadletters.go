package sink

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

// deadLetters is a sink's dead-letter topic. It is nil if the sink has none, and then discards the records.
type deadLetters struct {
	attempt  *task.Attempt
	producer *kafka.Producer
	written  connect.Counter

	mu      sync.Mutex
	pending int
	failure error
}

func openDeadLetters(ctx context.Context, a *task.Attempt) (*deadLetters, error) {
	topic := a.Spec.Sink.DeadLetters
	if topic.Name == "" {
		return nil, nil
	}
	admin := kafka.NewClient(a.WithClientID(a.Spec.Admin, "dlq-adminclient"))
	defer admin.Close()
	if _, err := admin.EnsureTopic(ctx, topic); err != nil {
		return nil, kafka.ForTask(err)
	}
	config := a.Spec.Producer
	config.Config = a.WithClientID(config.Config, "dlq-producer")
	producer, err := kafka.NewProducer(&config, nil)
	if err != nil {
		return nil, err
	}
	return &deadLetters{
		attempt: a, producer: producer,
		written: a.Metrics.Counter("kafka_connect_task_error_deadletterqueue_produce_requests", "Records written to the dead-letter topic."),
	}, nil
}

func (d *deadLetters) close() {
	if d != nil {
		d.producer.Close()
	}
}

func (d *deadLetters) send(origin connect.TopicPartition, original *kafka.Record, problem *task.Fault) {
	if d == nil {
		return
	}
	sink := d.attempt.Spec.Sink
	m := &kafka.Message{Topic: sink.DeadLetters.Name, Partition: connect.NoPartition, Key: original.Key, Value: original.Value}
	if kafka.TimestampOf(original) != connect.NoTimestamp {
		m.Timestamp = original.Timestamp
	}
	m.Headers = slices.Clone(original.Headers)
	if sink.DeadLetterHeaders {
		m.Headers = append(m.Headers, d.contextHeaders(origin, original.Offset, problem)...)
	}
	d.mu.Lock()
	d.pending++
	d.mu.Unlock()
	d.producer.Send(m, func(m *kafka.Message, err error) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.pending--
		if err == nil {
			d.written.Add(1)
		} else if d.failure == nil {
			d.failure = fmt.Errorf("the dead letter for offset %d of %s: %w", original.Offset, origin, kafka.ForTask(d.producer.Explain(m, err)))
		}
	})
}

func (d *deadLetters) contextHeaders(origin connect.TopicPartition, offset int64, problem *task.Fault) []kafka.Header {
	var headers []kafka.Header
	for _, pair := range [][2]string{
		{"topic", origin.Topic},
		{"partition", strconv.Itoa(int(origin.Partition))},
		{"offset", strconv.FormatInt(offset, 10)},
		{"connector.name", d.attempt.Job.ID.Connector},
		{"task.id", strconv.Itoa(d.attempt.Job.ID.Task)},
		{"stage", string(problem.Stage)},
		{"class.name", problem.Class},
		{"exception.class.name", "org.apache.kafka.connect.errors.DataException"},
		{"exception.message", problem.Cause.Error()},
		{"exception.stacktrace", problem.Error()},
	} {
		headers = append(headers, kafka.Header{Key: "__connect.errors." + pair[0], Value: []byte(pair[1])})
	}
	return headers
}

// sync waits until Kafka has every dead letter sent so far.
func (d *deadLetters) sync(ctx context.Context) error {
	if d == nil {
		return nil
	}
	d.mu.Lock()
	pending := d.pending
	d.mu.Unlock()
	if pending > 0 {
		if err := d.producer.Flush(ctx); err != nil {
			return err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.failure
}
