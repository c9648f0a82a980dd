package sink

import (
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// knownEnds holds an end that each partition has had, and when that was known. It gives [connect.SinkBatch.InKafkaBy].
type knownEnds map[connect.TopicPartition]knownEnd

type knownEnd struct {
	offset int64
	at     time.Time
}

// inKafkaBy takes the time of the poll. A whole backlog has the time of the poll that first showed its end.
func (k knownEnds) inKafkaBy(fetched kafka.Fetched, polled time.Time) time.Time {
	if fetched.Next > k[fetched.TopicPartition].offset {
		k[fetched.TopicPartition] = knownEnd{max(fetched.End, fetched.Next), polled}
	}
	return k[fetched.TopicPartition].at
}
