package kafka

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/connect"
)

// PartitionFor returns the partition in which Java's producer puts a key.
func PartitionFor(key []byte, partitions int) int32 {
	return int32(partitioner{}.ForTopic("").Partition(&Message{Key: key, Partition: connect.NoPartition}, partitions))
}

// partitioner is Java's: the record's own choice, else murmur2 of its key, else
// one partition for a whole batch.
type partitioner struct{}

func (partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	return topicPartitioner{kgo.StickyKeyPartitioner(nil).ForTopic(topic)}
}

type topicPartitioner struct{ byKey kgo.TopicPartitioner }

func (p topicPartitioner) RequiresConsistency(m *Message) bool {
	return m.Partition != connect.NoPartition || m.Key != nil
}

func (p topicPartitioner) Partition(m *Message, partitions int) int {
	if m.Partition != connect.NoPartition {
		return int(m.Partition)
	}
	if partitions == 1 { // This saves hashing the key.
		return 0
	}
	return p.byKey.Partition(m, partitions)
}

func (p topicPartitioner) OnNewBatch() {
	if sticky, ok := p.byKey.(kgo.TopicPartitionerOnNewBatch); ok {
		sticky.OnNewBatch()
	}
}
