package task

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/logging"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// Config is the worker's settings for all its tasks.
type Config struct {
	FlushTimeout time.Duration
	// Grace is how long a stopping task has to finish and commit.
	Grace       time.Duration
	TrackTopics bool
	MemoryBytes int64
}

// Define implements [connect.Configurable].
func (c *Config) Define(d *connect.ConfigDef) {
	d.Millis(&c.FlushTimeout, "offset.flush.timeout.ms", "How long a source waits for one commit of its offsets; 0 means the default.").Default("5000").Min(0)
	d.Rule(func() { c.FlushTimeout = cmp.Or(c.FlushTimeout, 5*time.Second) })
	d.Millis(&c.Grace, "task.shutdown.graceful.timeout.ms", "How long a stopping task has to finish and commit.").Default("5000").Min(0)
	d.Bool(&c.TrackTopics, "topic.tracking.enable", "Whether the topics that each connector uses are recorded.").Default("true")
	d.Long(&c.MemoryBytes, "millrace.memory.budget.bytes", "How many bytes all the sinks of a worker may buffer together.").Default("268435456").Min(1 << 20)
}

// Host is what the tasks of one worker share.
type Host struct {
	Config  Config
	Spec    *spec.Worker
	State   *state.Config
	Stores  *state.Stores
	Loggers *logging.Loggers
	Memory  *connect.Budget
	Metrics *Metrics

	// tasks holds each [*Task] under its id.
	tasks sync.Map
	past  past
}

// SourceOffsets opens a source connector's offsets. Call release afterwards.
func (h *Host) SourceOffsets(ctx context.Context, c *spec.Connector) (offsets state.SourceOffsets, release func(), err error) {
	offsets = state.SourceOffsets{Connector: c.Name, Shared: h.Stores.Offsets}
	topic := h.State.OffsetTopic
	topic.Name = cmp.Or(c.Source.OffsetsTopic, topic.Name)
	// The offsets go to the Kafka cluster that gets the records, since a transaction cannot span two clusters.
	followRecords := c.Source.OffsetsTopic != "" || h.Spec.ExactlyOnce == spec.ExactlyOnceEnabled
	inOtherCluster := followRecords && !slices.Equal(c.Producer.Brokers, h.State.Clients.Producer.Brokers)
	if topic.Name == offsets.Shared.Topic() && !inOtherCluster {
		return offsets, func() {}, nil
	}
	clients := &state.Clients{Admin: c.Admin, Producer: c.Producer, Consumer: c.Consumer}
	clients.Producer.Acks = "all"
	clients.Producer.Linger = 0
	clients.Consumer.Isolation = "read_committed"
	offsets.Own, err = state.OpenOffsetStore(ctx, clients, topic, h.Loggers.Named("millrace.state"))
	if err != nil {
		return offsets, nil, err
	}
	return offsets, offsets.Own.Close, nil
}

// TransactionalID returns the id under which an exactly-once source task writes.
func (h *Host) TransactionalID(id state.WorkID) string { return h.Spec.GroupID + "-" + id.String() }
