package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/kafka/group"
)

// waitLimit is how long a wait may take. Only a failing test waits that long.
const waitLimit = time.Minute

var discardLogs = slog.New(slog.DiscardHandler)

// cluster is the client properties that reach some brokers.
type cluster connect.Props

func startFake(t *testing.T, options ...kfake.Opt) (*kfake.Cluster, cluster) {
	t.Helper()
	fake, err := kfake.NewCluster(options...)
	check(t, err)
	t.Cleanup(fake.Close)
	return fake, cluster{"bootstrap.servers": strings.Join(fake.ListenAddrs(), ",")}
}

// with takes keys and values in turn.
func (c cluster) with(pairs ...string) cluster {
	overrides := connect.Props{}
	for i := 0; i < len(pairs); i += 2 {
		overrides[pairs[i]] = pairs[i+1]
	}
	return cluster(connect.Props(c).With(overrides))
}

func (c cluster) client(t *testing.T) *kafka.Client {
	t.Helper()
	client := kafka.NewClient(c.consumerConfig(t).Config)
	t.Cleanup(client.Close)
	return client
}

func (c cluster) consumerConfig(t *testing.T) *kafka.ConsumerConfig {
	t.Helper()
	config := new(kafka.ConsumerConfig)
	check(t, connect.Parse(config, connect.Props(c)))
	return config
}

func (c cluster) producerConfig(t *testing.T) *kafka.ProducerConfig {
	t.Helper()
	config := new(kafka.ProducerConfig)
	check(t, connect.Parse(config, connect.Props(c)))
	return config
}

func (c cluster) producer(t *testing.T) *kafka.Producer {
	t.Helper()
	return c.transactional(t, "")
}

func (c cluster) transactional(t *testing.T, id string) *kafka.Producer {
	t.Helper()
	config := c.producerConfig(t)
	config.TransactionalID = id
	producer, err := kafka.NewProducer(config, nil)
	check(t, err)
	t.Cleanup(producer.Close)
	return producer
}

// topic creates a topic that is named after the test.
func (c cluster) topic(t *testing.T, partitions int, settings connect.Props) []connect.TopicPartition {
	t.Helper()
	created, err := c.client(t).EnsureTopic(testCtx(t), kafka.TopicSpec{Name: nameOf(t), Partitions: partitions, Replication: 1, Settings: settings})
	check(t, err)
	return created
}

var errReadEnough = errors.New("read enough")

// read streams a partition from an offset until the position reaches its present end.
func (c cluster) read(t *testing.T, tp connect.TopicPartition, from int64) []*kafka.Record {
	t.Helper()
	ends, err := c.client(t).EndOffsets(testCtx(t), []connect.TopicPartition{tp})
	check(t, err)
	return c.readUntil(t, kafka.Offsets{tp: from}, ends)[tp]
}

func (c cluster) readUntil(t *testing.T, from, until kafka.Offsets) map[connect.TopicPartition][]*kafka.Record {
	t.Helper()
	var mu sync.Mutex
	records, done := map[connect.TopicPartition][]*kafka.Record{}, map[connect.TopicPartition]bool{}
	fetcher := kafka.Fetcher{Config: c.consumerConfig(t), Logger: discardLogs}
	err := fetcher.Stream(testCtx(t), at(from), func(_ context.Context, all []kafka.Fetched) error {
		mu.Lock()
		defer mu.Unlock()
		for _, fetched := range all {
			records[fetched.TopicPartition] = append(records[fetched.TopicPartition], fetched.Records...)
			if fetched.Next >= until[fetched.TopicPartition] {
				done[fetched.TopicPartition] = true
			}
		}
		if len(done) == len(until) {
			return errReadEnough
		}
		return nil
	})
	if !errors.Is(err, errReadEnough) {
		t.Fatalf("reading from %v until %v: %v", from, until, err)
	}
	return records
}

// at returns positions with no epoch or topic id.
func at(offsets kafka.Offsets) kafka.Positions {
	positions := kafka.Positions{}
	for tp, offset := range offsets {
		positions[tp] = kafka.Position{Offset: offset, Epoch: kafka.NoEpoch}
	}
	return positions
}

func messageTo(tp connect.TopicPartition, value string) *kafka.Message {
	return &kafka.Message{Topic: tp.Topic, Partition: tp.Partition, Key: []byte(value), Value: []byte(value)}
}

func valuesOf(records []*kafka.Record) string {
	values := make([]string, len(records))
	for i, r := range records {
		values[i] = string(r.Value)
	}
	return strings.Join(values, " ")
}

func nameOf(t *testing.T) string { return strings.ReplaceAll(t.Name(), "/", ".") }

func testCtx(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
	t.Cleanup(cancel)
	return ctx
}

func await[T any](t *testing.T, what string, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(waitLimit):
		t.Fatalf("still waiting for %s", what)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect compares printed forms, in which maps are sorted.
func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func expectPermanent(t *testing.T, err error, mentions ...string) {
	t.Helper()
	if err == nil || kafka.IsTransient(err) {
		t.Fatalf("want an error that is not transient, got %v", err)
	}
	for _, mention := range mentions {
		if !strings.Contains(err.Error(), mention) {
			t.Errorf("the error does not mention %q: %v", mention, err)
		}
	}
}

func expectIs(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

// leaveAtEnd stops a member's heartbeats when the test ends.
func leaveAtEnd(t *testing.T, member *group.Member) {
	t.Cleanup(func() { _ = member.Leave(t.Context()) }) // the context has ended, so this sends nothing
}
