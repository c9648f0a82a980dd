package kafka

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-cdc/millrace/connect"
)

// Metadata is the cluster's layout at one moment.
type Metadata struct {
	ClusterID string
	// Partitions counts the partitions of each topic that exists.
	Partitions map[string]int32
	// TopicIDs tell a topic from an earlier one of its name. They are empty before Kafka 2.8.
	TopicIDs map[string]string

	controller string
	leaders    map[connect.TopicPartition]string
	epochs     Epochs
}

// Metadata describes the given topics, or for nil all but Kafka's own.
// A given topic is left out only if no broker that answers knows it.
func (c *Client) Metadata(ctx context.Context, topics []string) (*Metadata, error) {
	m, err := retry(ctx, c, func() (*Metadata, error) { return c.metadataOnce(ctx, topics) })
	if err == nil {
		c.askOtherBrokers(ctx, m, topics)
	}
	return m, err
}

// askOtherBrokers adds the topics that the first reply lacks. A broker that has just started, or lost
// its controller, reports existing topics as unknown.
func (c *Client) askOtherBrokers(ctx context.Context, m *Metadata, topics []string) {
	const (
		maxBrokers = 3
		timeout    = 2 * time.Second
	)
	brokers := c.candidates()
	for _, address := range brokers[:min(len(brokers), maxBrokers)] {
		missing := slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return m.Partitions[topic] > 0 })
		if len(missing) == 0 {
			return
		}
		requestCtx, cancel := context.WithTimeout(ctx, timeout)
		reply, err := send(requestCtx, c, address, 0, (*sarama.Broker).GetMetadata, metadataRequest(missing))
		if err == nil {
			_ = m.add(reply, missing) // after an error, the first reply stands
		}
		cancel()
	}
}

func metadataRequest(topics []string) *sarama.MetadataRequest {
	return &sarama.MetadataRequest{Version: 10, Topics: topics}
}

func (c *Client) metadataOnce(ctx context.Context, topics []string) (*Metadata, error) {
	reply, err := sendToAny(ctx, c, (*sarama.Broker).GetMetadata, metadataRequest(topics))
	if err != nil {
		return nil, err
	}
	var brokers []string
	for _, broker := range reply.Brokers {
		brokers = append(brokers, broker.Addr())
	}
	// In a fixed order, a stale broker that came first would be asked every time.
	rand.Shuffle(len(brokers), func(i, j int) { brokers[i], brokers[j] = brokers[j], brokers[i] })
	c.mu.Lock()
	c.knownBrokers = brokers
	c.mu.Unlock()
	m := &Metadata{Partitions: map[string]int32{}, TopicIDs: map[string]string{}, leaders: map[connect.TopicPartition]string{}, epochs: Epochs{}}
	if err := m.add(reply, topics); err != nil {
		return nil, err
	}
	return m, nil
}

// add leaves out Kafka's own topics if the request was for all topics.
func (m *Metadata) add(reply *sarama.MetadataResponse, requested []string) error {
	const firstWithEpochs = 7
	addresses := map[int32]string{}
	for _, broker := range reply.Brokers {
		addresses[broker.ID()] = broker.Addr()
	}
	m.controller = addresses[reply.ControllerID]
	if reply.ClusterID != nil {
		m.ClusterID = *reply.ClusterID
	}
	for _, topic := range reply.Topics {
		if topic.Err == sarama.ErrUnknownTopicOrPartition || topic.IsInternal && requested == nil {
			continue
		}
		if topic.Err != sarama.ErrNoError {
			return fmt.Errorf("describing topic %s: %w", topic.Name, topic.Err)
		}
		m.Partitions[topic.Name] = int32(len(topic.Partitions))
		m.TopicIDs[topic.Name] = topicIDText(topic.Uuid)
		for _, partition := range topic.Partitions {
			tp := connect.TopicPartition{Topic: topic.Name, Partition: partition.ID}
			m.leaders[tp] = addresses[partition.Leader]
			m.epochs[tp] = partition.LeaderEpoch
			if reply.Version < firstWithEpochs {
				m.epochs[tp] = NoEpoch
			}
		}
	}
	return nil
}

// PositionAt returns the position of an offset in a partition as it is now.
func (m *Metadata) PositionAt(tp connect.TopicPartition, offset int64) Position {
	return Position{Offset: offset, Epoch: m.epochs[tp], TopicID: m.TopicIDs[tp.Topic]}
}

// PartitionsOf lists a topic's partitions.
func (m *Metadata) PartitionsOf(topic string) []connect.TopicPartition {
	partitions := make([]connect.TopicPartition, m.Partitions[topic])
	for i := range partitions {
		partitions[i] = connect.TopicPartition{Topic: topic, Partition: int32(i)}
	}
	return partitions
}

// byLeader groups partitions by their leader's address, which is "" for none.
func (c *Client) byLeader(ctx context.Context, partitions []connect.TopicPartition) (map[string][]connect.TopicPartition, error) {
	topics := slices.Collect(maps.Keys(ByTopic(partitions)))
	m, err := c.metadataOnce(ctx, topics)
	if err != nil {
		return nil, err
	}
	c.askOtherBrokers(ctx, m, topics)
	groups := map[string][]connect.TopicPartition{}
	for _, tp := range partitions {
		groups[m.leaders[tp]] = append(groups[m.leaders[tp]], tp)
	}
	return groups, nil
}

// ByTopic groups partition numbers by topic.
func ByTopic(partitions []connect.TopicPartition) map[string][]int32 {
	topics := map[string][]int32{}
	for _, tp := range partitions {
		topics[tp.Topic] = append(topics[tp.Topic], tp.Partition)
	}
	return topics
}
