package kafka_test

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/kafka/group"
)

// reportTopicsUnknown answers "unknown topic" for as many requests by name as the counter holds.
func reportTopicsUnknown(fake *kfake.Cluster) *atomic.Int32 {
	left := new(atomic.Int32)
	host, port := splitAddress(fake.ListenAddrs()[0])
	fake.ControlKey(int16(kmsg.Metadata), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		topics := request.(*kmsg.MetadataRequest).Topics
		if len(topics) == 0 || left.Load() == 0 {
			return nil, nil, false
		}
		left.Add(-1)
		reply := request.ResponseKind().(*kmsg.MetadataResponse)
		reply.Brokers = []kmsg.MetadataResponseBroker{{Host: host, Port: port}}
		for _, topic := range topics {
			reply.Topics = append(reply.Topics, kmsg.MetadataResponseTopic{Topic: topic.Topic, ErrorCode: kerr.UnknownTopicOrPartition.Code})
		}
		return reply, nil, true
	})
	return left
}

func splitAddress(address string) (string, int32) {
	colon := slices.Index([]byte(address), ':')
	port, _ := strconv.Atoi(address[colon+1:])
	return address[:colon], int32(port)
}

func TestAWrongUnknownTopicDoesNotLeaveAGroupWithoutPartitions(t *testing.T) {
	fake, c := startFake(t, kfake.NumBrokers(1), kfake.SeedTopics(2, "t"))
	consumer, denials := group.NewConsumer(c.client(t), c.with("group.id", "g").consumerConfig(t)), reportTopicsUnknown(fake)
	leaveAtEnd(t, consumer.Member)
	for _, step := range []struct{ denials, assigned int32 }{{1, 2}, {100, 0}} {
		denials.Store(step.denials)
		_, assigned, err := consumer.Subscribe(testCtx(t), []string{"t"}, nil)
		check(t, err)
		expect(t, "partitions", int32(len(assigned)), step.assigned)
		expect(t, "another rebalance is due", consumer.AssignedTooFew("t", 2), step.assigned == 0)
	}
}

func TestAWrongUnknownTopicDoesNotEmptyALog(t *testing.T) {
	fake, c := startFake(t, kfake.NumBrokers(1))
	log, err := kafka.LogOpener{Logger: discardLogs, ClientID: "test"}.OpenLog(testCtx(t),
		connect.LogConfig{Topic: "history", Producer: connect.Props(c), Consumer: connect.Props(c), Create: connect.Props{}})
	check(t, err)
	defer log.Close()
	check(t, log.Append(testCtx(t), connect.LogRecord{Value: []byte("a")}))
	denials := reportTopicsUnknown(fake)
	denials.Store(1)
	next, err := log.Read(testCtx(t), 0, func(connect.LogRecord) error { return nil })
	expect(t, "after one denial", []any{next, err}, []any{1, nil})
	denials.Store(100)
	_, err = log.Read(testCtx(t), 0, func(connect.LogRecord) error { return nil })
	expect(t, "many are retriable", connect.IsRetriable(err), true)
}

func TestALogThatIsCreatedAgainIsReadFromItsStart(t *testing.T) {
	fake, c := startFake(t, kfake.NumBrokers(1), kfake.SeedTopics(1, "signals"))
	log, err := kafka.LogOpener{Logger: discardLogs, ClientID: "test"}.OpenLog(testCtx(t), connect.LogConfig{Topic: "signals", Producer: connect.Props(c), Consumer: connect.Props(c)})
	check(t, err)
	defer log.Close()
	var (
		next int64
		read []string
	)
	for _, value := range []string{"old", "new"} {
		check(t, c.producer(t).Write(testCtx(t), messageTo(connect.TopicPartition{Topic: "signals"}, value)))
		next, err = log.Read(testCtx(t), next, func(r connect.LogRecord) error { read = append(read, string(r.Value)); return nil })
		check(t, errors.Join(err, fake.DeleteTopic("signals"), fake.CreateTopic("signals", 1, nil)))
	}
	expect(t, "records", read, []string{"old", "new"})
}

func TestAProducerWaitsForABusyBrokerToCreateATopic(t *testing.T) {
	t.Parallel()
	fake, c := startFake(t, kfake.NumBrokers(1), kfake.AllowAutoTopicCreation())
	denials := reportTopicsUnknown(fake)
	denials.Store(30)
	check(t, c.producer(t).Write(testCtx(t), &kafka.Message{Topic: "t"}))
	expect(t, "denials left", denials.Load(), 0)
}

func TestTopicsThatCannotBeCreatedAreNamed(t *testing.T) {
	_, c := startFake(t, kfake.NumBrokers(1), kfake.SeedTopics(1, "p.d.order_item"))
	names := kafka.TopicNames{Client: c.client(t)}
	check(t, names.Check(testCtx(t), "p.d.order_item", false))
	expectPermanent(t, names.Check(testCtx(t), "p.d_order.item", false), "p.d_order.item", "p.d.order_item", "RegexRouter")
	check(t, names.Check(testCtx(t), "new.one", true))
	expectPermanent(t, names.Check(testCtx(t), "new_one", true), "new.one")
}

func TestDefaultCountsAreSpelledOutForKafka22(t *testing.T) {
	fake, c := startFake(t, kfake.NumBrokers(3), kfake.MaxVersions(kversion.V2_2_0()))
	fake.ControlKey(int16(kmsg.CreateTopics), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		topic, reply := request.(*kmsg.CreateTopicsRequest).Topics[0], request.ResponseKind().(*kmsg.CreateTopicsResponse)
		reply.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: topic.Topic, ErrorCode: kerr.InvalidReplicationFactor.Code}}
		return reply, nil, topic.ReplicationFactor < 1 || topic.NumPartitions < 1
	})
	_, err := c.client(t).EnsureTopic(testCtx(t), kafka.TopicSpec{Name: "t", Partitions: kafka.BrokerDefault, Replication: kafka.BrokerDefault})
	check(t, err)
}

func TestSettingsThatJavaRunsAreTaken(t *testing.T) {
	_, c := startFake(t, kfake.NumBrokers(1))
	const maxInt, maxLong = "2147483647", "9223372036854775807"
	for _, settings := range []cluster{
		{"heartbeat.interval.ms": "10000"},
		{"interceptor.classes": "io.confluent.monitoring.clients.interceptor.MonitoringProducerInterceptor"},
		{"auto.offset.reset": "by_duration:P1DT0.5S"},
		{
			"max.request.size": maxInt, "request.timeout.ms": maxInt, "linger.ms": maxInt, "buffer.memory": maxLong, "fetch.max.bytes": maxInt,
			"max.partition.fetch.bytes": maxInt, "fetch.max.wait.ms": maxInt, "metadata.max.age.ms": maxLong, "max.poll.interval.ms": maxInt,
		},
		{
			"max.request.size": "200", "linger.ms": "0", "buffer.memory": "200", "transaction.timeout.ms": "500", "fetch.max.bytes": "0",
			"max.partition.fetch.bytes": "0", "fetch.max.wait.ms": "0", "fetch.min.bytes": "0", "metadata.max.age.ms": "0",
		},
	} {
		t.Run(slices.Min(slices.Collect(maps.Keys(settings)))+strconv.Itoa(len(settings["buffer.memory"])), func(t *testing.T) {
			c := cluster(connect.Props(c).With(connect.Props(settings)))
			tp := c.topic(t, 1, nil)[0]
			check(t, c.producer(t).Write(testCtx(t), messageTo(tp, "a")))
			expect(t, "records", valuesOf(c.read(t, tp, 0)), "a")
		})
	}
}
