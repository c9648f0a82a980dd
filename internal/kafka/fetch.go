package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/millrace-cdc/millrace/connect"
)

var (
	// ErrOffsetGone means that retention or an unclean election has removed the position that was being read.
	ErrOffsetGone = errors.New("the partition no longer holds the offset")
	// ErrTopicGone means that the topic which was being read has been deleted, though another may have its name.
	ErrTopicGone = errors.New("the topic has been deleted")
)

const (
	// unknownTopicTimeout is how long brokers may report a topic's id as unknown, as they do when it is new.
	unknownTopicTimeout = 10 * time.Second
	// idleInterval is how often a stream that gets no records looks for emptied batches.
	idleInterval = time.Second
)

// Fetcher reads partitions from their leaders, one reply ahead per broker.
type Fetcher struct {
	Config *ConsumerConfig
	Logger *slog.Logger
	// NoHeaders allows records to come without their headers.
	NoHeaders bool
	// OnTransientError, unless nil, is told of each error after which the stream retries. Any goroutine may call it.
	OnTransientError func(error)
}

// Stream passes records from the given positions to deliver, until ctx ends or an error comes that a retry cannot fix.
func (f Fetcher) Stream(ctx context.Context, from Positions, deliver func(context.Context, []Fetched) error) error {
	if len(from) == 0 {
		<-ctx.Done()
		return ctx.Err()
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	s := &stream{
		Fetcher: f, positions: maps.Clone(from), size: newFetchSize(f.Config), unknownSince: map[string]time.Time{},
		hooks: &fetchHooks{Fetcher: f, fail: fail},
	}
	if err := s.connect(); err != nil {
		return permanentError{fmt.Errorf("consumer settings: %w", err)}
	}
	defer func() { s.client.Close() }()
	for {
		all, err := s.poll(ctx)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		// Deliver even after an error, since the positions have moved past these records.
		if len(all) > 0 {
			if err := deliver(ctx, all); err != nil {
				return err
			}
		}
		if errors.Is(err, kerr.ClusterAuthorizationFailed) && !s.withoutEpochs {
			s.client.Close()
			s.withoutEpochs = true
			err = s.connect()
		}
		if err != nil {
			return err
		}
	}
}

// stream is one call of [Fetcher.Stream].
type stream struct {
	Fetcher
	client       *kgo.Client
	positions    Positions
	size         *fetchSize
	decompressor *decompressor
	hooks        *fetchHooks
	// unknownSince holds when brokers first reported a topic's id as unknown.
	unknownSince map[string]time.Time
	// withoutEpochs is for Kafka before 2.3, where only brokers may ask where an epoch ends.
	withoutEpochs bool
}

func (s *stream) connect() (err error) {
	offsets := map[string]map[int32]kgo.Offset{}
	for tp, position := range s.positions {
		if offsets[tp.Topic] == nil {
			offsets[tp.Topic] = map[int32]kgo.Offset{}
		}
		if s.withoutEpochs {
			position.Epoch = NoEpoch
		}
		offsets[tp.Topic][tp.Partition] = kgo.NoResetOffset().At(position.Offset).WithEpoch(position.Epoch)
	}
	s.decompressor, err = newDecompressor(s.Config, s.NoHeaders)
	if err != nil {
		return err
	}
	options := s.Config.franzOptions()
	if s.withoutEpochs {
		options = append(options, kgo.MaxVersions(kversion.V2_0_0()))
	}
	client, err := kgo.NewClient(append(options,
		kgo.ConsumePartitions(offsets),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(s.Config.isolationLevel()),
		// A transaction's marker may be the last record, and the position must move past it.
		kgo.KeepControlRecords(),
		kgo.KeepRetryableFetchErrors(),
		kgo.FetchMaxWait(min(max(s.Config.FetchMaxWait, 10*time.Millisecond), longestTimeout)),
		kgo.FetchMinBytes(int32(s.Config.FetchMinBytes)),
		kgo.FetchMaxBytes(int32(s.size.bytes)),
		kgo.FetchMaxPartitionBytes(int32(s.Config.PartitionMaxBytes)),
		kgo.BrokerMaxReadBytes(int32(s.Config.replyLimit())),
		kgo.RequestTimeoutOverhead(min(s.Config.RequestTimeout, longestTimeout)),
		kgo.RetryBackoffFn(func(failures int) time.Duration { return min(10*time.Millisecond<<min(failures, 7), time.Second) }),
		kgo.WithDecompressor(s.decompressor),
		kgo.WithHooks(s.hooks),
	)...)
	if err == nil {
		s.client = client
	}
	return err
}

func (s *stream) poll(ctx context.Context) (all []Fetched, _ error) {
	pollCtx, cancel := context.WithTimeout(ctx, idleInterval)
	defer cancel()
	fetches := s.client.PollFetches(pollCtx)
	s.decompressor.reset(len(fetches))
	for _, reply := range fetches {
		first := len(all)
		for _, topic := range reply.Topics {
			for i := range topic.Partitions {
				fetched, err := s.advance(topic.Topic, topicIDText(topic.TopicID), &topic.Partitions[i])
				if err != nil {
					return all, err
				}
				if fetched.Next > 0 {
					all = append(all, fetched)
				}
			}
		}
		s.size.adjust(all[first:])
	}
	s.client.UpdateFetchMaxBytes(int32(s.size.bytes), int32(s.Config.PartitionMaxBytes))
	return append(all, s.skipEmptiedBatches(ctx, all)...), nil
}

// advance moves a partition's position past its part of a reply. It returns the zero Fetched if the partition has not advanced.
func (s *stream) advance(topic, topicID string, p *kgo.FetchPartition) (Fetched, error) {
	tp := connect.TopicPartition{Topic: topic, Partition: p.Partition}
	position := s.positions[tp]
	err := s.filterError(tp, p.Err)
	if err != nil || len(p.Records) == 0 {
		return Fetched{}, err
	}
	switch {
	case topicID != "" && position.TopicID != "" && topicID != position.TopicID:
		return Fetched{}, fmt.Errorf("reading %s: %w", tp, ErrTopicGone)
	case p.Records[0].Offset < position.Offset:
		return Fetched{}, fmt.Errorf("reading %s at offset %d: %w", tp, position.Offset, ErrOffsetGone)
	}
	delete(s.unknownSince, topic)
	last := p.Records[len(p.Records)-1]
	fetched := Fetched{TopicPartition: tp, Next: last.Offset + 1, Epoch: last.LeaderEpoch, End: p.HighWatermark}
	fetched.Records = slices.DeleteFunc(p.Records, func(r *Record) bool { return r.Attrs.IsControl() })
	s.positions[tp] = position.Advance(fetched)
	return fetched, nil
}

// filterError returns the error that ends the stream, or nil if franz-go will try again.
func (s *stream) filterError(tp connect.TopicPartition, err error) error {
	switch {
	case err == nil, errors.Is(err, errDecompressedEnough), errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return nil
	case errors.Is(err, kerr.OffsetOutOfRange), errors.As(err, new(*kgo.ErrDataLoss)):
		err = fmt.Errorf("%w: %w", ErrOffsetGone, err)
	case errors.Is(err, kerr.UnknownTopicID) && s.unknownFor(tp.Topic) > unknownTopicTimeout:
		err = ErrTopicGone
	case isPastReplyLimit(err):
		return permanentError{fmt.Errorf("a reply of Kafka, or a batch in it once unpacked, is past the limit of %d bytes; "+
			"if the records are that large, raise the consumer's max.partition.fetch.bytes above them: %w", s.Config.replyLimit(), err)}
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		err = s.Config.Security.Explain(err)
	case IsTransient(err):
		s.hooks.reportTransient(fmt.Errorf("reading %s: %w", tp, err))
		return nil
	}
	return fmt.Errorf("reading %s at offset %d: %w", tp, s.positions[tp].Offset, err)
}

func (s *stream) unknownFor(topic string) time.Duration {
	if s.unknownSince[topic].IsZero() {
		s.unknownSince[topic] = time.Now()
	}
	return time.Since(s.unknownSince[topic])
}
