package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

type topic struct {
	name, kafkaAddr string
	admin           *kadm.Client
}

// newTopic replaces any topic of the name.
func (s *suite) newTopic(ctx context.Context, name string, partitions int, timestampType string) (topic, error) {
	t := topic{name: name, kafkaAddr: s.kafka.Addr, admin: s.admin}
	if _, err := s.admin.DeleteTopic(ctx, name); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return t, err
	}
	configs := map[string]*string{"message.timestamp.type": &timestampType}
	created, err := s.admin.CreateTopic(ctx, int32(max(partitions, 1)), 1, configs, name)
	if err != nil {
		return t, err
	}
	return t, servers.Poll(ctx, waitTimeout, func() error {
		details, err := s.admin.ListTopics(ctx, name)
		if err == nil && details[name].ID != created.ID {
			return fmt.Errorf("the broker does not know the new %s yet", name)
		}
		_, endErr := t.end(ctx)
		return errors.Join(err, endErr)
	})
}

// end returns the sum of the partitions' end offsets.
func (t topic) end(ctx context.Context) (sum int64, err error) {
	ends, err := t.admin.ListEndOffsets(ctx, t.name)
	if err != nil {
		return 0, err
	}
	ends.Each(func(end kadm.ListedOffset) { sum += end.Offset })
	return sum, ends.Error()
}

// empty deletes the records, and returns the end.
func (t topic) empty(ctx context.Context) (int64, error) {
	ends, err := t.admin.ListEndOffsets(ctx, t.name)
	if err != nil {
		return 0, err
	}
	deleted, err := t.admin.DeleteRecords(ctx, ends.Offsets())
	if err == nil {
		err = deleted.Error()
	}
	if err != nil {
		return 0, err
	}
	return t.end(ctx)
}

// each visits the committed records without holding on to them, since they may fill gigabytes.
func (t topic) each(ctx context.Context, visit func(*kgo.Record)) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	ends, err := t.admin.ListEndOffsets(ctx, t.name)
	if err != nil {
		return err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(t.kafkaAddr), kgo.ConsumeTopics(t.name), kgo.KeepControlRecords(),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	for unread := ends[t.name]; len(unread) > 0; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for record := range fetches.RecordsAll() {
			if !record.Attrs.IsControl() {
				visit(record)
			}
			if record.Offset+1 >= unread[record.Partition].Offset {
				delete(unread, record.Partition)
			}
		}
	}
	return nil
}
