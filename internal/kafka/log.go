package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka/auth"
)

// LogOpener implements [connect.LogOpener].
type LogOpener struct {
	// ClientID is used unless the log's own properties give one.
	ClientID string
	Logger   *slog.Logger
	// Limits are the worker's. A log's properties come from a connector's config.
	Limits auth.Limits
}

// OpenLog implements [connect.LogOpener].
func (o LogOpener) OpenLog(ctx context.Context, config connect.LogConfig) (connect.Log, error) {
	var (
		producerConfig ProducerConfig
		consumerConfig ConsumerConfig
	)
	defaults := connect.Props{"client.id": o.ClientID, "linger.ms": "0"}
	err := errors.Join(
		connect.Parse(Limited(&producerConfig, o.Limits), o.Limits.WithJAASFile(defaults.With(config.Producer))),
		connect.Parse(Limited(&consumerConfig, o.Limits), o.Limits.WithJAASFile(defaults.With(config.Consumer))),
	)
	if err != nil {
		return nil, fmt.Errorf("the client settings for topic %s: %w", config.Topic, err)
	}
	if config.Create != nil {
		producerConfig.ExistingTopicsOnly = true
		if err := createLog(ctx, producerConfig.Config, config); err != nil {
			return nil, ForTask(err)
		}
	}
	producer, err := NewProducer(&producerConfig, nil)
	if err != nil {
		return nil, err
	}
	return &topicLog{
		partition: connect.TopicPartition{Topic: config.Topic},
		producer:  producer,
		client:    NewClient(consumerConfig.Config),
		mustExist: config.Create != nil,
		fetcher:   Fetcher{Config: &consumerConfig, Logger: o.Logger},
	}, nil
}

func createLog(ctx context.Context, clientConfig Config, config connect.LogConfig) error {
	client := NewClient(clientConfig)
	defer client.Close()
	_, err := client.EnsureTopic(ctx, TopicSpec{
		Name: config.Topic, Partitions: 1, Replication: BrokerDefault, Settings: config.Create,
		Origin: "the broker's default.replication.factor or ACLs",
	})
	return err
}

type topicLog struct {
	partition connect.TopicPartition
	producer  *Producer
	client    *Client
	fetcher   Fetcher
	// mustExist means that the topic was there when the log was opened.
	mustExist bool
	// topicID is that of the last Read.
	topicID string
}

var errReachedEnd = errors.New("reached the end")

func (l *topicLog) Read(ctx context.Context, from int64, visit func(connect.LogRecord) error) (int64, error) {
	start, end, err := l.bounds(ctx, from)
	next := start.Offset
	if err != nil || next >= end {
		return next, ForTask(err)
	}
	// Without a timeout, the stream would wait for ever and report nothing.
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	timeout := l.fetcher.Config.RequestTimeout
	idle := time.AfterFunc(timeout, func() {
		giveUp(connect.Retriable(fmt.Errorf("no record of topic %s has come for %v; check its leader, and that no transaction is open there", l.partition.Topic, timeout)))
	})
	defer idle.Stop()
	err = l.fetcher.Stream(ctx, Positions{l.partition: start}, func(_ context.Context, all []Fetched) error {
		idle.Stop()
		defer idle.Reset(timeout)
		for _, fetched := range all {
			for _, r := range fetched.Records {
				if err := visit(connect.LogRecord{Offset: r.Offset, Key: r.Key, Value: r.Value}); err != nil {
					return err
				}
			}
			next = fetched.Next
		}
		if next >= end {
			return errReachedEnd
		}
		return nil
	})
	switch {
	case errors.Is(err, errReachedEnd):
		return next, nil
	case errors.Is(err, ErrOffsetGone), errors.Is(err, ErrTopicGone):
		return next, connect.Retriable(err)
	}
	return next, err
}

// bounds treats a topic that has never been seen as an empty one, and starts over in one that was created again.
func (l *topicLog) bounds(ctx context.Context, from int64) (start Position, end int64, _ error) {
	start.Offset = from
	metadata, err := l.client.Metadata(ctx, []string{l.partition.Topic})
	if err != nil {
		return start, 0, err
	}
	if metadata.Partitions[l.partition.Topic] == 0 {
		if l.mustExist {
			err = fmt.Errorf("no broker knows topic %s, which was there before: %w", l.partition.Topic, ErrTopicGone)
		}
		return start, 0, err
	}
	partitions := []connect.TopicPartition{l.partition}
	oldests, err := l.client.OldestOffsets(ctx, partitions)
	if err != nil {
		return start, 0, err
	}
	ends, err := l.client.EndOffsets(ctx, partitions)
	if err != nil {
		return start, 0, err
	}
	start = metadata.PositionAt(l.partition, max(from, oldests[l.partition]))
	if from > ends[l.partition] || l.topicID != "" && l.topicID != start.TopicID {
		start.Offset = oldests[l.partition]
	}
	l.topicID = start.TopicID
	return start, ends[l.partition], nil
}

func (l *topicLog) Append(ctx context.Context, records ...connect.LogRecord) error {
	messages := make([]*Message, len(records))
	for i, r := range records {
		messages[i] = &Message{Topic: l.partition.Topic, Key: r.Key, Value: r.Value}
	}
	return ForTask(l.producer.Write(ctx, messages...))
}

func (l *topicLog) Close() error {
	l.producer.Close()
	l.client.Close()
	return nil
}
