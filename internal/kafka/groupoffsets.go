package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"

	"github.com/millrace-cdc/millrace/connect"
)

// Commits holds one commit per partition.
type Commits = map[connect.TopicPartition]connect.Commit

// ErrGroupActive means that a group's offsets cannot change while it has members.
var ErrGroupActive = errors.New("the consumer group still has members")

// Committed returns everything that a group has committed.
func (c *Client) Committed(ctx context.Context, group string) (Commits, error) {
	commits, _, err := c.committedWithEpochs(ctx, group)
	return commits, err
}

func (c *Client) committedWithEpochs(ctx context.Context, group string) (commits Commits, epochs Epochs, err error) {
	err = retryAction(ctx, c, func() error {
		commits, epochs = Commits{}, Epochs{}
		request := &sarama.OffsetFetchRequest{Version: 5, ConsumerGroup: group}
		_, err := sendToCoordinator(ctx, c, group, 0, (*sarama.Broker).FetchOffset, request, func(reply *sarama.OffsetFetchResponse) error {
			for topic, blocks := range reply.Blocks {
				for partition, block := range blocks {
					if block.Err != sarama.ErrNoError {
						return block.Err
					}
					if block.Offset >= 0 {
						tp := connect.TopicPartition{Topic: topic, Partition: partition}
						commits[tp] = connect.Commit{Offset: block.Offset, Metadata: block.Metadata}
						epochs[tp] = block.LeaderEpoch
					}
				}
			}
			if reply.Err == sarama.ErrGroupIDNotFound {
				return nil
			}
			return errorOf(reply.Err)
		})
		return err
	})
	if err != nil {
		return nil, nil, fmt.Errorf("reading the offsets of group %s: %w", group, err)
	}
	return commits, epochs, nil
}

// Commit makes one attempt to commit as a member of a group. It succeeds only if it does for every partition.
func (c *Client) Commit(ctx context.Context, group, memberID string, generation int32, commits Commits, epochs Epochs) error {
	request := &sarama.OffsetCommitRequest{Version: 6, ConsumerGroup: group, ConsumerID: memberID, ConsumerGroupGeneration: generation}
	for tp, commit := range commits {
		epoch, known := epochs[tp]
		if !known {
			epoch = NoEpoch
		}
		request.AddBlockWithLeaderEpoch(tp.Topic, tp.Partition, commit.Offset, epoch, 0, commit.Metadata)
	}
	_, err := sendToCoordinator(ctx, c, group, 0, (*sarama.Broker).CommitOffset, request, func(reply *sarama.OffsetCommitResponse) error {
		for tp := range commits {
			code, answered := reply.Errors[tp.Topic][tp.Partition]
			if !answered {
				return sarama.ErrIncompleteResponse
			}
			if code != sarama.ErrNoError {
				return fmt.Errorf("committing %s for group %s: %w", tp, group, code)
			}
		}
		return nil
	})
	return err
}

// SetCommitted replaces offsets of a group that has no members.
func (c *Client) SetCommitted(ctx context.Context, group string, commits Commits) error {
	return groupEditError(retryAction(ctx, c, func() error { return c.Commit(ctx, group, "", -1, commits, nil) }))
}

// DeleteCommitted removes offsets of a group that does not read their topics.
func (c *Client) DeleteCommitted(ctx context.Context, group string, partitions []connect.TopicPartition) error {
	request := &sarama.DeleteOffsetsRequest{Group: group}
	for _, tp := range partitions {
		request.AddPartition(tp.Topic, tp.Partition)
	}
	return groupEditError(retryAction(ctx, c, func() error {
		_, err := sendToCoordinator(ctx, c, group, 0, (*sarama.Broker).DeleteOffsets, request, func(reply *sarama.DeleteOffsetsResponse) error {
			failure := errorOf(reply.ErrorCode)
			for _, tp := range partitions {
				failure = errors.Join(failure, errorOf(reply.Errors[tp.Topic][tp.Partition]))
			}
			return failure
		})
		return err
	}))
}

// DeleteGroup removes a group that has no members, with its offsets.
func (c *Client) DeleteGroup(ctx context.Context, group string) error {
	request := &sarama.DeleteGroupsRequest{Version: 1, Groups: []string{group}}
	return groupEditError(retryAction(ctx, c, func() error {
		_, err := sendToCoordinator(ctx, c, group, 0, (*sarama.Broker).DeleteGroups, request, func(reply *sarama.DeleteGroupsResponse) error {
			return errorOf(reply.GroupErrorCodes[group])
		})
		return err
	}))
}

func groupEditError(err error) error {
	switch {
	case errors.Is(err, sarama.ErrGroupIDNotFound):
		return nil
	case errors.Is(err, sarama.ErrUnknownMemberId), errors.Is(err, sarama.ErrNonEmptyGroup), errors.Is(err, sarama.ErrGroupSubscribedToTopic):
		return ErrGroupActive
	default:
		return err
	}
}
