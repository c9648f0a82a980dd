package kafka

import (
	"encoding/base64"
	"net"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// longestTimeout is the most that franz-go waits for a reply.
	longestTimeout = 15 * time.Minute
	// metadataInterval is how often franz-go may ask for metadata while it lacks that of a topic.
	metadataInterval = 100 * time.Millisecond
)

// franzOptions are those of every franz-go client.
func (c *Config) franzOptions() []kgo.Opt {
	return append(c.Security.FranzOptions(),
		kgo.SeedBrokers(c.Brokers...),
		kgo.ClientID(c.ClientID),
		kgo.DisableClientMetrics(),
		kgo.DialTimeout(dialTimeout),
		kgo.MetadataMinAge(metadataInterval),
	)
}

func (c *ConsumerConfig) isolationLevel() kgo.IsolationLevel {
	if c.ReadsCommitted() {
		return kgo.ReadCommitted()
	}
	return kgo.ReadUncommitted()
}

func addressOf(broker kgo.BrokerMetadata) string {
	return net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
}

// topicIDText writes a topic's id as Kafka's tools do, and returns "" for none.
func topicIDText(id [16]byte) string {
	if id == [16]byte{} {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}

func topicIDBytes(text string) (id [16]byte) {
	decoded, _ := base64.RawURLEncoding.DecodeString(text) // it is from topicIDText
	copy(id[:], decoded)
	return id
}
