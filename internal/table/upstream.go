package table

import (
	"context"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

// Upstream is what a worker's [connect.Upstream] also offers to the built-in sinks. It is safe for concurrent use.
type Upstream interface {
	connect.Upstream
	// TableSources returns the names of the cluster's connectors that are a [connect.TableSource], in order.
	TableSources() []string
	// ConfigVersion changes whenever a connector's config does. It is "" if there is no such connector.
	ConfigVersion(connector string) string
	// OpenSource connects to a source's database, and builds the route from it to this sink. The caller closes its Database.
	OpenSource(ctx context.Context, connector string, layout Layout) (*Source, error)
	// Progress says how far the sink has come in each partition of some topics.
	Progress(ctx context.Context, topics []string) (map[connect.TopicPartition]Progress, error)
	// Losses returns the records that any task of this sink has missed or skipped. It sends no request,
	// and lists at least the losses below the offsets that an earlier call of Progress has returned.
	Losses() []TopicLoss
	// StoreSkips makes losses of the records below some offsets that errors.tolerance has skipped. A commit
	// to Kafka does that too, but comes too late for a sink that first stores its offsets elsewhere.
	StoreSkips(ctx context.Context, offsets map[connect.TopicPartition]connect.Commit) error
	// AddLoss stores a loss that only the sink itself can see. Call it before committing an offset beyond those records.
	// Losses of a topic with the same id count as one. An empty id stands for a new loss.
	AddLoss(ctx context.Context, topic, id, cause string) error
}

// Progress is how far a sink has come in one partition.
type Progress struct {
	// Settled is the offset below which each record has been written, or counts as a [TopicLoss]. It is [connect.NoOffset]
	// if the topic that the sink has read is gone, and the sink has not yet begun on a new one of that name.
	Settled int64
	End     int64
}

// TopicLoss says that a sink has not written some records of a Kafka topic.
// A later loss of the same topic may take its place, since whatever mends that one mends this one too.
type TopicLoss struct {
	Topic string `json:"topic"`
	// ID tells the loss from the sink's others.
	ID    string    `json:"id"`
	Cause string    `json:"cause"`
	Time  time.Time `json:"time"`
	// Recurs means that such losses may come with every commit.
	Recurs bool `json:"recurs,omitempty"`
}
