package pipeline

import (
	"context"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/table"
)

// clockMargin covers the difference between the clocks of a worker, which dates a floor, and a broker, which may date records.
const clockMargin = 5 * time.Minute

// findLandedReloads sets ReloadLanded for the shards whose last reload the sink has committed.
func (p *Pipeline) findLandedReloads(ctx context.Context, shards []*shardGaps) error {
	var reloaded []*shardGaps
	var topics []string
	for _, s := range shards {
		if recorded := s.state.Recorded; recorded.Reloaded.Order > max(recorded.Emptied.Order, s.state.Stored.Order) {
			reloaded = append(reloaded, s)
			topics = append(topics, s.shard.Topic)
		}
	}
	if len(reloaded) == 0 {
		return nil
	}
	client := kafka.NewClient(p.Sink.Spec.Admin)
	defer client.Close()
	slices.Sort(topics)
	extents, err := client.Extents(ctx, p.Sink.Spec.Consumer.Group.ID, slices.Compact(topics), p.Sink.Spec.Sink.Reads)
	if err != nil {
		return err
	}
	behind := map[string][]connect.TopicPartition{}
	for tp, extent := range extents {
		if max(extent.Committed, 0) < extent.End {
			behind[tp.Topic] = append(behind[tp.Topic], tp)
		}
	}
	for _, s := range reloaded {
		partitions := behind[s.shard.Topic]
		// A busy topic's end is always ahead, but the reload's rows are older than its floor.
		later, err := client.OffsetsAt(ctx, partitions, s.state.Recorded.Reloaded.Recorded.Add(clockMargin))
		if err != nil {
			return err
		}
		s.state.ReloadLanded = !slices.ContainsFunc(partitions, func(tp connect.TopicPartition) bool {
			return later[tp] == connect.NoOffset || extents[tp].Committed < later[tp]
		})
	}
	return nil
}

// lossMargin covers the difference between the clocks of two workers.
const lossMargin = 5 * time.Second

// addOpenLosses makes a gap of each loss that the shard's last reload did not begin after.
func addOpenLosses(shards []*shardGaps, losses []table.TopicLoss, sink string) {
	byTopic := map[string][]table.TopicLoss{}
	for _, loss := range losses {
		byTopic[loss.Topic] = append(byTopic[loss.Topic], loss)
	}
	for _, s := range shards {
		recorded := &s.state.Recorded
		for _, loss := range byTopic[s.shard.Topic] {
			if recorded.ReloadBegan.Before(loss.Time.Add(lossMargin)) {
				recorded.Stale = append(slices.Clip(recorded.Stale), connect.Gap{Cause: loss.Cause, Recorded: loss.Time, Sink: sink})
			}
		}
	}
}
