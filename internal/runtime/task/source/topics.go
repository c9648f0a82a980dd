package source

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

// topicPreparer creates a source's topics and finds their size limits, before the first record of each.
type topicPreparer struct {
	attempt *task.Attempt
	guessed *GuessedLimits
	admin   *kafka.Client
	names   kafka.TopicNames
	// limits maps each prepared topic to the size of the largest batch that it accepts.
	limits    sync.Map
	preparing sync.Mutex
}

// newTopicPreparer first checks that the producer's brokers answer, since the producer would wait for them without an error.
func newTopicPreparer(ctx context.Context, a *task.Attempt, guessed *GuessedLimits) (*topicPreparer, error) {
	config := a.WithClientID(a.Spec.Producer.Config, "producer")
	config.RequestTimeout = min(config.RequestTimeout, task.ReachTimeout)
	probe := kafka.NewClient(config)
	defer probe.Close()
	if _, err := probe.Metadata(ctx, []string{}); err != nil {
		return nil, kafka.ForTask(fmt.Errorf("the task's producer, which takes its settings from producer.* and producer.override.*: %w", err))
	}
	admin := kafka.NewClient(a.WithClientID(a.Spec.Admin, "adminclient"))
	return &topicPreparer{attempt: a, guessed: guessed, admin: admin, names: kafka.TopicNames{Client: admin}}, nil
}

func (t *topicPreparer) close() { t.admin.Close() }

// batchLimit returns 0 for a topic that is not prepared.
func (t *topicPreparer) batchLimit(topic string) int {
	stored, _ := t.limits.Load(topic)
	limit, _ := stored.(int)
	return limit
}

// prepare creates a topic as topic.creation.* says, and returns the size of the largest record that it accepts.
func (t *topicPreparer) prepare(ctx context.Context, topic string) (limit int, err error) {
	defer t.attempt.TrackTopic(topic)
	limit = t.batchLimit(topic)
	if limit > 0 {
		return limit, nil
	}
	t.preparing.Lock()
	defer t.preparing.Unlock()
	limit = t.batchLimit(topic)
	if limit > 0 {
		return limit, nil
	}
	defer t.attempt.Waiting("Kafka to create or describe the topic " + topic)()
	creation, err := t.attempt.Spec.Source.NewTopic(topic)
	if err != nil {
		return 0, err
	}
	if err := t.names.Check(ctx, topic, creation != nil); err != nil {
		return 0, kafka.ForTask(err)
	}
	if creation != nil {
		if _, err := t.admin.EnsureTopic(ctx, *creation); err != nil {
			return 0, kafka.ForTask(err)
		}
	}
	limit = min(t.attempt.Spec.Producer.MaxRequestSize, t.topicLimit(ctx, topic))
	t.limits.Store(strings.Clone(topic), limit)
	return limit, nil
}

// topicLimit returns the topic's max.message.bytes, or a guess if Kafka does not tell it. The producer
// needs it because a broker refuses a whole batch that is too large, however small its records.
func (t *topicPreparer) topicLimit(ctx context.Context, topic string) int {
	ctx, cancel := context.WithTimeout(ctx, task.ReachTimeout)
	defer cancel()
	if limit, err := t.admin.MaxMessageBytes(ctx, topic); err == nil {
		t.guessed.forget(topic)
		return max(limit, 1)
	}
	return t.guessed.limit(topic)
}

// raiseGuess is for a record that is larger than its topic's limit. If that limit is
// only a guess, raiseGuess returns an error that restarts the task with a higher one.
func (t *topicPreparer) raiseGuess(topic string, limit, recordSize int) error {
	maxRequestSize := t.attempt.Spec.Producer.MaxRequestSize
	if limit >= maxRequestSize || recordSize > maxRequestSize {
		return nil
	}
	return t.guessed.raise(topic, recordSize)
}

func checkTopicName(topic string) error {
	const maxLength = 249
	illegal := func(c rune) bool {
		return !('a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '.' || c == '_' || c == '-')
	}
	if topic == "" || topic == "." || topic == ".." || len(topic) > maxLength || strings.ContainsFunc(topic, illegal) {
		return fmt.Errorf("%q cannot be a topic, whose name is up to %d letters, digits, dots, underscores and dashes; "+
			"rename it with a RegexRouter", topic, maxLength)
	}
	return nil
}
