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
	// batchOverhead is more than a batch adds to its one record.
	batchOverhead = 512
)

// GuessedLimits finds by trial the largest batch of each topic whose settings the task may not read.
// A producer cannot change a topic's limit, so the guesses outlive an attempt, and a new one restarts the task.
type GuessedLimits struct {
	mu      sync.Mutex
	byTopic map[string]*guess
}

// guess has room for the largest record seen, which is needed.
type guess struct{ limit, needed int }

// limit starts guessing for a topic.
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

// raise returns nil unless only a guess stands in the way of a record of this size. most is max.request.size.
func (g *GuessedLimits) raise(topic string, size, most int) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	held := g.byTopic[topic]
	if held == nil || size > most {
		return nil
	}
	held.needed = max(held.needed, size+batchOverhead)
	held.limit = max(held.limit, held.needed)
	return restartFor(topic, held.limit)
}

// lower returns nil unless smaller batches may pass, after the broker has refused one with a record of this size.
func (g *GuessedLimits) lower(topic string, size int) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	held := g.byTopic[topic]
	if held == nil {
		return nil
	}
	smaller := max(held.limit/4, held.needed, size+batchOverhead)
	if smaller >= held.limit {
		return nil
	}
	held.limit = smaller
	return restartFor(topic, smaller)
}

func restartFor(topic string, limit int) error {
	return connect.Retriable(fmt.Errorf("trying batches of up to %d bytes for topic %s, whose max.message.bytes the task may not read; "+
		"to spare it such restarts, grant its admin client DescribeConfigs", limit, topic))
}
