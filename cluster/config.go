package cluster

import (
	"cmp"
	"time"

	"github.com/millrace-cdc/millrace/cluster/internal/gossip"
	"github.com/millrace-cdc/millrace/cluster/internal/protocol"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

// Config is a worker's settings, except those of its REST API.
type Config struct {
	Spec   spec.Worker
	state  state.Config
	tasks  task.Config
	group  kafka.GroupConfig
	gossip gossip.Config

	protocol        string
	maxDelay        time.Duration
	syncTimeout     time.Duration
	keyLifetime     time.Duration
	allowTopicReset bool
}

// Define implements [connect.Configurable].
func (c *Config) Define(d *connect.ConfigDef) {
	c.Spec.Define(d)
	c.state.Define(d)
	c.tasks.Define(d)
	c.gossip.Define(d)
	c.group.DefineTimers(d, "rebalance.timeout.ms", "60000")
	connect.Enum(d, &c.protocol, "connect.protocol", "The newest group protocol to offer. Under eager, every rebalance stops every task.",
		"sessioned", "compatible", "eager").Default("sessioned")
	d.Millis(&c.maxDelay, "scheduled.rebalance.max.delay.ms", "How long a departed worker's tasks wait for it, or a replacement, before others take them.").
		Default("300000").Min(0).Max(1<<31 - 1)
	d.Millis(&c.syncTimeout, "worker.sync.timeout.ms", "How long a rebalance waits for the worker to catch up with the config topic; 0 means the default.").
		Default("3000").Min(0)
	d.Rule(func() { c.syncTimeout = cmp.Or(c.syncTimeout, 3*time.Second) })
	d.Millis(&c.keyLifetime, "inter.worker.key.ttl.ms", "How often the key that workers share is replaced; 0 is never.").Default("3600000").Min(0)
	d.Bool(&c.allowTopicReset, "topic.tracking.allow.reset", "Whether the list of a connector's topics may be emptied.").Default("true")
	d.Rule(func() { c.group.ID = c.Spec.GroupID })
}

// newestProtocol returns the version that connect.protocol names.
func (c *Config) newestProtocol() protocol.Version { return protocol.Named(c.protocol) }
