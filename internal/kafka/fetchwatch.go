package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-cdc/millrace/connect"
)

const outageLogInterval = 30 * time.Second

// fetchWatch hears what franz-go deals with in silence.
type fetchWatch struct {
	Fetcher
	fail func(error)
	// emptied holds the partitions whose last batch read had no records.
	emptied sync.Map

	mu         sync.Mutex
	lastLogged time.Time
}

// OnBrokerConnect implements [kgo.HookBrokerConnect]. err covers TLS and SASL too.
func (w *fetchWatch) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if refusal := w.Config.Security.Explain(err); refusal != nil {
		w.fail(fmt.Errorf("broker %s: %w", addressOf(broker), refusal))
	} else if errors.As(err, new(*kgo.ErrFirstReadEOF)) { // its text blames TLS, but these settings have worked
		w.noteTrouble(fmt.Errorf("broker %s hangs up", addressOf(broker)))
	} else if err != nil {
		w.noteTrouble(fmt.Errorf("broker %s: %w", addressOf(broker), err))
	}
}

// OnFetchBatchRead implements [kgo.HookFetchBatchRead].
func (w *fetchWatch) OnFetchBatchRead(broker kgo.BrokerMetadata, topic string, partition int32, batch kgo.FetchBatchMetrics) {
	if batch.NumRecords == 0 && batch.CompressedBytes == 0 {
		w.emptied.Store(connect.TopicPartition{Topic: topic, Partition: partition}, broker.NodeID)
	}
}

func (w *fetchWatch) noteTrouble(err error) {
	if isOwnDoing(err) {
		return
	}
	if w.OnTransientError != nil {
		w.OnTransientError(err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.lastLogged) > outageLogInterval {
		w.lastLogged = time.Now()
		w.Logger.Warn("cannot read from Kafka; retrying", "error", err)
	}
}

// passEmptiedBatches moves the partitions that are not among the busy ones past batches that compaction has emptied.
// franz-go passes them too, but tells only through the next record, and a reader may be waiting for the partition's end.
func (s *stream) passEmptiedBatches(ctx context.Context, busy []Fetched) (passed []Fetched) {
	for key, broker := range s.watch.emptied.Range {
		tp := key.(connect.TopicPartition)
		if slices.ContainsFunc(busy, func(f Fetched) bool { return f.TopicPartition == tp }) {
			continue
		}
		s.watch.emptied.Delete(tp)
		fetched, err := s.peek(ctx, tp, broker.(int32))
		if err != nil || fetched.Next > s.positions[tp].Offset { // more of them may follow
			s.watch.emptied.Store(tp, broker)
		}
		if fetched.Next > s.positions[tp].Offset {
			s.positions[tp] = s.positions[tp].Advance(fetched)
			passed = append(passed, fetched)
		}
	}
	return passed
}

// peek returns the zero Fetched unless the partition's next batch has no record to deliver.
func (s *stream) peek(ctx context.Context, tp connect.TopicPartition, broker int32) (Fetched, error) {
	ctx, cancel := context.WithTimeout(ctx, s.Config.FetchMaxWait+idleInterval)
	defer cancel()
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = tp.Partition, s.positions[tp].Offset, 1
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
	read, next := kgo.ProcessFetchPartition(options, &reply.Topics[0].Partitions[0], s.unpacker, nil)
	if read.Err != nil || len(read.Records) > 0 {
		return Fetched{}, nil
	}
	return Fetched{TopicPartition: tp, Next: next, Epoch: NoEpoch, End: read.HighWatermark}, nil
}
