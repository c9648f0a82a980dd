package compare

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// reader reads partitions a stretch at a time. It joins no group, and commits nothing.
type reader struct {
	client    *kafka.Client
	fetcher   kafka.Fetcher
	positions kafka.Positions
}

func newReader(config *kafka.ConsumerConfig) *reader {
	return &reader{
		client: kafka.NewClient(config.Config), fetcher: kafka.Fetcher{Config: config, Logger: slog.New(slog.DiscardHandler)},
		positions: kafka.Positions{},
	}
}

// ends returns where the partitions of the topics end. It gives those that are new to locate, which returns where to start in them.
func (r *reader) ends(ctx context.Context, topics []string, locate func([]connect.TopicPartition) (kafka.Offsets, error)) (kafka.Offsets, error) {
	if len(topics) == 0 {
		return kafka.Offsets{}, nil
	}
	metadata, err := r.client.Metadata(ctx, topics)
	if err != nil {
		return nil, err
	}
	var all, added []connect.TopicPartition
	for topic := range metadata.Partitions {
		for _, tp := range metadata.PartitionsOf(topic) {
			all = append(all, tp)
			if _, known := r.positions[tp]; !known {
				added = append(added, tp)
			}
		}
	}
	starts, err := locate(added)
	if err != nil {
		return nil, err
	}
	for tp, offset := range starts {
		r.positions[tp] = metadata.PositionAt(tp, offset)
	}
	return r.client.EndOffsets(ctx, all)
}

var errEnough = errors.New("read enough")

// readTo visits the records before ends, for as long as hasRoom allows. It reports whether it has reached them all.
// It gives up after a while, since an open transaction can hold a partition back for minutes.
func (r *reader) readTo(ctx context.Context, ends kafka.Offsets, hasRoom func() bool, visit func(*kafka.Record) error) (reached bool, _ error) {
	const patience = 10 * time.Second
	from := kafka.Positions{}
	for tp, end := range ends {
		if r.positions[tp].Offset < end {
			from[tp] = r.positions[tp]
		}
	}
	behind := len(from)
	if behind == 0 || !hasRoom() {
		return behind == 0, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errEnough)
	defer cancel()
	err := r.fetcher.Stream(ctx, from, func(_ context.Context, all []kafka.Fetched) error {
		for _, fetched := range all {
			position, end := r.positions[fetched.TopicPartition], ends[fetched.TopicPartition]
			if position.Offset >= end {
				continue
			}
			for _, record := range fetched.Records {
				if record.Offset >= end {
					break
				}
				if err := visit(record); err != nil {
					return err
				}
			}
			fetched.Next = min(fetched.Next, end)
			r.positions[fetched.TopicPartition] = position.Advance(fetched)
			if fetched.Next == end {
				behind--
			}
			if behind == 0 || !hasRoom() {
				return errEnough
			}
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return behind == 0, err
}
