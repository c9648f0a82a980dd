package group

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// cooperative is the protocol under which members keep their partitions through a rebalance.
// A partition that moves goes to nobody for one round, in which its owner finishes it.
const cooperative = "millrace-cooperative"

// Consumer is a member of a consumer group.
type Consumer struct {
	*Member
	config *kafka.ConsumerConfig
	// dealt counts each topic's partitions, as this member last saw them as the leader.
	dealt map[string]int32
}

// NewConsumer returns a consumer that has not joined yet.
func NewConsumer(client *kafka.Client, config *kafka.ConsumerConfig) *Consumer {
	return &Consumer{Member: NewMember(client, config.Group, "consumer"), config: config}
}

// Subscribe joins the group for the given topics, and returns the member's partitions.
//
// If the generation is [Generation.Preferred], nobody else has had the held partitions. The member
// gives up those that are not returned, and then joins again. Otherwise the group has a member of
// another kind: the held partitions are lost, and the new ones must be given up before the next join.
func (c *Consumer) Subscribe(ctx context.Context, topics []string, held []connect.TopicPartition) (*Generation, []connect.TopicPartition, error) {
	claiming := kmsg.ConsumerMemberMetadata{Version: 1, Topics: topics}
	heldByTopic := kafka.ByTopic(held)
	for _, topic := range slices.Sorted(maps.Keys(heldByTopic)) {
		claiming.OwnedPartitions = append(claiming.OwnedPartitions, kmsg.ConsumerMemberMetadataOwnedPartition{Topic: topic, Partitions: heldByTopic[topic]})
	}
	plain := (&kmsg.ConsumerMemberMetadata{Topics: topics}).AppendTo(nil)
	c.dealt = nil
	// Java's consumers offer "range" by default, and accept any result under it.
	generation, err := c.Join(ctx, []Protocol{{cooperative, claiming.AppendTo(nil)}, {"roundrobin", plain}, {"range", plain}}, c.assign)
	if err != nil {
		return nil, nil, err
	}
	var assignment kmsg.ConsumerMemberAssignment
	if len(generation.Assignment) > 0 {
		if err := assignment.ReadFrom(generation.Assignment); err != nil {
			return nil, nil, fmt.Errorf("the leader of group %s sent an unreadable assignment: %w", c.config.Group.ID, err)
		}
	}
	var partitions []connect.TopicPartition
	for _, topic := range assignment.Topics {
		for _, partition := range topic.Partitions {
			partitions = append(partitions, connect.TopicPartition{Topic: topic.Topic, Partition: partition})
		}
	}
	slices.SortFunc(partitions, connect.TopicPartition.Compare)
	return generation, partitions, nil
}

// AssignedTooFew reports whether this member leads the group, and shared out fewer partitions than a topic has.
// That follows a stale reply from a broker, and nothing else would start another rebalance.
func (c *Consumer) AssignedTooFew(topic string, partitions int32) bool {
	dealt, subscribed := c.dealt[topic]
	return subscribed && dealt < partitions && c.current != nil && c.current.IsLeader
}

func (c *Consumer) assign(ctx context.Context, round Round) (map[string][]byte, error) {
	subscribers, owners := map[string][]string{}, map[connect.TopicPartition]string{}
	for _, member := range round.Members {
		var subscription kmsg.ConsumerMemberMetadata
		if err := subscription.ReadFrom(member.Metadata); err != nil {
			return nil, fmt.Errorf("member %s sent an unreadable subscription: %w", member.ID, err)
		}
		for _, topic := range subscription.Topics {
			subscribers[topic] = append(subscribers[topic], member.ID)
		}
		for _, topic := range subscription.OwnedPartitions {
			for _, partition := range topic.Partitions {
				owners[connect.TopicPartition{Topic: topic.Topic, Partition: partition}] = member.ID
			}
		}
	}
	if round.Protocol != cooperative {
		clear(owners)
	}
	metadata, err := c.client.Metadata(ctx, slices.AppendSeq([]string{}, maps.Keys(subscribers)))
	if err != nil {
		return nil, err
	}
	c.dealt = map[string]int32{}
	for topic := range subscribers {
		c.dealt[topic] = metadata.Partitions[topic]
	}
	shares := dealPartitions(subscribers, metadata, owners)
	assignments := map[string][]byte{}
	for _, member := range round.Members {
		var assignment kmsg.ConsumerMemberAssignment
		for topic, partitions := range kafka.ByTopic(shares[member.ID]) {
			assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: topic, Partitions: partitions})
		}
		assignments[member.ID] = assignment.AppendTo(nil)
	}
	return assignments, nil
}
