package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/IBM/sarama"
)

// TopicSetting returns the value in force of one of a topic's settings.
func (c *Client) TopicSetting(ctx context.Context, topic, name string) (string, error) {
	return retry(ctx, c, func() (string, error) { return c.topicSettingOnce(ctx, topic, name) })
}

// MaxMessageBytes returns the largest batch that a topic takes, or would take
// if the broker created it.
func (c *Client) MaxMessageBytes(ctx context.Context, topic string) (int, error) {
	text, err := c.topicSettingOnce(ctx, topic, "max.message.bytes")
	if errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
		text, err = c.brokerSetting(ctx, "message.max.bytes")
	}
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(text)
}

// brokerSetting asks any broker for its own setting.
func (c *Client) brokerSetting(ctx context.Context, name string) (string, error) {
	reply, err := sendToAny(ctx, c, (*sarama.Broker).GetMetadata, &sarama.MetadataRequest{Version: 8, Topics: []string{}})
	if err != nil || len(reply.Brokers) == 0 {
		return "", cmp.Or(err, sarama.ErrOutOfBrokers)
	}
	broker := reply.Brokers[0]
	settings, err := send(ctx, c, broker.Addr(), 0, (*sarama.Broker).DescribeConfigs,
		settingRequest(sarama.BrokerResource, strconv.Itoa(int(broker.ID())), name))
	if err != nil {
		return "", err
	}
	return settingIn(settings, name)
}

func (c *Client) topicSettingOnce(ctx context.Context, topic, name string) (string, error) {
	reply, err := sendToAny(ctx, c, (*sarama.Broker).DescribeConfigs, settingRequest(sarama.TopicResource, topic, name))
	if err != nil {
		return "", err
	}
	return settingIn(reply, name)
}

func settingRequest(kind sarama.ConfigResourceType, resource, name string) *sarama.DescribeConfigsRequest {
	return &sarama.DescribeConfigsRequest{Version: 2, Resources: []*sarama.ConfigResource{{Type: kind, Name: resource, ConfigNames: []string{name}}}}
}

func settingIn(reply *sarama.DescribeConfigsResponse, name string) (string, error) {
	for _, resource := range reply.Resources {
		if err := errorOf(sarama.KError(resource.ErrorCode)); err != nil {
			return "", fmt.Errorf("reading %s of %s: %w", name, resource.Name, err)
		}
		for _, entry := range resource.Configs {
			if entry.Name == name {
				return entry.Value, nil
			}
		}
	}
	return "", permanentError{fmt.Errorf("the broker does not report %s", name)}
}
