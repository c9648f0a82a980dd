package state

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/table"
)

// keyLoss starts a key of the status topic. A sink has one record for each topic and [LossKind], which holds the latest such loss.
const keyLoss = "millrace-loss-"

// LossKind is a way in which a sink comes to leave out records.
type LossKind string

// The kinds.
const (
	// LossAtStart means that the sink began on a partition after its first record.
	LossAtStart LossKind = "start"
	// LossSkipped means that the sink skipped records that it could not handle.
	LossSkipped LossKind = "skipped"
	// LossByOperator means that an operator moved the sink's offset forward.
	LossByOperator LossKind = "moved"
	// LossBySink means that the sink itself has found that its destination lacks records.
	LossBySink LossKind = "sink"
	// lossNamed is a [LossBySink] with an ID of the sink's own. It has its own record, so repeating it hides no other loss.
	lossNamed LossKind = "named"
	// lossAcknowledged stands for a [Gap] that was deleted when it was acknowledged.
	lossAcknowledged LossKind = "acknowledged"
)

func (k LossKind) key(topic, connector string) string {
	return keyLoss + topic + ":" + string(k) + keyTopicConnector + connector
}

// PutLosses stores a new loss for each topic in causes, and waits for Kafka.
func (s *StatusStore) PutLosses(ctx context.Context, connector string, kind LossKind, causes map[string]string) error {
	var messages []*kafka.Message
	for topic, cause := range causes {
		loss := table.TopicLoss{Topic: topic, ID: rand.Text(), Cause: cause, Time: time.Now().UTC(), Recurs: kind == LossSkipped}
		messages = append(messages, s.message(kind.key(topic, connector), loss))
	}
	return s.writeAndRead(ctx, messages...)
}

// PutNamedLoss stores a loss that a sink may find again, and waits for Kafka. A source acts only once on each id of a topic.
func (s *StatusStore) PutNamedLoss(ctx context.Context, connector, topic, id, cause string) error {
	loss := table.TopicLoss{Topic: topic, ID: topic + ":" + id, Cause: cause, Time: time.Now().UTC()}
	return s.writeAndRead(ctx, s.message(lossNamed.key(topic, connector), loss))
}

// Losses returns a sink's losses, oldest first. Its gaps are among them, whether or not they are acknowledged.
func (s *StatusStore) Losses(connector string) []table.TopicLoss {
	s.mu.Lock()
	losses := slices.AppendSeq([]table.TopicLoss{}, maps.Values(s.losses[connector]))
	for _, gap := range s.gaps[connector] {
		losses = append(losses, gap.loss())
	}
	s.mu.Unlock()
	slices.SortFunc(losses, func(a, b table.TopicLoss) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID)) })
	return losses
}

func (g Gap) loss() table.TopicLoss {
	return table.TopicLoss{
		Topic: g.Topic, Time: time.UnixMilli(g.FoundMs).UTC(),
		ID:    fmt.Sprintf("%s:%d:%d:%d", g.TopicPartition(), g.Rewrites, g.First, g.FoundMs),
		Cause: fmt.Sprintf("Kafka removed records of %s from offset %d on, which the sink may not have read (%s)", g.TopicPartition(), g.First, g.Cause),
	}
}

// lossesOfDeleted returns the messages that keep, as losses, the gaps that acknowledging deletes.
func (s *StatusStore) lossesOfDeleted(connector string, gaps []Gap) (messages []*kafka.Message) {
	latest := map[string]Gap{}
	for _, gap := range gaps {
		if gap.hasUnknownEnd() && gap.FoundMs >= latest[gap.Topic].FoundMs {
			latest[gap.Topic] = gap
		}
	}
	for topic, gap := range latest {
		messages = append(messages, s.message(lossAcknowledged.key(topic, connector), gap.loss()))
	}
	return messages
}
