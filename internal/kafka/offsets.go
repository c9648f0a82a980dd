package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-cdc/millrace/connect"
)

// Offsets holds one offset per partition.
type Offsets = map[connect.TopicPartition]int64

// OldestOffsets returns the first offset that each partition still holds.
func (c *Client) OldestOffsets(ctx context.Context, partitions []connect.TopicPartition) (Offsets, error) {
	return c.listOffsets(ctx, partitions, sarama.OffsetOldest, sarama.ReadUncommitted)
}

// EndOffsets returns the offset after each partition's last record.
func (c *Client) EndOffsets(ctx context.Context, partitions []connect.TopicPartition) (Offsets, error) {
	return c.listOffsets(ctx, partitions, sarama.OffsetNewest, sarama.ReadUncommitted)
}

// StableOffsets returns where each partition's first open transaction begins, or else its end.
func (c *Client) StableOffsets(ctx context.Context, partitions []connect.TopicPartition) (Offsets, error) {
	return c.listOffsets(ctx, partitions, sarama.OffsetNewest, sarama.ReadCommitted)
}

func (c *Client) listOffsets(ctx context.Context, partitions []connect.TopicPartition, at int64, isolation sarama.IsolationLevel) (Offsets, error) {
	offsets := Offsets{}
	if len(partitions) == 0 {
		return offsets, nil
	}
	return offsets, retryAction(ctx, c, func() error {
		groups, err := c.byLeader(ctx, partitions)
		if err != nil {
			return err
		}
		if leaderless := groups[""]; len(leaderless) > 0 {
			return fmt.Errorf("partition %s: %w", leaderless[0], sarama.ErrLeaderNotAvailable)
		}
		for leader, led := range groups {
			if err := c.listOffsetsAt(ctx, leader, led, at, isolation, offsets); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *Client) listOffsetsAt(ctx context.Context, leader string, partitions []connect.TopicPartition, at int64,
	isolation sarama.IsolationLevel, into Offsets,
) error {
	request := &sarama.OffsetRequest{Version: 3, IsolationLevel: isolation}
	for _, tp := range partitions {
		request.AddBlock(tp.Topic, tp.Partition, at, 1)
	}
	reply, err := send(ctx, c, leader, 0, (*sarama.Broker).GetAvailableOffsets, request)
	if err != nil {
		return err
	}
	for _, tp := range partitions {
		block := reply.GetBlock(tp.Topic, tp.Partition)
		if block == nil {
			return sarama.ErrIncompleteResponse
		}
		if block.Err != sarama.ErrNoError {
			return fmt.Errorf("listing the offsets of %s: %w", tp, block.Err)
		}
		into[tp] = block.Offset
	}
	return nil
}

// OffsetsAt returns the offset of each partition's first record at or after a time, or [connect.NoOffset] if it has none.
func (c *Client) OffsetsAt(ctx context.Context, partitions []connect.TopicPartition, at time.Time) (Offsets, error) {
	return c.listOffsets(ctx, partitions, max(at.UnixMilli(), 0), sarama.ReadUncommitted)
}

// Extents tells how far a group has come in the wanted topics. among limits the topics to look at, unless it is nil.
func (c *Client) Extents(ctx context.Context, group string, among []string, wanted func(topic string) (bool, error)) (map[connect.TopicPartition]connect.Extent, error) {
	metadata, err := c.Metadata(ctx, among)
	if err != nil {
		return nil, err
	}
	var partitions []connect.TopicPartition
	for topic := range metadata.Partitions {
		isWanted, err := wanted(topic)
		if err != nil {
			return nil, fmt.Errorf("topics.regex: %w", err)
		}
		if isWanted {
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
