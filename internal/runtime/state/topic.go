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
	// apply is called with mu held.
	apply func(kafka.Fetched)
	// ordered means that workers compare the offsets of its records, so only its first partition counts.
	ordered bool
	// patience is how long open outlasts errors that may pass.
	patience time.Duration

	name     string
	clients  *Clients
	client   *kafka.Client
	producer *kafka.Producer
	stop     func()

	// mu also guards the store that embeds the topic.
	mu         sync.Mutex
	id         string
	partitions []connect.TopicPartition
	positions  kafka.Positions
	restart    func() // makes the stream take in new partitions
	// firstMissing and lastMissing are zero unless the brokers deny the topic.
	firstMissing, lastMissing time.Time
	advanced                  chan struct{} // closed and replaced whenever positions or failure change
	failure                   error
}

func (t *topic) open(ctx context.Context, clients *Clients, spec kafka.TopicSpec, create bool) (err error) {
	t.name, t.clients, t.advanced, t.positions, t.restart = spec.Name, clients, make(chan struct{}), kafka.Positions{}, func() {}
	if err := t.outlast(ctx, func() (err error) {
		t.partitions, err = prepareTopic(ctx, clients.Admin, spec, create)
		return err
	}); err != nil {
		return err
	}
	producing := clients.Producer
	producing.ExistingTopicsOnly = true // the broker's own would not be compacted
	t.producer, err = kafka.NewProducer(&producing, nil)
	if err != nil {
		return err
	}
	t.client = kafka.NewClient(clients.Consumer.Config)
	following, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() {
		err := t.follow(following)
		t.update(func() { t.failure = cmp.Or(t.failure, fmt.Errorf("reading topic %s: %w", t.name, err)) })
	})
	running.Go(func() { t.keepReviewing(following) })
	t.stop = func() { cancel(); running.Wait(); t.producer.Close(); t.client.Close() }
	return t.outlast(ctx, func() error { return t.ReadToEnd(ctx) })
}

func (t *topic) outlast(ctx context.Context, step func() error) error {
	for giveUp := time.Now().Add(t.patience); ; {
		err := step()
		if !kafka.IsTransient(err) || time.Now().After(giveUp) || t.err() != nil || backoff.Sleep(ctx, time.Second) != nil {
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
	partitions, err := t.review(ctx)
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
	if t.ordered {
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
