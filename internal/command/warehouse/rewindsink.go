package warehouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/inspect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// planSink moves each partition that the sink has committed to its first record at or after a time.
// The move is nil if there is nothing to do.
func planSink(ctx context.Context, found *connector, target inspect.Target, forward bool, out io.Writer) (move, error) {
	if target.Time.IsZero() {
		return nil, fmt.Errorf("%s is a sink, so --to must be a time", found.name)
	}
	client := kafka.NewClient(found.spec.Admin)
	defer client.Close()
	committed, err := client.Committed(ctx, found.spec.Consumer.Group.ID)
	if err != nil {
		return nil, err
	}
	partitions, err := stillRead(ctx, client, found, committed)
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
	fmt.Fprintf(out, "%s will go on from the records of %s.\n", found.name, target.Time.UTC().Format(time.RFC3339Nano))
	var offsets []placedOffset
	for _, tp := range partitions {
		from, to := committed[tp].Offset, wanted[tp]
		if to == connect.NoOffset {
			to = ends[tp]
		}
		if to == from || to > from && !forward {
			continue
		}
		fmt.Fprintf(out, "  %s: from %d to %d", tp, from, to)
		if to > from {
			fmt.Fprintf(out, "; the records in between will NOT land")
		} else if to == oldest[tp] && to > 0 {
			fmt.Fprintf(out, ", the oldest that Kafka still has")
		}
		fmt.Fprintln(out)
		offsets = append(offsets, placedOffset{
			map[string]any{"kafka_topic": tp.Topic, "kafka_partition": tp.Partition}, map[string]any{"kafka_offset": to},
		})
	}
	if len(offsets) == 0 {
		fmt.Fprintln(out, "  It has committed no record since then, so there is nothing to do.")
		return nil, nil
	}
	if strings.EqualFold(found.props.Get("millrace.replay.replace"), "true") {
		fmt.Fprintln(out, "  The old objects will be deleted as their records land again.")
	}
	return func(context.Context) ([]placedOffset, error) { return offsets, nil }, nil
}

// stillRead returns the committed partitions that exist and that the sink subscribes to, in order.
func stillRead(ctx context.Context, client *kafka.Client, found *connector, committed kafka.Commits) ([]connect.TopicPartition, error) {
	metadata, err := client.Metadata(ctx, found.spec.Sink.Topics)
	if err != nil {
		return nil, err
	}
	partitions := slices.SortedFunc(maps.Keys(committed), connect.TopicPartition.Compare)
	partitions = slices.DeleteFunc(partitions, func(tp connect.TopicPartition) bool {
		reads, regexErr := found.spec.Sink.Reads(tp.Topic)
		err = cmp.Or(err, regexErr)
		return !reads || tp.Partition >= metadata.Partitions[tp.Topic]
	})
	return partitions, err
}
