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
)

// The members under which a sink's offsets take the shape of a source's.
const (
	topicMember     = "kafka_topic"
	partitionMember = "kafka_partition"
	offsetMember    = "kafka_offset"
)

// offsetKeeper is where one connector's offsets are.
type offsetKeeper interface {
	All(ctx context.Context) ([]connect.SourcePosition, error)
	// Write deletes the positions that have no offset.
	Write(ctx context.Context, positions []connect.SourcePosition) error
	reset(ctx context.Context) error
}

// Offsets returns the committed offsets of a source or a sink.
func (w *Worker) Offsets(ctx context.Context, name string) (positions []connect.SourcePosition, err error) {
	stored, err := w.Connector(ctx, name)
	if err != nil {
		return nil, err
	}
	err = w.withOffsets(ctx, stored, func(keeper offsetKeeper) error {
		positions, err = keeper.All(ctx)
		return err
	})
	return positions, err
}

// AlterOffsets replaces offsets of a stopped connector. A position without an offset deletes.
func (w *Worker) AlterOffsets(ctx context.Context, name string, positions []connect.SourcePosition) error {
	return w.changeOffsets(ctx, name, func(keeper offsetKeeper) error { return keeper.Write(ctx, positions) })
}

// ResetOffsets deletes all offsets of a stopped connector.
func (w *Worker) ResetOffsets(ctx context.Context, name string) error {
	return w.changeOffsets(ctx, name, func(keeper offsetKeeper) error { return keeper.reset(ctx) })
}

func (w *Worker) changeOffsets(ctx context.Context, name string, change func(offsetKeeper) error) error {
	err := w.changeConnector(ctx, name, func(stored state.Connector) error {
		if stored.Target != state.TargetStopped || len(stored.Tasks) > 0 {
			return refuse(Invalid, "Connectors must be in the STOPPED state before their offsets can be modified. "+
				"This can be done for the specified connector by issuing a 'PUT' request to the '/connectors/%s/stop' endpoint", name)
		}
		return w.withOffsets(ctx, stored, func(keeper offsetKeeper) error {
			if _, isSource := keeper.(sourceOffsets); isSource && w.config.Spec.ExactlyOnce == spec.ExactlyOnceEnabled {
				if err := w.fence(ctx, stored); err != nil {
					return err
				}
			}
			if err := change(keeper); err != nil {
				return err
			}
			return w.stores.Statuses.ForgetOffsets(ctx, name)
		})
	})
	if errors.Is(err, kafka.ErrGroupActive) {
		return fmt.Errorf("%w; a task of a dead worker counts until its session times out, so try again shortly", err)
	}
	return err
}

func (w *Worker) withOffsets(ctx context.Context, stored state.Connector, use func(offsetKeeper) error) error {
	parsed, err := w.config.Spec.Parse(stored.Config)
	if err != nil {
		return err
	}
	if parsed.Sink != nil {
		client := kafka.NewClient(parsed.Admin)
		defer client.Close()
		return use(sinkOffsets{client, parsed.Consumer.Group.ID})
	}
	offsets, release, err := w.host.SourceOffsets(ctx, parsed)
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
	client *kafka.Client
	group  string
}

func (s sinkOffsets) All(ctx context.Context) ([]connect.SourcePosition, error) {
	commits, err := s.client.Committed(ctx, s.group)
	var positions []connect.SourcePosition
	for _, tp := range slices.SortedFunc(maps.Keys(commits), connect.TopicPartition.Compare) {
		positions = append(positions, connect.SourcePosition{
			Partition: connect.SourcePartition{topicMember: tp.Topic, partitionMember: tp.Partition},
			Offset:    connect.SourceOffset{offsetMember: commits[tp].Offset},
		})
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
