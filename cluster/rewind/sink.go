package rewind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/table"
)

// planSink moves each partition that the sink has committed to its first record at or after a time.
// The move is nil if there is nothing to do.
func (r *Rewinder) planSink(ctx context.Context, sink *spec.Connector, target connect.LogTarget) (Move, error) {
	if target.Time.IsZero() {
		return nil, fmt.Errorf("%s is a sink, so --to must be a time", sink.Name)
	}
	planned, err := r.partitionMoves(ctx, sink, target.Time)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(r.Out, "%s will go on from the records of %s.\n", sink.Name, target.Time.UTC().Format(time.RFC3339Nano))
	r.printMoves(planned)
	if len(planned) == 0 {
		return nil, nil
	}
	if files, ok := sink.Instance().(table.FileSink); ok && files.ReplayReplacesFiles() {
		fmt.Fprintln(r.Out, "  The old objects will be deleted as their records land again.")
	}
	if mirror, ok := sink.Instance().(table.MirrorSink); ok && mirror.IsMirror() {
		fmt.Fprintln(r.Out, "  A mirror keeps the latest change of each row, so this only adds changes that it has missed. To correct rows, use millrace verify --repair.")
	}
	// The sink goes on while the user reads the plan, so a partition that needed no move then may need one by the time it has stopped.
	return func(ctx context.Context) error {
		moves, err := r.partitionMoves(ctx, sink, target.Time)
		if err == nil && !slices.Equal(moves, planned) {
			fmt.Fprintf(r.Out, "%s has gone on meanwhile:\n", sink.Name)
			r.printMoves(moves)
		}
		if err != nil || len(moves) == 0 {
			return err
		}
		var positions []connect.SourcePosition
		for _, m := range moves {
			positions = append(positions, cluster.SinkPosition(m.partition, m.to))
		}
		return r.Connector.SetOffsets(ctx, positions)
	}, nil
}

// PlanOffset shows the move of one partition of a sink to an offset.
func (r *Rewinder) PlanOffset(ctx context.Context, sink *spec.Connector, to connect.RewindOffset) (Move, error) {
	if sink.Sink == nil {
		return nil, fmt.Errorf("%s is a source, and only a sink takes TOPIC:PARTITION:OFFSET", sink.Name)
	}
	reads, err := sink.Sink.Reads(to.Topic)
	if err != nil || !reads {
		return nil, cmp.Or(err, fmt.Errorf("%s does not read the topic %s", sink.Name, to.Topic))
	}
	tp := connect.TopicPartition{Topic: to.Topic, Partition: to.Partition}
	next, err := nextOffset(ctx, sink, tp)
	if err != nil {
		return nil, err
	}
	if to.Offset > next && !r.Forward {
		return nil, fmt.Errorf("%s has come only to offset %d of %s, so records would be passed over; if that is meant, use millrace rewind --forward", sink.Name, next, tp)
	}
	fmt.Fprintf(r.Out, "%s will go on from offset %d of %s.\n", sink.Name, to.Offset, tp)
	if to.Offset > next {
		fmt.Fprintf(r.Out, "  The records from offset %d up to there will NOT land.\n", next)
	}
	return func(ctx context.Context) error {
		return r.Connector.SetOffsets(ctx, []connect.SourcePosition{cluster.SinkPosition(tp, to.Offset)})
	}, nil
}

// nextOffset returns the first offset that Kafka still has and the sink has not committed.
func nextOffset(ctx context.Context, sink *spec.Connector, tp connect.TopicPartition) (int64, error) {
	client := kafka.NewClient(sink.Admin)
	defer client.Close()
	metadata, err := client.Metadata(ctx, []string{tp.Topic})
	if err != nil {
		return 0, err
	}
	if tp.Partition < 0 || tp.Partition >= metadata.Partitions[tp.Topic] {
		return 0, fmt.Errorf("Kafka has no partition %s", tp)
	}
	committed, commitErr := client.Committed(ctx, sink.Consumer.Group.ID)
	oldest, err := client.OldestOffsets(ctx, []connect.TopicPartition{tp})
	return max(committed[tp].Offset, oldest[tp]), errors.Join(commitErr, err)
}

// partitionMove is a change of one partition's committed offset.
type partitionMove struct {
	partition connect.TopicPartition
	from, to  int64
	// toOldest means that Kafka has deleted the records before to.
	toOldest bool
}

// partitionMoves compares what the sink has committed now with where it would be at a time.
func (r *Rewinder) partitionMoves(ctx context.Context, sink *spec.Connector, at time.Time) (moves []partitionMove, _ error) {
	client := kafka.NewClient(sink.Admin)
	defer client.Close()
	committed, err := client.Committed(ctx, sink.Consumer.Group.ID)
	if err != nil {
		return nil, err
	}
	partitions, err := subscribedPartitions(ctx, client, sink, committed)
	if err != nil {
		return nil, err
	}
	// The ends come first, so that a record which arrives meanwhile is not passed over.
	ends, endErr := client.EndOffsets(ctx, partitions)
	oldest, oldestErr := client.OldestOffsets(ctx, partitions)
	wanted, err := client.OffsetsAt(ctx, partitions, at)
	if err := errors.Join(err, endErr, oldestErr); err != nil {
		return nil, err
	}
	for _, tp := range partitions {
		from, to := committed[tp].Offset, wanted[tp]
		if to == connect.NoOffset {
			to = ends[tp]
		}
		if to < from || to > from && r.Forward {
			moves = append(moves, partitionMove{partition: tp, from: from, to: to, toOldest: to == oldest[tp] && to > 0})
		}
	}
	return moves, nil
}

func (r *Rewinder) printMoves(moves []partitionMove) {
	for _, m := range moves {
		remark := ""
		if m.to > m.from {
			remark = "; the records in between will NOT land"
		} else if m.toOldest {
			remark = ", the oldest that Kafka still has"
		}
		fmt.Fprintf(r.Out, "  %s: from %d to %d%s\n", m.partition, m.from, m.to, remark)
	}
	if len(moves) == 0 {
		fmt.Fprintln(r.Out, "  It has committed no record since then, so there is nothing to do.")
	}
}

// subscribedPartitions returns the committed partitions that exist and that the sink subscribes to, in order.
func subscribedPartitions(ctx context.Context, client *kafka.Client, sink *spec.Connector, committed kafka.Commits) ([]connect.TopicPartition, error) {
	metadata, err := client.Metadata(ctx, sink.Sink.Topics)
	if err != nil {
		return nil, err
	}
	partitions := slices.SortedFunc(maps.Keys(committed), connect.TopicPartition.Compare)
	partitions = slices.DeleteFunc(partitions, func(tp connect.TopicPartition) bool {
		reads, regexErr := sink.Sink.Reads(tp.Topic)
		err = cmp.Or(err, regexErr)
		return !reads || tp.Partition >= metadata.Partitions[tp.Topic]
	})
	return partitions, err
}
