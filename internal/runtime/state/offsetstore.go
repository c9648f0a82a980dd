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
	entries map[string]map[string]*offsetEntry
	// replayed means that the records from before the worker started have been read. Faults in those are not logged.
	replayed bool
}

// offsetEntry is what the topic holds for one source partition.
type offsetEntry struct {
	partition connect.SourcePartition
	// records holds the latest record in each place that the offset was written to. The correct place is the exact key in the
	// partition that it hashes to. A misplaced record is a hand edit, or dates from before the topic gained partitions.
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
			err := s.applyRecord(fetched.Partition, r)
			if err != nil && s.replayed {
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
		setNested(s.entries, connector, key, entry)
	}
	place := recordPlace{string(r.Key), kafkaPartition}
	_, replacesMisplaced := entry.records[place]
	isCorrect := place == s.correctPlace(key)
	if isCorrect || r.Value != nil {
		// Without the copy, the value would keep the whole fetch reply in memory.
		entry.records[place] = offsetRecord{slices.Clone(r.Value), kafka.TimestampOf(r), r.Attrs.IsTransactional()}
	} else {
		delete(entry.records, place)
	}
	if isCorrect || replacesMisplaced {
		return nil
	}
	return s.misplacedError(key, place)
}

func (s *OffsetStore) correctPlace(key string) recordPlace {
	return recordPlace{key, kafka.PartitionFor([]byte(key), len(s.partitions))}
}

func (s *OffsetStore) misplacedError(key string, misplaced recordPlace) error {
	correct := s.correctPlace(key)
	fault := fmt.Sprintf("is in partition %d, and belongs in partition %d", misplaced.partition, correct.partition)
	if misplaced.key != key {
		fault = fmt.Sprintf("has the key %s, which is spelled differently", misplaced.key)
	}
	return fmt.Errorf("an edited offset in topic %s %s; write it again with exactly the key %s to partition %d "+
		"(kcat -p %d, or -X partitioner=murmur2_random), or stop the connector and PATCH its offsets",
		s.name, fault, key, correct.partition, correct.partition)
}

// lookup returns nil if the topic has no offset under key. It refuses to choose
// between the correct record and a later misplaced one.
func (s *OffsetStore) lookup(connector, key string) (connect.SourceOffset, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry := s.entries[connector][key]
	if entry == nil {
		return nil, nil
	}
	correctPlace := s.correctPlace(key)
	correct, hasCorrect := entry.records[correctPlace]
	latest := correct
	for place, misplaced := range entry.records {
		switch {
		case place == correctPlace, hasCorrect && misplaced.timestamp <= correct.timestamp:
		case place.key == key && (correct.value == nil || misplaced.transactional): // the topic has gained partitions
			if misplaced.timestamp >= latest.timestamp {
				latest = misplaced
			}
		case misplaced.value != nil:
			return nil, s.misplacedError(key, place)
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

// messages encodes positions, in which a nil offset deletes. They also delete the
// misplaced records of those partitions, so that Java workers do not read them either.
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
		deleting := position.Offset == nil
		messages = append(messages, s.misplacedTombstones(connector, key, deleting)...)
		messages = append(messages, m)
	}
	return messages, nil
}

// misplacedTombstones keeps a misplaced record while it is the only copy of the offset, since
// its tombstone could be written although the write to the correct partition fails.
func (s *OffsetStore) misplacedTombstones(connector, key string, deleting bool) (tombstones []*kafka.Message) {
	entry := s.entries[connector][key]
	if entry == nil {
		return nil
	}
	correctPlace := s.correctPlace(key)
	for place := range entry.records {
		isOnlyCopy := place.key == key && entry.records[correctPlace].value == nil
		if place != correctPlace && (deleting || !isOnlyCopy) {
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

// Latest returns the offset of a connector's partition that was written last, as far as the topic has been read, or nil.
func (s *OffsetStore) Latest(connector string) connect.SourceOffset {
	var latestKey string
	var latest int64
	s.mu.Lock()
	for key, entry := range s.entries[connector] {
		for _, record := range entry.records {
			if record.timestamp >= latest {
				latestKey, latest = key, record.timestamp
			}
		}
	}
	s.mu.Unlock()
	offset, _ := s.lookup(connector, latestKey) // An unusable offset tells nothing.
	return offset
}
