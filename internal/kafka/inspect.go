package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-cdc/millrace/connect"
)

// PartitionState is what Kafka says of a partition that a consumer is about to read.
type PartitionState struct {
	connect.TopicPartition
	TopicID     string
	LeaderEpoch int32
	Oldest, End int64
	// Committed has Offset [connect.NoOffset] if the group has none.
	Committed connect.Commit
	// CommitEpoch is [NoEpoch] if an operator, Java or an earlier release made the commit.
	CommitEpoch int32
	// EpochEnd is up to where the partition still has the records that it had at the commit, or [connect.NoOffset] if that is not known.
	EpochEnd int64
	// Reset is where auto.offset.reset starts, or [connect.NoOffset] for none.
	Reset int64
}

// Inspect describes partitions. remembered gives the leader epoch, or [NoEpoch], of a committed offset that has none of its own.
func (c *Client) Inspect(ctx context.Context, config *ConsumerConfig, partitions []connect.TopicPartition,
	remembered func(connect.TopicPartition, int64) int32,
) ([]PartitionState, error) {
	if len(partitions) == 0 {
		return nil, nil
	}
	return retry(ctx, c, func() ([]PartitionState, error) { return c.inspectOnce(ctx, config, partitions, remembered) })
}

func (c *Client) inspectOnce(ctx context.Context, config *ConsumerConfig, partitions []connect.TopicPartition,
	remembered func(connect.TopicPartition, int64) int32,
) ([]PartitionState, error) {
	// The ids and epochs come first. If they change meanwhile, the first fetch notices.
	metadata, err := c.Metadata(ctx, slices.Collect(maps.Keys(ByTopic(partitions))))
	if err != nil {
		return nil, err
	}
	commits, commitEpochs, err := c.committedWithEpochs(ctx, config.Group.ID)
	if err != nil {
		return nil, err
	}
	states, earlier := make([]PartitionState, len(partitions)), Epochs{}
	for i, tp := range partitions {
		if tp.Partition >= metadata.Partitions[tp.Topic] {
			return nil, permanentError{fmt.Errorf("%s: %w", tp, ErrTopicGone)}
		}
		if metadata.leaders[tp] == "" {
			return nil, fmt.Errorf("partition %s: %w", tp, sarama.ErrLeaderNotAvailable)
		}
		states[i] = PartitionState{
			TopicPartition: tp, TopicID: metadata.TopicIDs[tp.Topic], LeaderEpoch: metadata.epochs[tp],
			Committed: connect.Commit{Offset: connect.NoOffset}, CommitEpoch: NoEpoch,
		}
		if commit, exists := commits[tp]; exists {
			states[i].Committed, states[i].CommitEpoch = commit, commitEpochs[tp]
			epoch := commitEpochs[tp]
			if epoch == NoEpoch {
				epoch = remembered(tp, commit.Offset)
			}
			if epoch != NoEpoch && epoch < metadata.epochs[tp] {
				earlier[tp] = epoch
			}
		}
	}
	return states, c.addOffsets(ctx, config.OffsetReset, states, partitions, earlier, metadata)
}

func (c *Client) addOffsets(ctx context.Context, reset OffsetReset, states []PartitionState, partitions []connect.TopicPartition, earlier Epochs, metadata *Metadata) error {
	epochEnds, err := c.EpochEnds(ctx, earlier, metadata)
	if err != nil {
		return err
	}
	oldest, err := c.OldestOffsets(ctx, partitions)
	if err != nil {
		return err
	}
	ends, err := c.EndOffsets(ctx, partitions)
	if err != nil {
		return err
	}
	resets := map[string]Offsets{resetEarliest: oldest, resetLatest: ends}[reset.Strategy]
	if reset.Strategy == resetByDuration {
		if resets, err = c.OffsetsAt(ctx, partitions, time.Now().Add(-reset.Duration)); err != nil {
			return err
		}
		maps.DeleteFunc(resets, func(_ connect.TopicPartition, offset int64) bool { return offset == connect.NoOffset })
	}
	for i, tp := range partitions {
		s := &states[i]
		s.Oldest, s.End, s.EpochEnd, s.Reset = oldest[tp], ends[tp], offsetOr(epochEnds, tp, connect.NoOffset), connect.NoOffset
		if resets != nil {
			s.Reset = offsetOr(resets, tp, s.End)
		}
	}
	return nil
}

func offsetOr(offsets Offsets, tp connect.TopicPartition, otherwise int64) int64 {
	if offset, exists := offsets[tp]; exists {
		return offset
	}
	return otherwise
}
