package sink

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/route"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
	"github.com/millrace-cdc/millrace/internal/table"
)

// upstream implements [table.Upstream].
type upstream struct {
	host    *task.Host
	sink    *spec.Connector
	client  *kafka.Client
	logs    connect.LogOpener
	skips   *skips
	taskCtx context.Context

	mu sync.Mutex
	// tableSources are those of the snapshot of configs listedFrom.
	tableSources []string
	listedFrom   *state.Snapshot
}

var _ table.Upstream = (*upstream)(nil)

func (u *upstream) source(connector string) (*spec.Connector, error) {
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
	return source, nil
}

func (u *upstream) SourceOffsets(ctx context.Context, connector string) ([]connect.SourcePosition, error) {
	source, err := u.source(connector)
	if err != nil {
		return nil, err
	}
	offsets, release, err := u.host.SourceOffsets(ctx, source)
	if err != nil {
		return nil, err
	}
	defer release()
	return offsets.All(ctx)
}

func (u *upstream) Extents(ctx context.Context) (map[connect.TopicPartition]connect.Extent, error) {
	return u.client.Extents(ctx, u.sink.Consumer.Group.ID, u.sink.Sink.Topics, u.sink.Sink.Reads)
}

func (u *upstream) TableSources() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	configs := u.host.Stores.Configs.Snapshot()
	if configs == u.listedFrom {
		return u.tableSources
	}
	u.tableSources, u.listedFrom = nil, configs
	for name, stored := range configs.Connectors {
		if u.isTableSource(stored.Config) {
			u.tableSources = append(u.tableSources, name)
		}
	}
	slices.Sort(u.tableSources)
	return u.tableSources
}

// isTableSource goes by the class alone, so that a source with a mistake in its config is still listed.
func (u *upstream) isTableSource(config connect.Props) bool {
	plugin, err := u.host.Spec.PluginOf(config)
	if err != nil {
		return false
	}
	_, ok := plugin.Instance().(connect.TableSource)
	return ok
}

func (u *upstream) ConfigVersion(connector string) string {
	stored, exists := u.host.Stores.Configs.Snapshot().Connectors[connector]
	if !exists {
		return ""
	}
	return strconv.FormatInt(stored.Revision, 10)
}

func (u *upstream) OpenSource(ctx context.Context, connector string, layout table.Layout) (*table.Source, error) {
	source, err := u.source(connector)
	if err != nil {
		return nil, err
	}
	database, err := source.OpenDatabase(ctx, u.logs)
	if err != nil {
		return nil, err
	}
	toSink, err := route.New(u.taskCtx, source, u.sink, layout)
	if err != nil {
		return nil, errors.Join(err, database.Close())
	}
	return &table.Source{Connector: connector, Database: database, Route: toSink}, nil
}

// Progress reads the status topic last, since a task stores a loss there before it commits beyond it.
func (u *upstream) Progress(ctx context.Context, topics []string) (map[connect.TopicPartition]table.Progress, error) {
	extents, err := u.client.Extents(ctx, u.sink.Consumer.Group.ID, topics, u.sink.Sink.Reads)
	if err != nil {
		return nil, err
	}
	metadata, err := u.client.Metadata(ctx, topics)
	if err != nil {
		return nil, err
	}
	statuses := u.host.Stores.Statuses
	if err := statuses.ReadToEnd(ctx); err != nil {
		return nil, err
	}
	progress := make(map[connect.TopicPartition]table.Progress, len(extents))
	for tp, extent := range extents {
		progress[tp] = table.Progress{Settled: settledOffset(extent, metadata.TopicIDs[tp.Topic], statuses.Progress(u.sink.Name, tp)), End: extent.End}
	}
	for _, topic := range topics {
		first := connect.TopicPartition{Topic: topic}
		if _, exists := extents[first]; !exists && statuses.Progress(u.sink.Name, first).Offset != connect.NoOffset {
			progress[first] = table.Progress{Settled: connect.NoOffset}
		}
	}
	return progress, nil
}

// settledOffset counts records that Kafka has removed only once a task has noticed, and so has stored their loss.
func settledOffset(extent connect.Extent, topicID string, remembered state.Progress) int64 {
	if topicID != "" && remembered.TopicID != "" && topicID != remembered.TopicID {
		return connect.NoOffset
	}
	return max(0, extent.Committed, min(remembered.Offset, extent.Oldest))
}

func (u *upstream) Losses() []table.TopicLoss { return u.host.Stores.Statuses.Losses(u.sink.Name) }

func (u *upstream) StoreSkips(ctx context.Context, offsets kafka.Commits) error {
	return u.skips.storeBefore(ctx, offsets)
}

func (u *upstream) AddLoss(ctx context.Context, topic, id, cause string) error {
	if id != "" {
		return kafka.ForTask(u.host.Stores.Statuses.PutNamedLoss(ctx, u.sink.Name, topic, id, cause))
	}
	return kafka.ForTask(u.host.Stores.Statuses.PutLosses(ctx, u.sink.Name, state.LossBySink, map[string]string{topic: cause}))
}
