package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/kafka/group"
)

// refuse gives the same reply to every request of its kind.
func refuse(fake *kfake.Cluster, reply kmsg.Response) {
	fake.ControlKey(reply.Key(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		if reply.GetVersion() != request.GetVersion() {
			reply.SetVersion(request.GetVersion())
		}
		return reply, nil, true
	})
}

// hangUp drops the connections of the next n requests of a kind.
func hangUp(t *testing.T, fake *kfake.Cluster, key kmsg.Key, n int32) {
	var dropped atomic.Int32
	fake.ControlKey(int16(key), func(kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		return nil, errors.New("hang up"), dropped.Add(1) <= n
	})
	t.Cleanup(func() {
		if dropped.Load() == 0 {
			t.Errorf("no %s request came", key.Name())
		}
	})
}

func TestWhichErrorsAreTransient(t *testing.T) {
	for err, want := range map[error]bool{
		io.EOF:                                  true,
		context.DeadlineExceeded:                true,
		sarama.ErrNotLeaderForPartition:         true,
		sarama.ErrUnknown:                       true,
		kerr.UnknownServerError:                 true,
		kerr.OutOfOrderSequenceNumber:           true,
		kerr.NotEnoughReplicas:                  true,
		sarama.ErrTopicAuthorizationFailed:      false,
		kerr.ProducerFenced:                     false,
		sarama.ConfigurationError("bad"):        false,
		kafka.Permanent(kerr.NotEnoughReplicas): false,
	} {
		wrapped := fmt.Errorf("wrapped: %w", err)
		expect(t, err.Error(), kafka.IsTransient(wrapped), want)
		expect(t, err.Error()+" for a task", connect.IsRetriable(kafka.ForTask(wrapped)), want)
	}
	check(t, kafka.ForTask(nil))
}

func TestClientPassesOverDeadBrokers(t *testing.T) {
	gone, dead := startFake(t, kfake.NumBrokers(1))
	_, c := startFake(t, kfake.NumBrokers(1), kfake.ClusterID("ours"), kfake.SeedTopics(3, "t"))
	gone.Close()
	metadata, err := c.with("bootstrap.servers", dead["bootstrap.servers"]+","+c["bootstrap.servers"]).client(t).Metadata(testCtx(t), []string{"t", "missing"})
	check(t, err)
	expect(t, "cluster", metadata.ClusterID, "ours")
	expect(t, "topics", metadata.Partitions, map[string]int32{"t": 3})

	_, err = dead.with("request.timeout.ms", "100").client(t).Metadata(testCtx(t), nil)
	if !kafka.IsTransient(err) || !strings.Contains(err.Error(), "bootstrap.servers") {
		t.Errorf("with no broker: %v", err)
	}
}

func TestDroppedConnectionsAreNotTakenForWrongSettings(t *testing.T) {
	for _, key := range []kmsg.Key{kmsg.ApiVersions, kmsg.Metadata} {
		fake, c := startFake(t, kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))
		// This is a real open listener's answer.
		refuse(fake, &kmsg.SASLHandshakeResponse{ErrorCode: kerr.IllegalSaslState.Code})
		hangUp(t, fake, key, 2)
		_, err := c.client(t).Metadata(testCtx(t), nil)
		check(t, err)
		hangUp(t, fake, key, 1)
		check(t, c.producer(t).Write(testCtx(t), &kafka.Message{Topic: "t"}))
	}
}

func TestStreamFollowsLeadersThroughFaults(t *testing.T) {
	const rounds = 6
	fake, c := startFake(t, kfake.NumBrokers(3))
	c = c.with("fetch.max.wait.ms", "20", "max.partition.fetch.bytes", "100")
	partitions, producer := c.topic(t, 4, nil), c.producer(t)
	from, until := kafka.Offsets{}, kafka.Offsets{}
	for _, tp := range partitions {
		from[tp], until[tp] = 0, rounds
		for round := range rounds {
			check(t, producer.Write(testCtx(t), messageTo(tp, fmt.Sprint(round))))
		}
	}
	var fetches atomic.Int32
	fake.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		switch fetches.Add(1) {
		case 3:
			return nil, errors.New("hang up"), true
		case 5:
			fake.SleepControl(func() {
				for _, tp := range partitions {
					_ = fake.MoveTopicPartition(tp.Topic, tp.Partition, (fake.LeaderFor(tp.Topic, tp.Partition)+1)%3)
				}
			})
		}
		return nil, nil, false
	})
	records := c.readUntil(t, from, until)
	for _, tp := range partitions {
		expect(t, tp.String(), valuesOf(records[tp]), "0 1 2 3 4 5")
	}
	expect(t, "met both faults", fetches.Load() > 5, true)
}

func TestRecordsSurviveEveryCodec(t *testing.T) {
	_, c := startFake(t, kfake.NumBrokers(1))
	for _, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		t.Run(codec, func(t *testing.T) {
			tp, long := c.topic(t, 1, nil)[0], strings.Repeat("compressible", 100)
			check(t, c.with("compression.type", codec).producer(t).Write(testCtx(t), messageTo(tp, "skipped"),
				&kafka.Message{Topic: tp.Topic, Key: []byte{}, Headers: []kafka.Header{{Key: "h", Value: []byte(long)}, {Key: "null"}}},
				&kafka.Message{Topic: tp.Topic, Value: []byte{}}))
			records := c.read(t, tp, 1) // from inside a batch
			if len(records) != 2 {
				t.Fatalf("got %v", records)
			}
			tombstone, empty := records[0], records[1]
			expect(t, "nulls", []bool{tombstone.Key == nil, tombstone.Value == nil, empty.Key == nil, empty.Value == nil, tombstone.Headers[1].Value == nil},
				[]bool{false, true, true, false, true})
			expect(t, "header", string(tombstone.Headers[0].Value), long)

			err := kafka.Fetcher{Config: c.consumerConfig(t), Logger: discardLogs, NoHeaders: true}.Stream(testCtx(t), at(kafka.Offsets{tp: 0}), func(_ context.Context, all []kafka.Fetched) error {
				expect(t, "values without headers", valuesOf(all[0].Records), "skipped  ")
				expect(t, "headers are left", len(all[0].Records[1].Headers) > 0, codec == "none")
				return errReadEnough
			})
			expectIs(t, "reading without headers", err, errReadEnough)
		})
	}
}

func TestProducerErrors(t *testing.T) {
	fake, c := startFake(t, kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))
	producer := c.with("max.request.size", "1000").producer(t)
	err := producer.Write(testCtx(t), &kafka.Message{Topic: "t", Value: make([]byte, 2000)})
	expectPermanent(t, err, "2000 bytes", "topic t", "producer.override.max.request.size")
	expectPermanent(t, producer.Write(testCtx(t), &kafka.Message{Topic: "t", Partition: 1}), "topic t")

	fake.Close()
	for _, linger := range []string{"0", "5"} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		err := c.with("linger.ms", linger).producer(t).Write(ctx, &kafka.Message{Topic: "t"})
		cancel()
		expect(t, fmt.Sprintf("%v is transient", err), kafka.IsTransient(err), true)
	}
}

func TestRefusedLoginFailsEveryQueuedRecordOnce(t *testing.T) {
	const records = 1000
	fake, c := startFake(t, kfake.NumBrokers(1), kfake.SeedTopics(1, "t"), kfake.EnableSASL(), kfake.Superuser("PLAIN", "u", "p"))
	refuse(fake, &kmsg.SASLAuthenticateResponse{ErrorCode: kerr.SaslAuthenticationFailed.Code})
	producer := c.with("security.protocol", "SASL_PLAINTEXT", "sasl.mechanism", "PLAIN", "sasl.jaas.config", "PlainLoginModule required username=u password=q;").producer(t)
	failed, results := 0, make(chan error, 2*records)
	for range records {
		producer.Send(&kafka.Message{Topic: "t"}, func(m *kafka.Message, err error) {
			failed++ // callbacks that overlap are a data race
			results <- producer.Explain(m, err)
		})
	}
	for range records {
		expectPermanent(t, await(t, "a record to fail", results), "sasl.jaas.config")
	}
	check(t, producer.Flush(testCtx(t)))
	expect(t, "callbacks", failed, records)
}

func TestSilentCoordinatorLosesTheMembership(t *testing.T) {
	fake, c := startFake(t, kfake.NumBrokers(1), kfake.SeedTopics(1, "t"), kfake.GroupMinSessionTimeout(time.Millisecond))
	consumer := group.NewConsumer(c.client(t), c.with("group.id", "g", "session.timeout.ms", "500", "heartbeat.interval.ms", "20").consumerConfig(t))
	generation, partitions, err := consumer.Subscribe(testCtx(t), []string{"t"}, nil)
	check(t, err)

	hangUp(t, fake, kmsg.OffsetCommit, 1)
	if err := generation.Commit(testCtx(t), kafka.Commits{partitions[0]: {Offset: 1}}, nil); !errors.Is(err, connect.ErrPartitionsLost) {
		t.Errorf("a commit with an unknown outcome gave %v", err)
	}
	fake.Close()
	await(t, "the loss", generation.Lost())
}

func TestLog(t *testing.T) {
	_, c := startFake(t, kfake.NumBrokers(1))
	open := func(create connect.Props) connect.Log {
		log, err := kafka.LogOpener{Logger: discardLogs, ClientID: "test"}.OpenLog(testCtx(t),
			connect.LogConfig{Topic: "history", Producer: connect.Props(c), Consumer: connect.Props(c), Create: create})
		check(t, err)
		t.Cleanup(func() { check(t, log.Close()) })
		return log
	}
	read := func(log connect.Log, from int64) string {
		var text string
		next, err := log.Read(testCtx(t), from, func(r connect.LogRecord) error {
			text += fmt.Sprintf("%d:%s ", r.Offset, r.Value)
			return nil
		})
		check(t, err)
		return fmt.Sprint(text, "next ", next)
	}
	expect(t, "a missing topic", read(open(nil), 0), "next 0")

	log := open(connect.Props{"retention.ms": "-1"})
	retention, err := c.client(t).TopicSetting(testCtx(t), "history", "retention.ms")
	check(t, err)
	expect(t, "retention", retention, "-1")
	check(t, log.Append(testCtx(t), connect.LogRecord{Value: []byte("a")}, connect.LogRecord{Value: []byte("b")}))
	expect(t, "from the start", read(log, 0), "0:a 1:b next 2")
	expect(t, "from the middle", read(log, 1), "1:b next 2")
	expect(t, "from the end", read(log, 2), "next 2")
	if _, err := log.Read(testCtx(t), 0, func(connect.LogRecord) error { return io.ErrShortWrite }); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("a visitor's error came back as %v", err)
	}
}

func TestKeysLandWhereAJavaWorkerPutThem(t *testing.T) {
	expect(t, "partition", kafka.PartitionFor([]byte(`["inv",{"server":"db1"}]`), 25), 14)
}
