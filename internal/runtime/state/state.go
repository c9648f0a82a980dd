// Package state keeps a cluster's configs, source offsets and statuses in
// Connect's three compacted topics, in the formats that Java workers use.
package state

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// Config names the three topics.
type Config struct {
	ConfigTopic, OffsetTopic, StatusTopic kafka.TopicSpec
	CreateTopics                          bool
	Clients                               Clients
}

// Clients is the client settings with which a state topic is reached.
type Clients struct {
	Admin    kafka.Config
	Producer kafka.ProducerConfig
	Consumer kafka.ConsumerConfig
}

// Define implements [connect.Configurable].
func (c *Config) Define(d *connect.ConfigDef) {
	c.ConfigTopic.Partitions = 1
	defineTopic(d, &c.ConfigTopic, "config", "connector and task configs")
	defineTopic(d, &c.OffsetTopic, "offset", "source offsets")
	defineTopic(d, &c.StatusTopic, "status", "connector and task statuses")
	d.Int(&c.OffsetTopic.Partitions, "offset.storage.partitions", "Partitions of a new offset topic; -1 is the broker's default.").Default("25").Min(-1)
	d.Int(&c.StatusTopic.Partitions, "status.storage.partitions", "Partitions of a new status topic; -1 is the broker's default.").Default("5").Min(-1)
	d.Bool(&c.CreateTopics, "internal.topics.automatic.creation.enable", "Whether the worker creates the config, offset and status topics.").Default("true")
	d.Rule(func() {
		if name := c.OffsetTopic.Name; name != "" && name == c.ConfigTopic.Name {
			d.Reject("offset.storage.topic", "must differ from config.storage.topic")
		}
		if name := c.StatusTopic.Name; name != "" && (name == c.ConfigTopic.Name || name == c.OffsetTopic.Name) {
			d.Reject("status.storage.topic", "must differ from the config and offset topics")
		}
		// The worker's own clients take unprefixed keys, but not those that would weaken them.
		props := d.Props().With(connect.Props{"acks": "all", "linger.ms": "0", "isolation.level": "read_committed"})
		for _, client := range []connect.Configurable{&c.Clients.Admin, &c.Clients.Producer, &c.Clients.Consumer} {
			for _, problem := range connect.Validate(client, props) {
				d.Reject(problem.Key, problem.Reason)
			}
		}
	})
}

func defineTopic(d *connect.ConfigDef, spec *kafka.TopicSpec, kind, content string) {
	prefix := kind + ".storage."
	d.String(&spec.Name, prefix+"topic", "The compacted topic that holds "+content+".").Required()
	d.Int(&spec.Replication, prefix+"replication.factor", "Replicas of a new "+kind+" topic; -1 is the broker's default.").Default("3").Min(-1)
	d.Rule(func() {
		spec.Origin = prefix + "replication.factor"
		spec.Settings = connect.Props{"cleanup.policy": "compact"}
		for key, value := range d.Props().Under(prefix) {
			key = strings.ToLower(key)
			switch key {
			case "topic", "partitions", "replication.factor", "cleanup.policy", "file.filename":
			default:
				spec.Settings[key] = value
			}
		}
	})
}

// Stores is a worker's view of the three topics.
type Stores struct {
	Configs  *ConfigStore
	Offsets  *OffsetStore
	Statuses *StatusStore
}

// startTimeout is how long a starting worker waits for a state topic whose brokers are down.
const startTimeout = 5 * time.Minute

// Open creates the topics if need be and reads them to their ends.
func Open(ctx context.Context, config *Config, logger *slog.Logger) (*Stores, error) {
	stores := &Stores{Configs: newConfigStore(logger), Offsets: newOffsetStore(logger), Statuses: newStatusStore(logger)}
	open := func(t *topic, spec kafka.TopicSpec) error {
		t.openTimeout = startTimeout
		return t.open(ctx, &config.Clients, spec, config.CreateTopics)
	}
	err := open(&stores.Offsets.topic, config.OffsetTopic)
	if err == nil {
		err = open(&stores.Statuses.topic, config.StatusTopic)
	}
	if err == nil {
		err = open(&stores.Configs.topic, config.ConfigTopic)
	}
	if n := len(stores.Configs.partitions); err == nil && n != 1 {
		err = fmt.Errorf("config topic %s has %d partitions and needs exactly one; name a new topic in config.storage.topic", config.ConfigTopic.Name, n)
	}
	if err != nil {
		stores.Close()
		return nil, err
	}
	stores.Configs.endReplay()
	stores.Offsets.endReplay()
	return stores, nil
}

// Err returns why a topic can no longer be read, or nil.
func (s *Stores) Err() error {
	return errors.Join(s.Configs.err(), s.Offsets.err(), s.Statuses.err())
}

// Close stops reading and writing.
func (s *Stores) Close() {
	s.Configs.ReleaseWrites()
	s.Configs.Close()
	s.Offsets.Close()
	s.Statuses.Close()
}
