package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// keyProgress starts a key of the status topic.
const keyProgress = "millrace-progress-"

// Progress is what the cluster remembers of a sink's partition. It survives the loss of the group's
// offset, which Kafka drops when the group has been idle for a week or the topic is deleted.
type Progress struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// Offset is one that the sink has reached, in the log of the leader of Epoch, or [connect.NoOffset].
	Offset int64 `json:"offset"`
	Epoch  int32 `json:"epoch"`
	// SetByOperator means that an operator has changed the group's offsets since.
	SetByOperator bool   `json:"forgotten,omitempty"`
	TopicID       string `json:"topic_id,omitempty"`
	// FormerTopicID is the id before the topic was last created again. A broker that reports it is out of date.
	FormerTopicID string `json:"former_topic_id,omitempty"`
	// Rewrites counts how often offsets that the sink had passed came to name other records.
	Rewrites int `json:"rewrites,omitempty"`
	// LostCheckpoint identifies the checkpoint of a [connect.CheckpointKeeper] that the last rewrite was counted for.
	LostCheckpoint string `json:"lost_checkpoint,omitempty"`
}

func (p Progress) key(connector string) string {
	return fmt.Sprintf("%s%s:%d%s%s", keyProgress, p.Topic, p.Partition, keyTopicConnector, connector)
}

// Progress returns what is remembered of a sink's partition.
func (s *StatusStore) Progress(connector string, tp connect.TopicPartition) Progress {
	blank := Progress{Topic: tp.Topic, Partition: tp.Partition, Offset: connect.NoOffset, Epoch: kafka.NoEpoch}
	s.mu.Lock()
	defer s.mu.Unlock()
	if stored, known := s.progress[connector][blank.key(connector)]; known {
		return stored
	}
	return blank
}

// PutProgress stores what has changed, and waits for Kafka.
func (s *StatusStore) PutProgress(ctx context.Context, connector string, all []Progress) error {
	var messages []*kafka.Message
	s.mu.Lock()
	for _, p := range all {
		if key := p.key(connector); s.progress[connector][key] != p {
			messages = append(messages, s.message(key, p))
		}
	}
	s.mu.Unlock()
	return s.writeAndRead(ctx, messages...)
}

// ForgetOffsets records that an operator has changed a sink's offsets, so that the sink does not report that as a gap.
func (s *StatusStore) ForgetOffsets(ctx context.Context, connector string) error {
	if err := s.ReadToEnd(ctx); err != nil {
		return err
	}
	var all []Progress
	s.mu.Lock()
	for _, p := range s.progress[connector] {
		p.Offset = connect.NoOffset
		p.SetByOperator = true
		all = append(all, p)
	}
	s.mu.Unlock()
	return s.PutProgress(ctx, connector, all)
}

// applyByConnector keeps a record whose key ends in a connector's name.
func applyByConnector[V any](into map[string]map[string]V, key string, value []byte) error {
	_, connector, ok := strings.Cut(key, keyTopicConnector)
	if !ok {
		return errors.New("its key names no connector")
	}
	var decoded V
	if value != nil {
		if err := json.Unmarshal(value, &decoded); err != nil {
			return err
		}
	}
	applyNested(into, connector, key, decoded, value)
	return nil
}
