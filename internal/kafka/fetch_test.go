package kafka_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"net"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-cdc/millrace/internal/kafka"
)

// answerFetches has edit fill in the reply for the first partition of each fetch, unless it returns false.
func answerFetches(fake *kfake.Cluster, edit func(offset int64, p *kmsg.FetchResponseTopicPartition) bool) {
	fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		topics, p := request.(*kmsg.FetchRequest).Topics, kmsg.NewFetchResponseTopicPartition()
		if len(topics) == 0 || !edit(topics[0].Partitions[0].FetchOffset, &p) {
			return nil, nil, false
		}
		reply := request.ResponseKind().(*kmsg.FetchResponse)
		reply.Topics = []kmsg.FetchResponseTopic{{Topic: topics[0].Topic, TopicID: topics[0].TopicID, Partitions: []kmsg.FetchResponseTopicPartition{p}}}
		return reply, nil, true
	})
}

func TestAFetchSurvivesAnUnknownServerError(t *testing.T) {
	fake, c := startFake(t, kfake.NumBrokers(1))
	tp := c.topic(t, 1, nil)[0]
	check(t, c.producer(t).Write(testCtx(t), messageTo(tp, "a")))
	var fetches atomic.Int32
	answerFetches(fake, func(_ int64, p *kmsg.FetchResponseTopicPartition) bool {
		p.ErrorCode = kerr.UnknownServerError.Code
		return fetches.Add(1) == 1
	})
	expect(t, "records", valuesOf(c.read(t, tp, 0)), "a")
	expect(t, "met the fault", fetches.Load() > 1, true)
}

func TestReadingReachesAnEndThatCompactionHasEmptied(t *testing.T) {
	fake, c := startFake(t, kfake.NumBrokers(1))
	tp := c.topic(t, 1, nil)[0]
	answerFetches(fake, func(offset int64, p *kmsg.FetchResponseTopicPartition) bool {
		batch := kmsg.RecordBatch{FirstOffset: offset, Magic: 2, LastOffsetDelta: 2}
		batch.Length = int32(len(batch.AppendTo(nil)) - 12)
		batch.CRC = int32(crc32.Checksum(batch.AppendTo(nil)[21:], crc32.MakeTable(crc32.Castagnoli)))
		p.HighWatermark = 6
		if offset < p.HighWatermark {
			p.RecordBatches = batch.AppendTo(nil)
		}
		return true
	})
	expect(t, "records", len(c.readUntil(t, kafka.Offsets{tp: 0}, kafka.Offsets{tp: 6})[tp]), 0)
}

func TestZstdBatchesAreUnpackedAFewAtATime(t *testing.T) {
	const goal, batches, perBatch = 1 << 20, 120, 4
	_, c := startFake(t, kfake.NumBrokers(1))
	c = c.with("compression.type", "zstd", "linger.ms", "1000", "fetch.max.bytes", "1048576")
	partitions, producer, value := c.topic(t, 3, nil), c.producer(t), bytes.Repeat([]byte("row"), 33_000)
	from := kafka.Offsets{}
	for i := range batches {
		var messages []*kafka.Message
		tp := partitions[i%len(partitions)]
		for range perBatch {
			messages = append(messages, &kafka.Message{Topic: tp.Topic, Partition: tp.Partition, Value: value})
		}
		check(t, producer.Write(testCtx(t), messages...))
		from[tp] = 0
	}
	read, most := 0, 0
	err := kafka.Fetcher{Config: c.consumerConfig(t), Logger: discardLogs}.Stream(testCtx(t), at(from), func(_ context.Context, all []kafka.Fetched) error {
		count := 0
		for _, fetched := range all {
			expect(t, "the first offset", fetched.Records[0].Offset, from[fetched.TopicPartition])
			from[fetched.TopicPartition], count = fetched.Next, count+len(fetched.Records)
		}
		read, most = read+count, max(most, count*len(value))
		if read == batches*perBatch {
			return errReadEnough
		}
		return nil
	})
	if !errors.Is(err, errReadEnough) || most > 5*goal {
		t.Errorf("%d bytes came at once, and then %v", most, err)
	}
}

// oversized makes every large reply declare 2 GiB.
type oversized struct{ net.Listener }

type oversizedConn struct{ net.Conn }

func (l oversized) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return oversizedConn{conn}, err
}

func (c oversizedConn) Write(reply []byte) (int, error) {
	if len(reply) > 50_000 {
		binary.BigEndian.PutUint32(reply, 1<<31-1)
	}
	return c.Conn.Write(reply)
}

func TestAReplyPastTheLimitIsRefused(t *testing.T) {
	_, c := startFake(t, kfake.NumBrokers(1), kfake.ListenFn(func(network, address string) (net.Listener, error) {
		listener, err := new(net.ListenConfig).Listen(t.Context(), network, address)
		return oversized{listener}, err
	}))
	tp := c.topic(t, 1, nil)[0]
	check(t, c.producer(t).Write(testCtx(t), &kafka.Message{Topic: tp.Topic, Value: make([]byte, 60_000)}))
	err := kafka.Fetcher{Config: c.consumerConfig(t), Logger: discardLogs}.Stream(testCtx(t), at(kafka.Offsets{tp: 0}),
		func(context.Context, []kafka.Fetched) error { return errReadEnough })
	expectPermanent(t, err, "134217728 bytes", "max.partition.fetch.bytes")
}

func TestRecordsOfAnotherTopicOfTheNameAreRefused(t *testing.T) {
	fake, c := startFake(t, kfake.NumBrokers(1))
	tp := c.topic(t, 1, nil)[0]
	metadata, err := c.client(t).Metadata(testCtx(t), nil)
	check(t, err)
	check(t, errors.Join(fake.DeleteTopic(tp.Topic), fake.CreateTopic(tp.Topic, 1, nil)))
	check(t, c.producer(t).Write(testCtx(t), messageTo(tp, "new")))
	err = kafka.Fetcher{Config: c.consumerConfig(t), Logger: discardLogs}.Stream(testCtx(t), kafka.Positions{tp: metadata.PositionAt(tp, 0)},
		func(context.Context, []kafka.Fetched) error { return errReadEnough })
	expectIs(t, "reading", err, kafka.ErrTopicGone)
}

func TestReadingWhereOnlyBrokersMayAskAboutEpochs(t *testing.T) {
	fake, c := startFake(t, kfake.NumBrokers(1))
	tp := c.topic(t, 1, nil)[0]
	check(t, c.producer(t).Write(testCtx(t), messageTo(tp, "a")))
	refuse(fake, &kmsg.OffsetForLeaderEpochResponse{Topics: []kmsg.OffsetForLeaderEpochResponseTopic{{
		Topic: tp.Topic, Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{ErrorCode: kerr.ClusterAuthorizationFailed.Code}},
	}}})
	err := kafka.Fetcher{Config: c.consumerConfig(t), Logger: discardLogs}.Stream(testCtx(t), kafka.Positions{tp: {Epoch: 0}},
		func(context.Context, []kafka.Fetched) error { return errReadEnough })
	expectIs(t, "reading", err, errReadEnough)
}

func TestRepliesStayNearTheLimitOnceUnpacked(t *testing.T) {
	const goal, batches, perBatch = 1 << 20, 300, 20
	_, c := startFake(t, kfake.NumBrokers(1))
	c = c.with("compression.type", "lz4", "linger.ms", "1000", "fetch.max.bytes", "1048576")
	tp, producer := c.topic(t, 1, nil)[0], c.producer(t)
	value := bytes.Repeat([]byte("schema"), 700)
	for range batches {
		var messages []*kafka.Message
		for range perBatch {
			messages = append(messages, &kafka.Message{Topic: tp.Topic, Value: value})
		}
		check(t, producer.Write(testCtx(t), messages...))
	}
	var sizes []int
	fetcher := kafka.Fetcher{Config: c.consumerConfig(t), Logger: discardLogs}
	err := fetcher.Stream(testCtx(t), at(kafka.Offsets{tp: 0}), func(_ context.Context, all []kafka.Fetched) error {
		if all[0].Next == batches*perBatch {
			return errReadEnough
		}
		sizes = append(sizes, len(all[0].Records)*len(value))
		return nil
	})
	if !errors.Is(err, errReadEnough) || len(sizes) < 10 {
		t.Fatalf("replies of %v bytes, then %v", sizes, err)
	}
	for _, size := range sizes[4:] { // The first show how well the records compress.
		if size < goal/4 || size > goal*5/4 {
			t.Fatalf("replies of %v bytes", sizes)
		}
	}
}
