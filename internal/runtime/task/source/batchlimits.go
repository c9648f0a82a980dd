package source

import (
	"fmt"
	"strings"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
)

const (
	// usualBatchLimit is the lowest default that max.message.bytes has had.
	usualBatchLimit = 1000012
	// batchOverhead is an upper bound on what Kafka's batch format adds to a single record.
	batchOverhead = 512
)

// GuessedLimits finds, by trial and error, the batch size limit of each topic whose settings the task may not read.
// A running producer cannot change its limit for a topic, so each new guess restarts the task and must outlive the attempt.
type GuessedLimits struct {
	mu      sync.Mutex
	byTopic map[string]*guess
}

type guess struct {
	limit int
	// needed is the least limit that fits the largest record seen so far.
	needed int
}

// limit returns the current guess for a topic, and makes a first one if there is none.
func (g *GuessedLimits) limit(topic string) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.byTopic == nil {
		g.byTopic = map[string]*guess{}
	}
	if g.byTopic[topic] == nil {
		g.byTopic[strings.Clone(topic)] = &guess{limit: usualBatchLimit}
	}
	return g.byTopic[topic].limit
}

// forget is for a topic whose limit is known.
func (g *GuessedLimits) forget(topic string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.byTopic, topic)
}

// raise makes room for a record of this size, and returns the error that restarts the task.
// It returns nil if the topic's limit is not a guess.
func (g *GuessedLimits) raise(topic string, size int) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	current := g.byTopic[topic]
	if current == nil {
		return nil
	}
	current.needed = max(current.needed, size+batchOverhead)
	current.limit = max(current.limit, current.needed)
	return restartFor(topic, current.limit)
}

// lower is for a batch that the broker refused, and that current a record of this size. It lowers the guess and
// returns the error that restarts the task. It returns nil if the limit is not a guess, or cannot be lower.
func (g *GuessedLimits) lower(topic string, size int) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	current := g.byTopic[topic]
	if current == nil {
		return nil
	}
	smaller := max(current.limit/4, current.needed, size+batchOverhead)
	if smaller >= current.limit {
		return nil
	}
	current.limit = smaller
	return restartFor(topic, smaller)
}

func restartFor(topic string, limit int) error {
	return connect.Retriable(fmt.Errorf("trying batches of up to %d bytes for topic %s, whose max.message.bytes the task may not read; "+
		"to spare it such restarts, grant its admin client DescribeConfigs", limit, topic))
}
