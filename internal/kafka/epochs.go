package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-cdc/millrace/connect"
)

// Epochs holds one leader epoch per partition.
type Epochs = map[connect.TopicPartition]int32

// EpochEnds returns up to which offset each partition still has the records that an earlier leader had.
// It leaves out a partition whose leader cannot tell. A leader that is
// behind the epochs in current refuses to answer.
func (c *Client) EpochEnds(ctx context.Context, earlier Epochs, current *Metadata) (Offsets, error) {
	ends := Offsets{}
	if len(earlier) == 0 {
		return ends, nil
	}
	client, err := kgo.NewClient(c.config.franzOptions()...) // sarama lacks this request
	if err != nil {
		return nil, err
	}
	defer client.Close()
	byTopic := map[string][]kmsg.OffsetForLeaderEpochRequestTopicPartition{}
	for tp, epoch := range earlier {
		byTopic[tp.Topic] = append(byTopic[tp.Topic], kmsg.OffsetForLeaderEpochRequestTopicPartition{
			Partition: tp.Partition, LeaderEpoch: epoch, CurrentLeaderEpoch: current.epochs[tp],
		})
	}
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	request.ReplicaID = -1
	for topic, partitions := range byTopic {
		request.Topics = append(request.Topics, kmsg.OffsetForLeaderEpochRequestTopic{Topic: topic, Partitions: partitions})
	}
	ctx, cancel := context.WithTimeout(ctx, c.config.RequestTimeout)
	defer cancel()
	reply, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, fmt.Errorf("asking where leader epochs end: %w", err)
	}
	for _, topic := range reply.Topics {
		for _, p := range topic.Partitions {
			tp := connect.TopicPartition{Topic: topic.Topic, Partition: p.Partition}
			switch err := kerr.ErrorForCode(p.ErrorCode); {
			case p.ErrorCode == kerr.ClusterAuthorizationFailed.Code: // before Kafka 2.3, only brokers may ask
			case err != nil:
				return nil, fmt.Errorf("asking where a leader epoch of %s ends: %w", tp, err)
			case p.EndOffset >= 0:
				ends[tp] = p.EndOffset
			}
		}
	}
	return ends, nil
}
