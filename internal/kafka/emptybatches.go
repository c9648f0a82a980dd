package kafka

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-cdc/millrace/connect"
)

// skipEmptiedBatches moves positions past batches that compaction has emptied, except in the partitions that have just had records.
// franz-go skips such batches too, but that shows only with the next record, and a reader may be waiting for the partition's end.
func (s *stream) skipEmptiedBatches(ctx context.Context, withRecords []Fetched) (skipped []Fetched) {
	for key, broker := range s.hooks.emptied.Range {
		tp := key.(connect.TopicPartition)
		if slices.ContainsFunc(withRecords, func(f Fetched) bool { return f.TopicPartition == tp }) {
			continue
		}
		s.hooks.emptied.Delete(tp)
		fetched, err := s.peek(ctx, tp, broker.(int32))
		if err != nil || fetched.Next > s.positions[tp].Offset { // more of them may follow
			s.hooks.emptied.Store(tp, broker)
		}
		if fetched.Next > s.positions[tp].Offset {
			s.positions[tp] = s.positions[tp].Advance(fetched)
			skipped = append(skipped, fetched)
		}
	}
	return skipped
}

// peek fetches the partition's next batch. It returns the position after it if it is empty, and otherwise the zero Fetched.
func (s *stream) peek(ctx context.Context, tp connect.TopicPartition, broker int32) (Fetched, error) {
	ctx, cancel := context.WithTimeout(ctx, s.Config.FetchMaxWait+idleInterval)
	defer cancel()
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition = tp.Partition
	wanted.FetchOffset = s.positions[tp].Offset
	wanted.PartitionMaxBytes = 1
	request := kmsg.NewPtrFetchRequest()
	request.MaxBytes = 1
	request.Topics = []kmsg.FetchRequestTopic{{
		Topic: tp.Topic, TopicID: topicIDBytes(s.positions[tp].TopicID), Partitions: []kmsg.FetchRequestTopicPartition{wanted},
	}}
	reply, err := request.RequestWith(ctx, s.client.Broker(int(broker)))
	if err != nil || len(reply.Topics) != 1 || len(reply.Topics[0].Partitions) != 1 {
		return Fetched{}, err
	}
	options := kgo.ProcessFetchPartitionOpts{Offset: wanted.FetchOffset, KeepControlRecords: true}
	read, next := kgo.ProcessFetchPartition(options, &reply.Topics[0].Partitions[0], s.decompressor, nil)
	if read.Err != nil || len(read.Records) > 0 {
		return Fetched{}, nil
	}
	return Fetched{TopicPartition: tp, Next: next, Epoch: NoEpoch, End: read.HighWatermark}, nil
}
