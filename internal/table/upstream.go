package table

import (
	"context"
	"time"
)

// Upstream is what a worker's [connect.Upstream] also offers to the built-in sinks.
type Upstream interface {
	// TableSources returns the names of the cluster's connectors that are a [connect.TableSource].
	TableSources() []string
	// ConfigVersion changes whenever a connector's config does.
	ConfigVersion(connector string) string
	// OpenSource connects to a source's database, and builds the route from it to this sink. The caller closes its Database.
	OpenSource(ctx context.Context, connector string, layout Layout) (*Source, error)
	// Losses returns the records that any task of this sink has missed or skipped.
	// A loss is listed before the sink commits an offset beyond it.
	Losses(ctx context.Context) ([]TopicLoss, error)
}

// TopicLoss says that a sink has not written some records of a Kafka topic.
type TopicLoss struct {
	Topic string
	// ID tells the loss from the sink's others.
	ID    string
	Cause string
	Time  time.Time
}
