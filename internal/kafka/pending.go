package kafka

import (
	"context"
	"log/slog"

	"github.com/millrace-cdc/millrace/connect"
)

// PendingReader implements [connect.PendingReader].
type PendingReader struct {
	Config ConsumerConfig
	Logger *slog.Logger
}

// ReadPending implements [connect.PendingReader].
func (r PendingReader) ReadPending(ctx context.Context, group, topic string, visit func(connect.LogRecord)) (hasOffsets bool, _ error) {
	r.Config.Isolation = "read_committed"
	client := NewClient(r.Config.Config)
	defer client.Close()
	metadata, err := client.Metadata(ctx, []string{topic})
	if err != nil || metadata.Partitions[topic] == 0 {
		return false, ForTask(err)
	}
	commits, err := client.Committed(ctx, group)
	if err != nil {
		return false, ForTask(err)
	}
	for _, tp := range metadata.PartitionsOf(topic) {
		commit, exists := commits[tp]
		hasOffsets = hasOffsets || exists
		log := topicLog{partition: tp, client: client, fetcher: Fetcher{Config: &r.Config, Logger: r.Logger}}
		_, err := log.Read(ctx, commit.Offset, func(record connect.LogRecord) error {
			visit(record)
			return nil
		})
		if err != nil {
			return false, err
		}
	}
	return hasOffsets, nil
}
