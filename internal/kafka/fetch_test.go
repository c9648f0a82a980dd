package kafka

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

func TestAFetchOutlastsAnUnknownServerError(t *testing.T) {
	fake, c := startFake(t, kfake.NumBrokers(1))
	tp := c.topic(t, 1, nil)[0]
	check(t, c.producer(t).Write(bounded(t), messageTo(tp, "a")))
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
	expect(t, "records", len(c.readUntil(t, Offsets{tp: 0}, Offsets{tp: 6})[tp]), 0)
}

func TestZstdBatchesAreUnpackedAFewAtATime(t *testing.T) {
	const goal, batches, perBatch = 1 << 20, 120, 4
	_, c := startFake(t, kfake.NumBrokers(1))
	c = c.with("compression.type", "zstd", "linger.ms", "1000", "fetch.max.bytes", "1048576")
	partitions, producer, value := c.topic(t, 3, nil), c.producer(t), bytes.Repeat([]byte("row"), 33_000)
	from := Offsets{}
	for i := range batches {
		var messages []*Message
		tp := partitions[i%len(partitions)]
		for range perBatch {
			messages = append(messages, &Message{Topic: tp.Topic, Partition: tp.Partition, Value: value})
		}
		check(t, producer.Write(bounded(t), messages...))
		from[tp] = 0
	}
	read, most := 0, 0
	err := Fetcher{Config: c.consumerConfig(t), Logger: quiet}.Stream(bounded(t), at(from), func(_ context.Context, all []Fetched) error {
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
	check(t, c.producer(t).Write(bounded(t), &Message{Topic: tp.Topic, Value: make([]byte, 60_000)}))
	err := Fetcher{Config: c.consumerConfig(t), Logger: quiet}.Stream(bounded(t), at(Offsets{tp: 0}),
		func(context.Context, []Fetched) error { return errReadEnough })
	expectPermanent(t, err, "134217728 bytes", "max.partition.fetch.bytes")
}

func TestRecordsOfAnotherTopicOfTheNameAreRefused(t *testing.T) {
	fake, c := startFake(t, kfake.NumBrokers(1))
	tp := c.topic(t, 1, nil)[0]
	metadata, err := c.client(t).Metadata(bounded(t), nil)
	check(t, err)
	check(t, errors.Join(fake.DeleteTopic(tp.Topic), fake.CreateTopic(tp.Topic, 1, nil)))
	check(t, c.producer(t).Write(bounded(t), messageTo(tp, "new")))
	err = Fetcher{Config: c.consumerConfig(t), Logger: quiet}.Stream(bounded(t), Positions{tp: metadata.PositionAt(tp, 0)},
		func(context.Context, []Fetched) error { return errReadEnough })
	expectIs(t, "reading", err, ErrTopicGone)
}

func TestReadingWhereOnlyBrokersMayAskAboutEpochs(t *testing.T) {
	fake, c := startFake(t, kfake.NumBrokers(1))
	tp := c.topic(t, 1, nil)[0]
	check(t, c.producer(t).Write(bounded(t), messageTo(tp, "a")))
	refuse(fake, &kmsg.OffsetForLeaderEpochResponse{Topics: []kmsg.OffsetForLeaderEpochResponseTopic{{
		Topic: tp.Topic, Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{ErrorCode: kerr.ClusterAuthorizationFailed.Code}},
	}}})
	err := Fetcher{Config: c.consumerConfig(t), Logger: quiet}.Stream(bounded(t), Positions{tp: {Epoch: 0}},
		func(context.Context, []Fetched) error { return errReadEnough })
	expectIs(t, "reading", err, errReadEnough)
}
