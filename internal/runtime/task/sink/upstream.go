package sink

import (
	"context"
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

// upstream implements [connect.Upstream].
type upstream struct {
	host   *task.Host
	sink   *spec.Connector
	client *kafka.Client
}

func (u upstream) SourceOffsets(ctx context.Context, connector string) ([]connect.SourcePosition, error) {
	stored, exists := u.host.Stores.Configs.Snapshot().Connectors[connector]
	if !exists {
		return nil, fmt.Errorf("the cluster has no connector %s", connector)
	}
	source, err := u.host.Spec.Parse(stored.Config)
	if err != nil {
		return nil, fmt.Errorf("the config of %s: %w", connector, err)
	}
	if source.Source == nil {
		return nil, fmt.Errorf("%s is no source", connector)
	}
	offsets, release, err := u.host.SourceOffsets(ctx, source)
	if err != nil {
		return nil, err
	}
	defer release()
	return offsets.All(ctx)
}

func (u upstream) Extents(ctx context.Context) (map[connect.TopicPartition]connect.Extent, error) {
	return u.client.Extents(ctx, u.sink.Consumer.Group.ID, u.sink.Sink.Topics, u.sink.Sink.Reads)
}
