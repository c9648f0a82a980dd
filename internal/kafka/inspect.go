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
	// Committed has Offset [connect.NoOffset] if the group has none.
	Committed connect.Commit
	// CommitEpoch is [NoEpoch] if an operator or a Java task made the commit.
	CommitEpoch int32
	// The partition holds the offsets from Oldest up to End.
	Oldest, End int64
	// EpochEnd is up to where the partition still has the records that it had when the consumer left off, or [connect.NoOffset] if that is not known.
	EpochEnd int64
	// Reset is where auto.offset.reset starts, or [connect.NoOffset] for none.
	Reset int64
}

// Inspect describes partitions. lastEpoch returns the leader epoch in which the consumer left off, or [NoEpoch].
// It is given the state without its last four fields, and its answer decides EpochEnd.
func (c *Client) Inspect(ctx context.Context, config *ConsumerConfig, partitions []connect.TopicPartition,
	lastEpoch func(PartitionState) int32,
) ([]PartitionState, error) {
	if len(partitions) == 0 {
		return nil, nil
	}
	return retry(ctx, c, func() ([]PartitionState, error) { return c.inspectOnce(ctx, config, partitions, lastEpoch) })
}

func (c *Client) inspectOnce(ctx context.Context, config *ConsumerConfig, partitions []connect.TopicPartition,
	lastEpoch func(PartitionState) int32,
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
	states := make([]PartitionState, len(partitions))
	earlier := Epochs{}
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
			states[i].Committed = commit
			states[i].CommitEpoch = commitEpochs[tp]
		}
		if epoch := lastEpoch(states[i]); epoch != NoEpoch && epoch < metadata.epochs[tp] {
			earlier[tp] = epoch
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
	var resets Offsets
	switch reset.Strategy {
	case resetEarliest:
		resets = oldest
	case resetLatest:
		resets = ends
	case resetByDuration:
		resets, err = c.OffsetsAt(ctx, partitions, time.Now().Add(-reset.Duration))
		if err != nil {
			return err
		}
		maps.DeleteFunc(resets, func(_ connect.TopicPartition, offset int64) bool { return offset == connect.NoOffset })
	}
	for i, tp := range partitions {
		s := &states[i]
		s.Oldest, s.End = oldest[tp], ends[tp]
		s.EpochEnd = offsetOr(epochEnds, tp, connect.NoOffset)
		s.Reset = connect.NoOffset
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
