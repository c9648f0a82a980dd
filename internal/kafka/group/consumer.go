package group

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// Under these protocols, members keep their partitions through a rebalance. A partition
// that moves has no owner for one round, in which its previous owner finishes it.
const (
	cooperativeProtocol = "millrace-cooperative"
	// groupedProtocol also keeps groups of partitions together. A member that needs this offers no
	// other protocol, so the broker never lets it share a consumer group with one that would split them.
	groupedProtocol = "millrace-grouped"
)

// Consumer is a member of a consumer group.
type Consumer struct {
	*Member
	// Grouper, unless nil, says which partitions go to one member. Set it before the first Subscribe.
	Grouper connect.PartitionGrouper
	// assignedCounts holds each topic's number of partitions, as this member saw it when it last led a rebalance.
	assignedCounts map[string]int32
}

// NewConsumer returns a consumer that has not joined yet.
func NewConsumer(client *kafka.Client, config *kafka.ConsumerConfig) *Consumer {
	return &Consumer{Member: NewMember(client, config.Group, "consumer")}
}

// Subscribe joins the group for the given topics, and returns the member's partitions.
//
// If the generation is [Generation.Preferred], no other member has had the owned partitions. The caller
// gives up those that are not returned, and then joins again. Otherwise the group has a member of another
// kind, such as Java's: the owned partitions are lost, and the new ones must be given up before the next join.
func (c *Consumer) Subscribe(ctx context.Context, topics []string, owned []connect.TopicPartition) (*Generation, []connect.TopicPartition, error) {
	c.assignedCounts = nil
	generation, err := c.Join(ctx, c.protocols(topics, owned), c.assign)
	if c.Grouper != nil && errors.Is(err, sarama.ErrInconsistentGroupProtocol) {
		return nil, nil, connect.Retriable(fmt.Errorf("the sink needs related partitions on one task, and consumer group %s has members that would split them, "+
			"such as Java's tasks; the task joins once they have stopped: %w", c.config.ID, sarama.ErrInconsistentGroupProtocol))
	}
	if err != nil {
		return nil, nil, err
	}
	var assignment kmsg.ConsumerMemberAssignment
	if len(generation.Assignment) > 0 {
		if err := assignment.ReadFrom(generation.Assignment); err != nil {
			return nil, nil, fmt.Errorf("the leader of group %s sent an unreadable assignment: %w", c.config.ID, err)
		}
	}
	var partitions []connect.TopicPartition
	for _, topic := range assignment.Topics {
		partitions = appendPartitions(partitions, topic.Topic, topic.Partitions)
	}
	slices.SortFunc(partitions, connect.TopicPartition.Compare)
	return generation, partitions, nil
}

func appendPartitions(partitions []connect.TopicPartition, topic string, numbers []int32) []connect.TopicPartition {
	for _, number := range numbers {
		partitions = append(partitions, connect.TopicPartition{Topic: topic, Partition: number})
	}
	return partitions
}

func (c *Consumer) protocols(topics []string, owned []connect.TopicPartition) []Protocol {
	withOwned := kmsg.ConsumerMemberMetadata{Version: 1, Topics: topics}
	byTopic := kafka.ByTopic(owned)
	for _, topic := range slices.Sorted(maps.Keys(byTopic)) {
		withOwned.OwnedPartitions = append(withOwned.OwnedPartitions, kmsg.ConsumerMemberMetadataOwnedPartition{Topic: topic, Partitions: byTopic[topic]})
	}
	if c.Grouper != nil {
		return []Protocol{{groupedProtocol, withOwned.AppendTo(nil)}}
	}
	// Java's consumers offer "range" by default, and accept any assignment under that name.
	topicsOnly := (&kmsg.ConsumerMemberMetadata{Topics: topics}).AppendTo(nil)
	return []Protocol{{cooperativeProtocol, withOwned.AppendTo(nil)}, {"roundrobin", topicsOnly}, {"range", topicsOnly}}
}

// AssignedTooFew reports whether this member leads the group, and assigned fewer partitions than a topic has.
// That happens after a stale reply from a broker, and nothing else would start another rebalance.
func (c *Consumer) AssignedTooFew(topic string, partitions int32) bool {
	assigned, subscribed := c.assignedCounts[topic]
	isLeader := c.current != nil && c.current.IsLeader
	return isLeader && subscribed && assigned < partitions
}

// assign is the leader's part of a rebalance. It gathers what [assignPartitions] needs, and encodes the result.
func (c *Consumer) assign(ctx context.Context, round Round) (map[string][]byte, error) {
	members, err := readSubscriptions(round)
	if err != nil {
		return nil, err
	}
	topics := map[string]bool{}
	var owned []connect.TopicPartition
	for _, member := range members {
		maps.Copy(topics, member.topics)
		owned = append(owned, member.owned...)
	}
	metadata, err := c.client.Metadata(ctx, slices.AppendSeq([]string{}, maps.Keys(topics))) // nil would ask for all topics
	if err != nil {
		return nil, err
	}
	var partitions []connect.TopicPartition
	c.assignedCounts = map[string]int32{}
	for topic := range topics {
		c.assignedCounts[topic] = metadata.Partitions[topic]
		partitions = append(partitions, metadata.PartitionsOf(topic)...)
	}
	groups, err := c.groupsOf(slices.Concat(partitions, owned))
	if err != nil {
		return nil, err
	}
	assigned := assignPartitions(members, partitions, groups)
	encoded := map[string][]byte{}
	for _, member := range members {
		var assignment kmsg.ConsumerMemberAssignment
		for topic, numbers := range kafka.ByTopic(assigned[member.memberID]) {
			assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: topic, Partitions: numbers})
		}
		encoded[member.memberID] = assignment.AppendTo(nil)
	}
	return encoded, nil
}

func readSubscriptions(round Round) ([]subscription, error) {
	keepsPartitions := round.Protocol == cooperativeProtocol || round.Protocol == groupedProtocol
	members := make([]subscription, len(round.Members))
	for i, member := range round.Members {
		var sent kmsg.ConsumerMemberMetadata
		if err := sent.ReadFrom(member.Metadata); err != nil {
			return nil, fmt.Errorf("member %s sent an unreadable subscription: %w", member.ID, err)
		}
		members[i] = subscription{memberID: member.ID, topics: map[string]bool{}}
		for _, topic := range sent.Topics {
			members[i].topics[topic] = true
		}
		if keepsPartitions {
			for _, topic := range sent.OwnedPartitions {
				members[i].owned = appendPartitions(members[i].owned, topic.Topic, topic.Partitions)
			}
		}
	}
	return members, nil
}

func (c *Consumer) groupsOf(partitions []connect.TopicPartition) (map[connect.TopicPartition]string, error) {
	if c.Grouper == nil {
		return nil, nil
	}
	groups := map[connect.TopicPartition]string{}
	for _, tp := range partitions {
		if _, asked := groups[tp]; asked {
			continue
		}
		group, err := c.Grouper.PartitionGroup(tp)
		if err != nil {
			return nil, kafka.Permanent(fmt.Errorf("asking the sink for the group of partition %s: %w", tp, err))
		}
		groups[tp] = group
	}
	return groups, nil
}
