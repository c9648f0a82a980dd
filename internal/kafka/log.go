package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/millrace-cdc/millrace/connect"
)

// LogOpener implements [connect.LogOpener].
type LogOpener struct {
	// ClientID is used unless the log's own properties give one.
	ClientID string
	Logger   *slog.Logger
}

// OpenLog implements [connect.LogOpener].
func (o LogOpener) OpenLog(ctx context.Context, config connect.LogConfig) (connect.Log, error) {
	var (
		producerConfig ProducerConfig
		consumerConfig ConsumerConfig
	)
	defaults := connect.Props{"client.id": o.ClientID, "linger.ms": "0"}
	err := errors.Join(
		connect.Parse(&producerConfig, defaults.With(config.Producer)),
		connect.Parse(&consumerConfig, defaults.With(config.Consumer)),
	)
	if err != nil {
		return nil, fmt.Errorf("the client settings for topic %s: %w", config.Topic, err)
	}
	if config.Create != nil {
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
		fetcher:   Fetcher{Client: NewClient(consumerConfig.Config), Config: &consumerConfig, Logger: o.Logger},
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
	fetcher   Fetcher
}

var errReachedEnd = errors.New("reached the end")

func (l *topicLog) Read(ctx context.Context, from int64, visit func(connect.LogRecord) error) (int64, error) {
	next, end, err := l.bounds(ctx)
	if next = max(next, from); err != nil || next >= end {
		return next, ForTask(err)
	}
	err = l.fetcher.Stream(ctx, Offsets{l.partition: next}, func(_ context.Context, all []Fetched) error {
		for _, r := range all[0].Records {
			if err := visit(connect.LogRecord{Offset: r.Offset, Key: r.Key, Value: r.Value}); err != nil {
				return err
			}
		}
		if next = all[0].Next; next >= end {
			return errReachedEnd
		}
		return nil
	})
	if errors.Is(err, errReachedEnd) {
		return next, nil
	}
	return next, err
}

// bounds treats a topic that does not exist as an empty one.
func (l *topicLog) bounds(ctx context.Context) (oldest, end int64, err error) {
	client := l.fetcher.Client
	metadata, err := client.Metadata(ctx, []string{l.partition.Topic})
	if err != nil || metadata.Partitions[l.partition.Topic] == 0 {
		return 0, 0, err
	}
	partitions := []connect.TopicPartition{l.partition}
	oldests, err := client.OldestOffsets(ctx, partitions)
	if err != nil {
		return 0, 0, err
	}
	ends, err := client.EndOffsets(ctx, partitions)
	return oldests[l.partition], ends[l.partition], err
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
	l.fetcher.Client.Close()
	return nil
}
