package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-cdc/millrace/connect"
)

// OffsetsAt returns the offset of each partition's first record at or after a time, or [connect.NoOffset] if it has none.
func (c *Client) OffsetsAt(ctx context.Context, partitions []connect.TopicPartition, at time.Time) (Offsets, error) {
	return c.listOffsets(ctx, partitions, max(at.UnixMilli(), 0), sarama.ReadUncommitted)
}

// Extents tells how far a group has come in the wanted topics, among the given ones or for nil among all.
func (c *Client) Extents(ctx context.Context, group string, among []string, wanted func(topic string) (bool, error)) (map[connect.TopicPartition]connect.Extent, error) {
	metadata, err := c.Metadata(ctx, among)
	if err != nil {
		return nil, err
	}
	var partitions []connect.TopicPartition
	for topic := range metadata.Partitions {
		if is, err := wanted(topic); err != nil {
			return nil, fmt.Errorf("topics.regex: %w", err)
		} else if is {
			partitions = append(partitions, metadata.PartitionsOf(topic)...)
		}
	}
	oldest, oldestErr := c.OldestOffsets(ctx, partitions)
	ends, endErr := c.EndOffsets(ctx, partitions)
	commits, err := c.Committed(ctx, group)
	if err := errors.Join(oldestErr, endErr, err); err != nil {
		return nil, err
	}
	extents := make(map[connect.TopicPartition]connect.Extent, len(partitions))
	for _, tp := range partitions {
		extent := connect.Extent{Oldest: oldest[tp], End: ends[tp], Committed: connect.NoOffset}
		if commit, exists := commits[tp]; exists {
			extent.Committed = commit.Offset
		}
		extents[tp] = extent
	}
	return extents, nil
}
