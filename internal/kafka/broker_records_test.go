//go:build servers

package kafka_test

import (
	"context"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func begin(t *testing.T, p *kafka.Producer, tp connect.TopicPartition, values ...string) {
	t.Helper()
	check(t, p.Begin())
	for _, value := range values {
		check(t, p.Write(testCtx(t), messageTo(tp, value)))
	}
}

func testTransactions(t *testing.T, c cluster) {
	ctx, tp := testCtx(t), c.topic(t, 1, nil)[0]
	a, b, loose := c.transactional(t, nameOf(t)+"-a"), c.transactional(t, nameOf(t)+"-b"), c.producer(t)
	begin(t, a, tp, "aborted1")
	begin(t, b, tp, "kept1")
	check(t, a.Write(ctx, messageTo(tp, "aborted2")))
	check(t, loose.Write(ctx, messageTo(tp, "loose")))
	check(t, a.Abort(ctx))
	begin(t, a, tp, "kept2")
	check(t, b.Commit(ctx))
	begin(t, b, tp, "aborted3")
	check(t, a.Commit(ctx))
	check(t, b.Abort(ctx))
	// A producer can begin again only when its last marker is written.
	begin(t, a, tp, "kept3")
	begin(t, b, tp, "open")
	check(t, a.Commit(ctx))

	everything := c.with("isolation.level", "read_uncommitted").read(t, tp, 0)
	expect(t, "read_uncommitted", valuesOf(everything), "aborted1 kept1 aborted2 loose kept2 aborted3 kept3 open")
	stable := kafka.Offsets{tp: everything[len(everything)-1].Offset}
	// One batch per reply splits each transaction over several.
	for _, maxBytes := range []string{"1", "200", "1000000"} {
		committed := c.with("isolation.level", "read_committed", "max.partition.fetch.bytes", maxBytes)
		expect(t, "from the start", valuesOf(committed.readUntil(t, kafka.Offsets{tp: 0}, stable)[tp]), "kept1 loose kept2 kept3")
		expect(t, "from inside an aborted one", valuesOf(committed.readUntil(t, kafka.Offsets{tp: 2}, stable)[tp]), "loose kept2 kept3")
	}
	check(t, b.Abort(ctx))
	expect(t, "up to a last marker", valuesOf(c.with("isolation.level", "read_committed").read(t, tp, stable[tp])), "")
}

// The cleaner keeps an idempotent producer's last batch as a header without records.
func testEmptiedBatches(t *testing.T, c cluster) {
	tp := c.topic(t, 1, connect.Props{"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"})[0]
	at := time.Now().Add(-time.Minute)
	for i, key := range []string{"same", "same", "same", "last"} {
		// Each comes from another producer, and is late enough to start a segment.
		m := &kafka.Message{Topic: tp.Topic, Key: []byte(key), Value: fmt.Append(nil, i), Timestamp: at.Add(time.Duration(i) * time.Second)}
		check(t, c.producer(t).Write(testCtx(t), m))
	}
	testenv.Eventually(t, func() error {
		if values := valuesOf(c.read(t, tp, 0)); values != "2 3" {
			return fmt.Errorf("%s is not compacted yet: %s", tp, values)
		}
		return nil
	})
	// Replies that end within the header, and within the records, of a batch after the emptied ones.
	for _, maxBytes := range []string{"1", "70", "125", "150", "190", "1000000"} {
		expect(t, "records", valuesOf(c.with("max.partition.fetch.bytes", maxBytes).read(t, tp, 0)), "2 3")
	}
}

// The broker unpacks each batch with Java's library to check it, and kcat with the C library.
func testLZ4(t *testing.T, c cluster) {
	tp, producer := c.topic(t, 1, nil)[0], c.with("compression.type", "lz4").producer(t)
	random, want := rand.New(rand.NewPCG(7, 8)), []byte(nil)
	for i := range 60 {
		var value []byte
		for size := 1 + random.IntN(16<<(i%16)); len(value) < size; {
			value = fmt.Appendf(value, `{"id":%d}`, random.IntN(1000))
		}
		check(t, producer.Write(testCtx(t), &kafka.Message{Topic: tp.Topic, Value: value}))
		want = append(want, value...)
	}
	got, err := exec.CommandContext(testCtx(t), "kcat", "-b", c["bootstrap.servers"], "-t", tp.Topic, "-C", "-e", "-q", "-f", "%s").Output()
	check(t, err)
	expect(t, "kcat reads the same bytes", string(got) == string(want), true)
}

func testFencing(t *testing.T, c cluster) {
	ctx, tp := testCtx(t), c.topic(t, 1, nil)[0]
	for step, goOn := range map[string]func(*kafka.Producer) error{
		"write":  func(p *kafka.Producer) error { return p.Write(ctx, messageTo(tp, "zombie")) },
		"commit": func(p *kafka.Producer) error { return p.Commit(ctx) },
	} {
		id := nameOf(t) + step
		zombie := c.transactional(t, id)
		begin(t, zombie, tp, "unsettled")
		check(t, kafka.Fence(ctx, *c.producerConfig(t), id))
		if err := goOn(zombie); !kafka.IsFenced(err) || kafka.IsTransient(err) {
			t.Errorf("a fenced producer's %s gave %v", step, err)
		}
		successor := c.transactional(t, id)
		begin(t, successor, tp, "successor")
		check(t, successor.Commit(ctx))
	}
	expect(t, "records", valuesOf(c.with("isolation.level", "read_committed").read(t, tp, 0)), "successor successor")
}

func testTimestamps(t *testing.T, c cluster) {
	for _, kind := range []string{"CreateTime", "LogAppendTime"} {
		t.Run(kind, func(t *testing.T) {
			tp, start := c.topic(t, 1, connect.Props{"message.timestamp.type": kind})[0], time.Now().UnixMilli()
			given := []int64{5000, 0, 9000}
			var messages []*kafka.Message
			for _, ms := range given {
				messages = append(messages, &kafka.Message{Topic: tp.Topic, Timestamp: time.UnixMilli(ms)})
			}
			check(t, c.producer(t).Write(testCtx(t), messages...))
			records := c.read(t, tp, 0)
			expect(t, "records", len(records), len(given))
			for i, r := range records {
				if kind == "CreateTime" && kafka.TimestampOf(r) != given[i] || kind == "LogAppendTime" && kafka.TimestampOf(r) < start {
					t.Errorf("a record given the time %d has %d", given[i], kafka.TimestampOf(r))
				}
			}
		})
	}
}

func testTopicLimits(t *testing.T, c cluster) {
	ctx, client := testCtx(t), c.client(t)
	tp := c.topic(t, 1, connect.Props{"max.message.bytes": " 2000 "})[0]
	limit, err := client.TopicSetting(ctx, tp.Topic, "max.message.bytes")
	check(t, err)
	expect(t, "the setting", limit, "2000")

	producer := c.producer(t)
	err = producer.Write(ctx, messageTo(tp, strings.Repeat("x", 1500)))
	expectPermanent(t, err, "3000 bytes", tp.Topic, "max.message.bytes")
	check(t, producer.Write(ctx, messageTo(tp, "small")))

	// Records that fit one by one must not be refused for sharing a batch.
	aware, err := kafka.NewProducer(c.producerConfig(t), func(string) int { return 2000 })
	check(t, err)
	defer aware.Close()
	medium := func() *kafka.Message { return messageTo(tp, strings.Repeat("x", 600)) }
	check(t, aware.Write(ctx, medium(), medium(), medium()))
	expect(t, "records", len(c.read(t, tp, 0)), 4)

	_, err = client.EnsureTopic(ctx, kafka.TopicSpec{Name: tp.Topic + "-3", Partitions: 1, Replication: 3, Origin: "some.replication.factor"})
	expectPermanent(t, err, tp.Topic+"-3", "some.replication.factor")
}

func testJavaPlacement(t *testing.T, c cluster) {
	const count = 25
	partitions := c.topic(t, count, nil)
	topic, random := partitions[0].Topic, rand.NewChaCha8([32]byte{1})
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Timeout)
	defer cancel()
	args := []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", testenv.JavaClasspath(t), "testdata/Produce.java", c["bootstrap.servers"], topic}
	var ours []*kafka.Message
	for size := range 200 {
		key := make([]byte, size)
		_, _ = random.Read(key)
		args = append(args, hex.EncodeToString(key))
		ours = append(ours, &kafka.Message{Topic: topic, Partition: connect.NoPartition, Key: key})
	}
	if out, err := exec.CommandContext(ctx, "java", args...).CombinedOutput(); err != nil {
		t.Fatalf("Java's producer: %v\n%s", err, out)
	}
	check(t, c.producer(t).Write(ctx, ours...))

	from, err := c.client(t).OldestOffsets(ctx, partitions)
	check(t, err)
	until, err := c.client(t).EndOffsets(ctx, partitions)
	check(t, err)
	total := 0
	for tp, records := range c.readUntil(t, from, until) {
		total += len(records)
		for _, r := range records {
			expect(t, fmt.Sprintf("the partition of key %x with value %q", r.Key, r.Value), kafka.PartitionFor(r.Key, count), tp.Partition)
		}
	}
	expect(t, "records", total, 2*len(ours))
}
