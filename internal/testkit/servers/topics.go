package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// ReadTopic returns the committed records that a topic holds now, by partition and then by offset. A topic that does
// not exist holds none.
func ReadTopic(ctx context.Context, addr, topic string) ([]*kgo.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	// Transaction markers are kept because one may be all that shows a partition's end.
	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.FetchMaxWait(100*time.Millisecond),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	if err != nil {
		return nil, err
	}
	defer client.Close()
	unread, err := endsOfFilledPartitions(ctx, kadm.NewClient(client), topic)
	if err != nil {
		return nil, fmt.Errorf("list the offsets of %s: %w", topic, err)
	}
	client.AddConsumeTopics(topic)

	var records []*kgo.Record
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, fmt.Errorf("read %s: %w", topic, err)
		}
		for record := range fetches.RecordsAll() {
			if !record.Attrs.IsControl() {
				records = append(records, record)
			}
			if record.Offset+1 >= unread[record.Partition] {
				delete(unread, record.Partition)
			}
		}
	}
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return cmp.Compare(a.Partition, b.Partition) })
	return records, nil
}

func endsOfFilledPartitions(ctx context.Context, admin *kadm.Client, topic string) (map[int32]int64, error) {
	filled := map[int32]int64{}
	starts, err := admin.ListStartOffsets(ctx, topic)
	err = cmp.Or(err, starts.Error())
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return filled, nil
	}
	if err != nil {
		return nil, err
	}
	ends, err := admin.ListCommittedOffsets(ctx, topic)
	for partition, end := range ends[topic] {
		if end.Offset > starts[topic][partition].Offset {
			filled[partition] = end.Offset
		}
	}
	return filled, cmp.Or(err, ends.Error())
}

const topicTimeout = 3 * time.Minute

// RecreateTopic deletes a topic and creates it again. It waits until the brokers know of
// the new topic, since until then they add records to the old one.
func RecreateTopic(ctx context.Context, admin *kadm.Client, topic string, partitions int32, replicas int16, settings map[string]*string) error {
	var created kadm.CreateTopicResponse
	err := Poll(ctx, topicTimeout, func() (err error) {
		_, err = admin.DeleteTopic(ctx, topic)
		if err == nil || errors.Is(err, kerr.UnknownTopicOrPartition) {
			created, err = admin.CreateTopic(ctx, partitions, replicas, settings, topic)
		}
		return err
	})
	if err != nil {
		return err
	}
	return Poll(ctx, topicTimeout, func() error { return checkKnown(ctx, admin, created) })
}

// AwaitTopic waits until each partition of a new topic is served. The controller confirms a topic before the brokers have it.
func AwaitTopic(ctx context.Context, admin *kadm.Client, created kadm.CreateTopicResponse) error {
	return Poll(ctx, topicTimeout, func() error {
		if err := checkKnown(ctx, admin, created); err != nil {
			return err
		}
		ends, err := admin.ListEndOffsets(ctx, created.Topic)
		return cmp.Or(err, ends.Error())
	})
}

func checkKnown(ctx context.Context, admin *kadm.Client, created kadm.CreateTopicResponse) error {
	topics, err := admin.ListTopics(ctx)
	if err == nil && topics[created.Topic].ID != created.ID {
		return fmt.Errorf("a broker does not have the new topic %s yet", created.Topic)
	}
	return err
}
