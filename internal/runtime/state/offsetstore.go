package state

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// OffsetStore is a topic of source offsets.
type OffsetStore struct {
	topic
	// entries is by connector and then by the key as a worker would write it.
	entries  map[string]map[string]*offsetEntry
	replayed bool
}

// offsetEntry is what the topic holds for one source partition.
type offsetEntry struct {
	partition connect.SourcePartition
	// records has one for each place that the offset was written to. The proper place is the exact key in the
	// partition that it hashes to. Strays are hand edits, or from before the topic gained partitions.
	records map[recordPlace]offsetRecord
}

type recordPlace struct {
	key       string
	partition int32
}

type offsetRecord struct {
	value     []byte
	timestamp int64
	// transactional records are a task's, and never a hand edit.
	transactional bool
}

func newOffsetStore(logger *slog.Logger) *OffsetStore {
	s := &OffsetStore{entries: map[string]map[string]*offsetEntry{}}
	s.logger = logger
	s.apply = func(fetched kafka.Fetched) {
		for _, r := range fetched.Records {
			if err := s.applyRecord(fetched.Partition, r); err != nil && s.replayed {
				logger.Warn("a record of the offset topic will not take effect", "key", string(r.Key), "reason", err)
			}
		}
	}
	return s
}

// OpenOffsetStore opens a connector's own offset topic, creating it like spec.
func OpenOffsetStore(ctx context.Context, clients *Clients, spec kafka.TopicSpec, logger *slog.Logger) (*OffsetStore, error) {
	s := newOffsetStore(logger)
	if err := s.open(ctx, clients, spec, true); err != nil {
		s.Close()
		return nil, err
	}
	s.endReplay()
	return s, nil
}

func (s *OffsetStore) endReplay() { s.update(func() { s.replayed = true }) }

// Topic returns the topic's name.
func (s *OffsetStore) Topic() string { return s.name }

func (s *OffsetStore) applyRecord(kafkaPartition int32, r *kafka.Record) error {
	connector, partition, err := parseOffsetKey(r.Key)
	if err != nil {
		return err
	}
	key, err := offsetKey(connector, partition)
	if err != nil {
		return err
	}
	entry := s.entries[connector][key]
	if entry == nil {
		entry = &offsetEntry{partition: partition, records: map[recordPlace]offsetRecord{}}
		setNested(s.entries, connector, key, entry, true)
	}
	// The copy lets go of the whole fetch reply.
	place := recordPlace{string(r.Key), kafkaPartition}
	_, clearsStray := entry.records[place]
	isProper := place == s.properPlace(key)
	if isProper || r.Value != nil {
		entry.records[place] = offsetRecord{slices.Clone(r.Value), kafka.TimestampOf(r), r.Attrs.IsTransactional()}
	} else {
		delete(entry.records, place)
	}
	if isProper || clearsStray {
		return nil
	}
	return s.strayError(key, place)
}

func (s *OffsetStore) properPlace(key string) recordPlace {
	return recordPlace{key, kafka.PartitionFor([]byte(key), len(s.partitions))}
}

func (s *OffsetStore) strayError(key string, stray recordPlace) error {
	proper := s.properPlace(key)
	fault := fmt.Sprintf("is in partition %d, and belongs in partition %d", stray.partition, proper.partition)
	if stray.key != key {
		fault = fmt.Sprintf("has the key %s, which is spelled differently", stray.key)
	}
	return fmt.Errorf("an edited offset in topic %s %s; write it again with exactly the key %s to partition %d "+
		"(kcat -p %d, or -X partitioner=murmur2_random), or stop the connector and PATCH its offsets",
		s.name, fault, key, proper.partition, proper.partition)
}

// lookup returns nil if the topic has no offset under key. It refuses to choose
// between the proper record and a later stray one.
func (s *OffsetStore) lookup(connector, key string) (connect.SourceOffset, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry := s.entries[connector][key]
	if entry == nil {
		return nil, nil
	}
	home := s.properPlace(key)
	proper, hasProper := entry.records[home]
	latest := proper
	for place, stray := range entry.records {
		switch {
		case place == home, hasProper && stray.timestamp <= proper.timestamp:
		case place.key == key && (proper.value == nil || stray.transactional): // the topic has gained partitions
			if stray.timestamp >= latest.timestamp {
				latest = stray
			}
		case stray.value != nil:
			return nil, s.strayError(key, place)
		}
	}
	return s.decode(key, latest)
}

func (s *OffsetStore) decode(key string, record offsetRecord) (connect.SourceOffset, error) {
	if record.value == nil {
		return nil, nil
	}
	offset, err := ParseFlat(record.value)
	if err != nil {
		return nil, fmt.Errorf("the offset under the key %s in topic %s is unreadable: %w; write it again, "+
			"or a tombstone (kcat -Z) to start afresh", key, s.name, err)
	}
	return offset, nil
}

// partitionsOf returns a connector's source partitions by their keys.
func (s *OffsetStore) partitionsOf(connector string) map[string]connect.SourcePartition {
	s.mu.Lock()
	defer s.mu.Unlock()
	partitions := map[string]connect.SourcePartition{}
	for key, entry := range s.entries[connector] {
		partitions[key] = entry.partition
	}
	return partitions
}

// messages encodes positions, in which a nil offset deletes. They also clear the
// strays of those partitions, so that Java workers see no rival either.
func (s *OffsetStore) messages(connector string, positions []connect.SourcePosition) ([]*kafka.Message, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure != nil {
		return nil, s.failure
	}
	var messages []*kafka.Message
	for _, position := range positions {
		key, err := offsetKey(connector, position.Partition)
		m := s.message(key, nil)
		if err == nil && position.Offset != nil {
			m.Value, err = appendFlat(nil, position.Offset)
		}
		if err != nil {
			return nil, fmt.Errorf("a source offset cannot be stored: %w", err)
		}
		messages = append(append(messages, s.strayTombstones(connector, key, position.Offset == nil)...), m)
	}
	return messages, nil
}

// strayTombstones spares the strays while one of them is the only copy of the offset, since writes to two partitions can fail apart.
func (s *OffsetStore) strayTombstones(connector, key string, deleting bool) (tombstones []*kafka.Message) {
	entry, home := s.entries[connector][key], s.properPlace(key)
	if entry == nil {
		return nil
	}
	for place := range entry.records {
		if place != home && (entry.records[home].value != nil || deleting || place.key != key) {
			tombstones = append(tombstones, &kafka.Message{Topic: s.name, Partition: place.partition, Key: []byte(place.key)})
		}
	}
	return tombstones
}

func (s *OffsetStore) write(ctx context.Context, connector string, positions []connect.SourcePosition) error {
	messages, err := s.messages(connector, positions)
	if err != nil {
		return err
	}
	return s.producer.Write(ctx, messages...)
}
