package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

// The REST API shows a sink's offsets in the shape of a source's, with these JSON members.
const (
	topicMember     = "kafka_topic"
	partitionMember = "kafka_partition"
	offsetMember    = "kafka_offset"
)

// offsetStore is where one connector's offsets are kept: a topic for a source, and the consumer group for a sink.
type offsetStore interface {
	All(ctx context.Context) ([]connect.SourcePosition, error)
	// Write deletes the positions that have no offset.
	Write(ctx context.Context, positions []connect.SourcePosition) error
	reset(ctx context.Context) error
}

// Offsets reads and changes the committed offsets of sources and sinks.
type Offsets struct {
	host    *task.Host
	configs *Configs
	leader  *leaderAccess
	fencer  *Fencer
}

// Read returns a connector's committed offsets.
func (o *Offsets) Read(ctx context.Context, name string) (positions []connect.SourcePosition, err error) {
	stored, err := o.configs.Connector(ctx, name)
	if err != nil {
		return nil, err
	}
	err = o.withOffsets(ctx, stored, func(store offsetStore) error {
		positions, err = store.All(ctx)
		return err
	})
	return positions, err
}

// Alter replaces offsets of a stopped connector. A position without an offset deletes.
func (o *Offsets) Alter(ctx context.Context, name string, positions []connect.SourcePosition) error {
	return o.changeOffsets(ctx, name, func(store offsetStore) error { return store.Write(ctx, positions) })
}

// Reset deletes all offsets of a stopped connector.
func (o *Offsets) Reset(ctx context.Context, name string) error {
	return o.changeOffsets(ctx, name, func(store offsetStore) error { return store.reset(ctx) })
}

func (o *Offsets) changeOffsets(ctx context.Context, name string, change func(offsetStore) error) error {
	err := o.leader.changeConnector(ctx, name, func(stored state.Connector) error {
		if stored.Target != state.TargetStopped || len(stored.Tasks) > 0 {
			return refuse(Invalid, "Connectors must be in the STOPPED state before their offsets can be modified. "+
				"This can be done for the specified connector by issuing a 'PUT' request to the '/connectors/%s/stop' endpoint", name)
		}
		return o.withOffsets(ctx, stored, func(store offsetStore) error {
			if _, isSource := store.(sourceOffsets); isSource && o.host.Spec.ExactlyOnce == spec.ExactlyOnceEnabled {
				if err := o.fencer.fence(ctx, stored); err != nil {
					return err
				}
			}
			if err := change(store); err != nil {
				return err
			}
			return o.host.Stores.Statuses.ForgetOffsets(ctx, name)
		})
	})
	if errors.Is(err, kafka.ErrGroupActive) {
		return fmt.Errorf("%w; a task of a dead worker counts until its session times out, so try again shortly", err)
	}
	return err
}

func (o *Offsets) withOffsets(ctx context.Context, stored state.Connector, use func(offsetStore) error) error {
	parsed, err := o.host.Spec.Parse(stored.Config)
	if err != nil {
		return err
	}
	if parsed.Sink != nil {
		client := kafka.NewClient(parsed.Admin)
		defer client.Close()
		return use(sinkOffsets{client: client, group: parsed.Consumer.Group.ID, connector: stored.Name, statuses: o.host.Stores.Statuses})
	}
	offsets, release, err := o.host.SourceOffsets(ctx, parsed)
	if err != nil {
		return err
	}
	defer release()
	return use(sourceOffsets{offsets})
}

type sourceOffsets struct{ state.SourceOffsets }

func (s sourceOffsets) reset(ctx context.Context) error {
	positions, err := s.All(ctx)
	if err != nil {
		return err
	}
	for i := range positions {
		positions[i].Offset = nil
	}
	return s.Write(ctx, positions)
}

type sinkOffsets struct {
	client           *kafka.Client
	group, connector string
	statuses         *state.StatusStore
}

// SinkPosition returns a sink's offset in the form that the REST API has for it.
func SinkPosition(tp connect.TopicPartition, offset int64) connect.SourcePosition {
	return connect.SourcePosition{
		Partition: connect.SourcePartition{topicMember: tp.Topic, partitionMember: tp.Partition},
		Offset:    connect.SourceOffset{offsetMember: offset},
	}
}

func (s sinkOffsets) All(ctx context.Context) ([]connect.SourcePosition, error) {
	commits, err := s.client.Committed(ctx, s.group)
	var positions []connect.SourcePosition
	for _, tp := range slices.SortedFunc(maps.Keys(commits), connect.TopicPartition.Compare) {
		positions = append(positions, SinkPosition(tp, commits[tp].Offset))
	}
	return positions, err
}

func (s sinkOffsets) Write(ctx context.Context, positions []connect.SourcePosition) error {
	commits := kafka.Commits{}
	var deleted []connect.TopicPartition
	for _, position := range positions {
		topic, _ := position.Partition[topicMember].(string)
		partition, ok := wholeNumber(position.Partition[partitionMember], math.MaxInt32)
		if topic == "" || !ok {
			return refuse(Invalid, "A sink's partition needs %s, a topic's name, and %s, a number from 0", topicMember, partitionMember)
		}
		tp := connect.TopicPartition{Topic: topic, Partition: int32(partition)}
		if position.Offset == nil {
			deleted = append(deleted, tp)
		} else if offset, ok := wholeNumber(position.Offset[offsetMember], math.MaxInt64); ok {
			commits[tp] = connect.Commit{Offset: offset}
		} else {
			return refuse(Invalid, "A sink's offset needs %s, a number from 0, or must itself be null", offsetMember)
		}
	}
	if len(commits) > 0 {
		if err := s.storeJumps(ctx, commits); err != nil {
			return err
		}
		if err := s.client.SetCommitted(ctx, s.group, commits); err != nil {
			return err
		}
	}
	if len(deleted) > 0 {
		return s.client.DeleteCommitted(ctx, s.group, deleted)
	}
	return nil
}

func (s sinkOffsets) reset(ctx context.Context) error { return s.client.DeleteGroup(ctx, s.group) }

// wholeNumber reads a number, quoted or not, from 0 to most.
func wholeNumber(value any, most int64) (int64, bool) {
	n, err := strconv.ParseInt(fmt.Sprint(value), 10, 64)
	return n, err == nil && n >= 0 && n <= most
}

// storeJumps stores a loss for each topic in which the new commits pass over records.
func (s sinkOffsets) storeJumps(ctx context.Context, commits kafka.Commits) error {
	before, err := s.client.Committed(ctx, s.group)
	if err != nil {
		return err
	}
	causes := map[string]string{}
	for tp, commit := range commits {
		if old, exists := before[tp]; exists && old.Offset < commit.Offset {
			causes[tp.Topic] = fmt.Sprintf("the sink's offset in %s was moved forward from %d to %d", tp, old.Offset, commit.Offset)
		}
	}
	return s.statuses.PutLosses(ctx, s.connector, state.LossByOperator, causes)
}
