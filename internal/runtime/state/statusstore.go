package state

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/table"
)

// State is what a connector or task is doing.
type State string

// The states. Only a connector can be Stopped.
const (
	Unassigned State = "UNASSIGNED"
	Running    State = "RUNNING"
	Paused     State = "PAUSED"
	Failed     State = "FAILED"
	Restarting State = "RESTARTING"
	Stopped    State = "STOPPED"
)

// Status is a record of the status topic.
type Status struct {
	State      State   `json:"state"`
	Trace      *string `json:"trace"`
	WorkerID   string  `json:"worker_id"`
	Generation int32   `json:"generation"`
	Version    *string `json:"version"`
}

// Keys of the status topic.
const (
	keyConnectorStatus = "status-connector-"
	keyTaskStatus      = "status-task-"
	keyTopicStatus     = "status-topic-"
	keyTopicConnector  = ":connector-"
)

type topicRecord struct {
	Topic topicUse `json:"topic"`
}

type topicUse struct {
	Name         string `json:"name"`
	Connector    string `json:"connector"`
	Task         int    `json:"task"`
	DiscoveredMs int64  `json:"discoverTimestamp"`
}

// StatusStore is the status topic. Writes do not wait, and keep their order per key.
type StatusStore struct {
	topic
	statuses map[string]map[int]Status
	topics   map[string]map[string]bool
	// gaps, losses, progress and changes are by connector, and then by the record's key.
	gaps       map[string]map[string]Gap
	losses     map[string]map[string]table.TopicLoss
	progress   map[string]map[string]Progress
	changes    map[string]map[string]consoleapi.Change
	lastWrites map[string]write
}

// write is where and when a key was written.
type write struct {
	partition int32
	time      time.Time
}

func newStatusStore(logger *slog.Logger) *StatusStore {
	s := &StatusStore{
		statuses: map[string]map[int]Status{}, topics: map[string]map[string]bool{},
		gaps: map[string]map[string]Gap{}, losses: map[string]map[string]table.TopicLoss{},
		progress: map[string]map[string]Progress{}, changes: map[string]map[string]consoleapi.Change{}, lastWrites: map[string]write{},
	}
	s.logger = logger
	s.apply = func(fetched kafka.Fetched) {
		for _, r := range fetched.Records {
			if s.isOutdated(fetched.Partition, r) {
				continue
			}
			if err := s.applyRecord(string(r.Key), r.Value); err != nil {
				logger.Warn("ignoring a record of the status topic", "key", string(r.Key), "reason", err)
			}
		}
	}
	return s
}

// isOutdated compares the times of a key's records from different partitions. A key moves when the topic gains partitions.
func (s *StatusStore) isOutdated(partition int32, r *kafka.Record) bool {
	if bytes.HasPrefix(r.Key, []byte(keyChange)) { // Each is written once, and remembering the deleted ones would fill the memory.
		return false
	}
	last, known := s.lastWrites[string(r.Key)]
	if known && last.partition != partition && last.time.After(r.Timestamp) {
		return true
	}
	s.lastWrites[string(r.Key)] = write{partition, r.Timestamp}
	return false
}

func (s *StatusStore) applyRecord(key string, value []byte) error {
	if name, ok := strings.CutPrefix(key, keyConnectorStatus); ok {
		return s.applyStatus(ConnectorID(name), value)
	}
	if text, ok := strings.CutPrefix(key, keyTaskStatus); ok {
		if id, ok := parseTaskID(text); ok {
			return s.applyStatus(id, value)
		}
	}
	if text, ok := strings.CutPrefix(key, keyTopicStatus); ok {
		if topic, connector, ok := strings.Cut(text, keyTopicConnector); ok {
			applyNested(s.topics, connector, topic, true, value)
			return nil
		}
	}
	if strings.HasPrefix(key, keyGap) {
		return applyByConnector(s.gaps, key, value)
	}
	if strings.HasPrefix(key, keyLoss) {
		return applyByConnector(s.losses, key, value)
	}
	if strings.HasPrefix(key, keyProgress) {
		return applyByConnector(s.progress, key, value)
	}
	if strings.HasPrefix(key, keyChange) {
		return applyByConnector(s.changes, key, value)
	}
	return errors.New("its key is of no known kind")
}

func (s *StatusStore) applyStatus(id WorkID, value []byte) error {
	var status Status
	if value != nil {
		if err := json.Unmarshal(value, &status); err != nil {
			return err
		}
	}
	// The previous owner's UNASSIGNED can arrive after the new owner's RUNNING.
	stored := s.statuses[id.Connector][id.Task]
	if status.State == Unassigned && stored.State == Running && stored.WorkerID != status.WorkerID && stored.Generation >= status.Generation {
		return nil
	}
	applyNested(s.statuses, id.Connector, id.Task, status, value)
	return nil
}

func setNested[K comparable, V any](outer map[string]map[K]V, name string, key K, value V) {
	if outer[name] == nil {
		outer[name] = map[K]V{}
	}
	outer[name][key] = value
}

// applyNested sets the decoded value of a record, or deletes the entry if the record is a tombstone.
func applyNested[K comparable, V any](outer map[string]map[K]V, name string, key K, decoded V, recordValue []byte) {
	if recordValue != nil {
		setNested(outer, name, key, decoded)
		return
	}
	delete(outer[name], key)
	if len(outer[name]) == 0 {
		delete(outer, name)
	}
}

// Of returns a connector's statuses by task number, its own under [ConnectorItself].
func (s *StatusStore) Of(connector string) map[int]Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.statuses[connector])
}

// Work lists everything that has a status.
func (s *StatusStore) Work() []WorkID {
	s.mu.Lock()
	defer s.mu.Unlock()
	var work []WorkID
	for connector, tasks := range s.statuses {
		for task := range tasks {
			work = append(work, WorkID{connector, task})
		}
	}
	return work
}

// Put writes a status. Failed and Unassigned are dropped if another worker has
// reported from a later generation, since that worker owns the work.
func (s *StatusStore) Put(id WorkID, status Status) {
	s.mu.Lock()
	stored := s.statuses[id.Connector][id.Task]
	s.mu.Unlock()
	superseded := stored.WorkerID != status.WorkerID && stored.Generation > status.Generation
	if superseded && (status.State == Failed || status.State == Unassigned) {
		return
	}
	s.send(statusKey(id), status)
}

// Delete removes a status.
func (s *StatusStore) Delete(id WorkID) { s.send(statusKey(id), nil) }

func statusKey(id WorkID) string {
	if id.IsTask() {
		return keyTaskStatus + id.String()
	}
	return keyConnectorStatus + id.Connector
}

// Topics lists the topics that a connector has used.
func (s *StatusStore) Topics(connector string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	topics := slices.AppendSeq([]string{}, maps.Keys(s.topics[connector]))
	slices.Sort(topics)
	return topics
}

// RecordTopic records that a task uses a topic, unless that is known.
func (s *StatusStore) RecordTopic(id WorkID, topic string) {
	s.mu.Lock()
	known := s.topics[id.Connector][topic]
	setNested(s.topics, id.Connector, topic, true)
	s.mu.Unlock()
	if !known {
		s.send(topicKey(id.Connector, topic), topicRecord{topicUse{topic, id.Connector, id.Task, time.Now().UnixMilli()}})
	}
}

// ResetTopics forgets the topics that a connector has used.
func (s *StatusStore) ResetTopics(connector string) {
	for _, topic := range s.Topics(connector) {
		s.send(topicKey(connector, topic), nil)
	}
}

func topicKey(connector, topic string) string {
	return keyTopicStatus + topic + keyTopicConnector + connector
}

// Flush waits until Kafka has every earlier write.
func (s *StatusStore) Flush(ctx context.Context) error { return s.producer.Flush(ctx) }

func (s *StatusStore) send(key string, value any) {
	s.producer.Send(s.message(key, value), func(m *kafka.Message, err error) {
		if err != nil {
			s.logger.Warn("cannot write a status", "key", key, "error", s.producer.Explain(m, err))
		}
	})
}
