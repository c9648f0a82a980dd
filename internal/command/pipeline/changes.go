package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/route"
)

// Extents tells how far the sink has come in each partition of some topics.
func (p *Pipeline) Extents(ctx context.Context, topics []string) (map[connect.TopicPartition]connect.Extent, error) {
	client := kafka.NewClient(p.Sink.Spec.Admin)
	defer client.Close()
	return client.Extents(ctx, p.Sink.Spec.Consumer.Group.ID, topics, p.Sink.Spec.Sink.Reads)
}

var errAllRead = errors.New("all records were read")

// ReadChanges visits the line of each record that the topics have now, and that the sink had not committed at the time of earlier.
func (p *Pipeline) ReadChanges(ctx context.Context, topics []string, earlier map[connect.TopicPartition]connect.Extent, visit func(table string, line []byte) error) error {
	reader, err := route.NewReader(ctx, p.Sink.Spec, p.layout())
	if err != nil {
		return fmt.Errorf("%s: %w", p.Sink.Name, err)
	}
	now, err := p.Extents(ctx, topics)
	if err != nil {
		return err
	}
	from, ends := kafka.Positions{}, kafka.Offsets{}
	for tp, extent := range now {
		if start := max(earlier[tp].Committed, extent.Oldest); start < extent.End {
			from[tp], ends[tp] = kafka.Position{Offset: start, Epoch: kafka.NoEpoch}, extent.End
		}
	}
	if len(ends) == 0 {
		return nil
	}
	fetcher := kafka.Fetcher{Config: &p.Sink.Spec.Consumer, Logger: slog.New(slog.DiscardHandler)}
	err = fetcher.Stream(ctx, from, func(_ context.Context, all []kafka.Fetched) error {
		for _, fetched := range all {
			for _, record := range fetched.Records {
				table, line, err := reader.Line(record)
				if line != nil && err == nil {
					err = visit(table, line)
				}
				if err != nil {
					return fmt.Errorf("the record at offset %d of %s: %w", record.Offset, fetched.TopicPartition, err)
				}
			}
			if fetched.Next >= ends[fetched.TopicPartition] {
				delete(ends, fetched.TopicPartition)
			}
		}
		if len(ends) == 0 {
			return errAllRead
		}
		return nil
	})
	if errors.Is(err, errAllRead) {
		return nil
	}
	return err
}
