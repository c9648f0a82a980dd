package state

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// topic follows one compacted topic in the background, and writes to it.
type topic struct {
	logger *slog.Logger
	// apply is called with mu stored.
	apply func(kafka.Fetched)
	// singlePartition means that workers compare the offsets of its records, so only its first partition counts.
	singlePartition bool
	// openTimeout is how long open retries after transient errors.
	openTimeout time.Duration

	name     string
	clients  *Clients
	client   *kafka.Client
	producer *kafka.Producer
	stop     func()

	// mu also guards the store that embeds the topic.
	mu            sync.Mutex
	id            string
	partitions    []connect.TopicPartition
	positions     kafka.Positions
	restartStream func() // makes the stream take in new partitions
	// missingSince is zero unless the brokers report the topic as unknown.
	missingSince time.Time
	lastAnswer   time.Time
	advanced     chan struct{} // closed and replaced whenever positions or failure change
	failure      error
}

func (t *topic) open(ctx context.Context, clients *Clients, spec kafka.TopicSpec, create bool) (err error) {
	t.name = spec.Name
	t.clients = clients
	t.advanced = make(chan struct{})
	t.positions = kafka.Positions{}
	t.restartStream = func() {}
	err = t.retryOpening(ctx, func() (err error) {
		t.partitions, err = prepareTopic(ctx, clients.Admin, spec, create)
		return err
	})
	if err != nil {
		return err
	}
	producerConfig := clients.Producer
	producerConfig.ExistingTopicsOnly = true // a topic that the broker created would not be compacted
	t.producer, err = kafka.NewProducer(&producerConfig, nil)
	if err != nil {
		return err
	}
	t.client = kafka.NewClient(clients.Consumer.Config)
	followCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() {
		err := t.follow(followCtx)
		t.update(func() { t.failure = cmp.Or(t.failure, fmt.Errorf("reading topic %s: %w", t.name, err)) })
	})
	running.Go(func() { t.watchMetadata(followCtx) })
	t.stop = func() {
		cancel()
		running.Wait()
		t.producer.Close()
		t.client.Close()
	}
	return t.retryOpening(ctx, func() error { return t.ReadToEnd(ctx) })
}

func (t *topic) retryOpening(ctx context.Context, step func() error) error {
	deadline := time.Now().Add(t.openTimeout)
	for {
		err := step()
		if !kafka.IsTransient(err) || time.Now().After(deadline) || t.err() != nil {
			return err
		}
		if backoff.Sleep(ctx, time.Second) != nil {
			return err
		}
		t.logger.Warn("cannot read a state topic yet; trying again", "topic", t.name, "error", err)
	}
}

func prepareTopic(ctx context.Context, config kafka.Config, spec kafka.TopicSpec, create bool) ([]connect.TopicPartition, error) {
	admin := kafka.NewClient(config)
	defer admin.Close()
	if !create {
		metadata, err := admin.Metadata(ctx, []string{spec.Name})
		if err != nil {
			return nil, err
		}
		if metadata.Partitions[spec.Name] == 0 {
			return nil, kafka.Permanent(fmt.Errorf("topic %s does not exist; create it with cleanup.policy=compact, or set internal.topics.automatic.creation.enable=true", spec.Name))
		}
	}
	partitions, err := admin.EnsureTopic(ctx, spec)
	if err != nil {
		return nil, err
	}
	// Like Java, go on when the worker may not read topic settings.
	if policy, err := admin.TopicSetting(ctx, spec.Name, "cleanup.policy"); err == nil && strings.TrimSpace(policy) != "compact" {
		return nil, kafka.Permanent(fmt.Errorf("topic %s has cleanup.policy=%s, so Kafka would delete the cluster's state; set it to compact", spec.Name, policy))
	}
	return partitions, nil
}

func (t *topic) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	close(t.advanced)
	t.advanced = make(chan struct{})
}

// ReadToEnd waits until everything written before the call has been applied.
func (t *topic) ReadToEnd(ctx context.Context) error {
	partitions, err := t.checkMetadata(ctx)
	if err != nil {
		return err
	}
	ends, err := t.client.EndOffsets(ctx, partitions)
	if err != nil {
		return fmt.Errorf("reading topic %s: %w", t.name, err)
	}
	for {
		t.mu.Lock()
		maps.DeleteFunc(ends, func(tp connect.TopicPartition, end int64) bool { return t.positions[tp].Offset >= end })
		advanced, failure := t.advanced, t.failure
		t.mu.Unlock()
		if len(ends) == 0 || failure != nil {
			return failure
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return fmt.Errorf("reading topic %s to its end: %w", t.name, ctx.Err())
		}
	}
}

// writeAndRead returns once the worker has read the messages back.
func (t *topic) writeAndRead(ctx context.Context, messages ...*kafka.Message) error {
	if len(messages) == 0 {
		return nil
	}
	if err := t.producer.Write(ctx, messages...); err != nil {
		return err
	}
	return t.ReadToEnd(ctx)
}

// LastAnswer returns when Kafka last described the topic. It is asked every few seconds.
func (t *topic) LastAnswer() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.lastAnswer
}

func (t *topic) err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.failure
}

// Close stops following the topic.
func (t *topic) Close() {
	if t.stop != nil {
		t.stop()
	}
}

// message returns a record with value as compact JSON, or a tombstone for nil.
func (t *topic) message(key string, value any) *kafka.Message {
	m := &kafka.Message{Topic: t.name, Partition: connect.NoPartition, Key: []byte(key)}
	if t.singlePartition {
		m.Partition = 0
	}
	if value != nil {
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(value); err != nil {
			panic(err) // the values are this package's own structs of text and integers
		}
		m.Value = bytes.TrimSpace(text.Bytes())
	}
	return m
}
