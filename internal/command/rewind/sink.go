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
	"github.com/millrace-cdc/millrace/internal/command/pipeline"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/table"
)

// planSink moves each partition that the sink has committed to its first record at or after a time.
// The move is nil if there is nothing to do.
func (r *rewinder) planSink(ctx context.Context, sink *pipeline.Connector, target connect.LogTarget) (move, error) {
	if target.Time.IsZero() {
		return nil, fmt.Errorf("%s is a sink, so --to must be a time", sink.Name)
	}
	client := kafka.NewClient(sink.Spec.Admin)
	defer client.Close()
	committed, err := client.Committed(ctx, sink.Spec.Consumer.Group.ID)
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
	wanted, err := client.OffsetsAt(ctx, partitions, target.Time)
	if err := errors.Join(err, endErr, oldestErr); err != nil {
		return nil, err
	}
	fmt.Fprintf(r.out, "%s will go on from the records of %s.\n", sink.Name, target.Time.UTC().Format(time.RFC3339Nano))
	var positions []connect.SourcePosition
	for _, tp := range partitions {
		from, to := committed[tp].Offset, wanted[tp]
		if to == connect.NoOffset {
			to = ends[tp]
		}
		if to == from || to > from && !r.forward {
			continue
		}
		fmt.Fprintf(r.out, "  %s: from %d to %d", tp, from, to)
		if to > from {
			fmt.Fprintf(r.out, "; the records in between will NOT land")
		} else if to == oldest[tp] && to > 0 {
			fmt.Fprintf(r.out, ", the oldest that Kafka still has")
		}
		fmt.Fprintln(r.out)
		positions = append(positions, cluster.SinkPosition(tp, to))
	}
	if len(positions) == 0 {
		fmt.Fprintln(r.out, "  It has committed no record since then, so there is nothing to do.")
		return nil, nil
	}
	if files, ok := sink.Instance.(table.FileSink); ok && files.ReplayReplacesFiles() {
		fmt.Fprintln(r.out, "  The old objects will be deleted as their records land again.")
	}
	return func(context.Context) ([]connect.SourcePosition, error) { return positions, nil }, nil
}

// subscribedPartitions returns the committed partitions that exist and that the sink subscribes to, in order.
func subscribedPartitions(ctx context.Context, client *kafka.Client, sink *pipeline.Connector, committed kafka.Commits) ([]connect.TopicPartition, error) {
	metadata, err := client.Metadata(ctx, sink.Spec.Sink.Topics)
	if err != nil {
		return nil, err
	}
	partitions := slices.SortedFunc(maps.Keys(committed), connect.TopicPartition.Compare)
	partitions = slices.DeleteFunc(partitions, func(tp connect.TopicPartition) bool {
		reads, regexErr := sink.Spec.Sink.Reads(tp.Topic)
		err = cmp.Or(err, regexErr)
		return !reads || tp.Partition >= metadata.Partitions[tp.Topic]
	})
	return partitions, err
}
