package kafka

import (
	"context"
	"fmt"
	"strconv"

	"github.com/IBM/sarama"

	"github.com/millrace-cdc/millrace/connect"
)

// BrokerDefault leaves a new topic's partition count or replication to the broker.
const BrokerDefault = -1

// TopicSpec is how a missing topic is created.
type TopicSpec struct {
	Name                    string
	Partitions, Replication int
	Settings                connect.Props
	// Origin names the settings that the spec came from, for error messages.
	Origin string
}

// EnsureTopic creates the topic unless it exists, and returns its partitions.
func (c *Client) EnsureTopic(ctx context.Context, spec TopicSpec) ([]connect.TopicPartition, error) {
	return retry(ctx, c, func() ([]connect.TopicPartition, error) {
		m, err := c.metadataOnce(ctx, []string{spec.Name})
		if err != nil {
			return nil, err
		}
		if m.Partitions[spec.Name] == 0 {
			if err := c.createTopic(ctx, m.controller, spec); err != nil {
				return nil, err
			}
			m, err = c.metadataOnce(ctx, []string{spec.Name})
			if err != nil {
				return nil, err
			}
		}
		if m.Partitions[spec.Name] == 0 {
			return nil, fmt.Errorf("topic %s was created but is not visible yet: %w", spec.Name, sarama.ErrUnknownTopicOrPartition)
		}
		return m.PartitionsOf(spec.Name), nil
	})
}

func (c *Client) createTopic(ctx context.Context, controller string, spec TopicSpec) error {
	detail := &sarama.TopicDetail{
		NumPartitions:     int32(spec.Partitions),
		ReplicationFactor: int16(spec.Replication),
		ConfigEntries:     map[string]*string{},
	}
	for key := range spec.Settings {
		detail.ConfigEntries[key] = new(spec.Settings.Get(key))
	}
	reply, err := send(ctx, c, controller, 0, (*sarama.Broker).CreateTopics, &sarama.CreateTopicsRequest{
		Version: 4, TopicDetails: map[string]*sarama.TopicDetail{spec.Name: detail}, Timeout: c.config.RequestTimeout,
	})
	if err != nil {
		return err
	}
	failure := reply.TopicErrors[spec.Name]
	if failure == nil || failure.Err == sarama.ErrNoError || failure.Err == sarama.ErrTopicAlreadyExists {
		return nil
	}
	const firstWithDefaults = 4
	if reply.Version < firstWithDefaults && (spec.Partitions == BrokerDefault || spec.Replication == BrokerDefault) {
		spec.Partitions = c.orBrokerDefault(ctx, spec.Partitions, "num.partitions")
		spec.Replication = c.orBrokerDefault(ctx, spec.Replication, "default.replication.factor")
		return c.createTopic(ctx, controller, spec)
	}
	return fmt.Errorf("cannot create topic %s: %w; create it by hand or change %s", spec.Name, failure, spec.Origin)
}

// orBrokerDefault is for Kafka before 2.4, which does not accept [BrokerDefault].
func (c *Client) orBrokerDefault(ctx context.Context, count int, setting string) int {
	if count != BrokerDefault {
		return count
	}
	text, _ := c.brokerSetting(ctx, setting)
	count, _ = strconv.Atoi(text)
	return max(count, 1) // Kafka's own default, if the client may not ask
}
