package kafka

import (
	"context"
	"fmt"
	"strings"
)

// TopicNames tells beforehand why the broker will not create a topic for a producer, which the broker itself never says.
// It is for one goroutine at a time.
type TopicNames struct {
	Client *Client
	// byCollisionKey holds the topics that existed at first, and those checked since, by their names with dots
	// replaced by underscores. Kafka refuses two topics that are equal in that form.
	byCollisionKey map[string]string
	noAutoCreate   bool
}

// Check returns an error if a topic does not exist and will not be created. callerCreates means that the caller creates missing topics.
func (n *TopicNames) Check(ctx context.Context, topic string, callerCreates bool) error {
	if n.byCollisionKey == nil {
		n.load(ctx)
	}
	other := n.byCollisionKey[collisionKey(topic)]
	if other == topic {
		return nil
	}
	if other != "" {
		return permanentError{fmt.Errorf("topic %s cannot exist beside topic %s, since Kafka takes dots and underscores for the same; "+
			"give one of them another name with a RegexRouter, or delete the one that is not needed", topic, other)}
	}
	if n.noAutoCreate && !callerCreates {
		if metadata, err := n.Client.Metadata(ctx, []string{topic}); err == nil && metadata.Partitions[topic] == 0 {
			return errNotCreated(topic)
		}
	}
	n.byCollisionKey[collisionKey(topic)] = strings.Clone(topic)
	return nil
}

// load ignores errors, since the client may not be allowed to describe topics or brokers.
func (n *TopicNames) load(ctx context.Context) {
	n.byCollisionKey = map[string]string{}
	if metadata, err := n.Client.metadataOnce(ctx, nil); err == nil {
		for topic := range metadata.Partitions {
			n.byCollisionKey[collisionKey(topic)] = topic
		}
	}
	setting, _ := n.Client.brokerSetting(ctx, "auto.create.topics.enable")
	n.noAutoCreate = setting == "false"
}

func collisionKey(topic string) string { return strings.ReplaceAll(topic, ".", "_") }

func errNotCreated(topic string) error {
	return fmt.Errorf("topic %s does not exist and the broker does not create it; create it, or give the connector "+
		"topic.creation.default.partitions and topic.creation.default.replication.factor", topic)
}
