package kafka

import (
	"bytes"
	"context"
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
)

func TestRepliesStayNearTheLimitOnceUnpacked(t *testing.T) {
	const goal, batches, perBatch = 1 << 20, 300, 20
	_, c := startFake(t, kfake.NumBrokers(1))
	c = c.with("compression.type", "lz4", "linger.ms", "1000", "fetch.max.bytes", "1048576")
	tp, producer := c.topic(t, 1, nil)[0], c.producer(t)
	value := bytes.Repeat([]byte("schema"), 700)
	for range batches {
		var messages []*Message
		for range perBatch {
			messages = append(messages, &Message{Topic: tp.Topic, Value: value})
		}
		check(t, producer.Write(bounded(t), messages...))
	}
	var sizes []int
	fetcher := Fetcher{Config: c.consumerConfig(t), Logger: quiet}
	err := fetcher.Stream(bounded(t), at(Offsets{tp: 0}), func(_ context.Context, all []Fetched) error {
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

func TestFetchSizeGrowsOnlyBehindABacklog(t *testing.T) {
	config := &ConsumerConfig{FetchMinBytes: 1, FetchMaxBytes: 1 << 20}
	size := newFetchSize(config)
	for _, step := range []struct {
		end  int64
		want int
	}{{1, config.FetchMaxBytes / 16}, {2, config.FetchMaxBytes}} {
		for range 10 {
			size.learn([]Fetched{{Records: []*Record{{}}, Next: 1, End: step.end}})
		}
		expect(t, "bytes", size.bytes, step.want)
	}
}
