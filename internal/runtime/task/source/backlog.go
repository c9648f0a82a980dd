package source

import (
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/taskreport"
)

// ackGrace is how long Kafka may take to acknowledge a batch before that counts as lag.
const ackGrace = 3 * time.Second

// backlog implements [task.Backlog]. A source reads on while Kafka is down, until its queues are full, so its own lag is too low.
type backlog struct {
	// waitingSince is when the wait for the oldest batch began, in epoch nanoseconds, or 0 if none waits.
	waitingSince atomic.Int64
}

// stalledSince returns zero unless Kafka is slow to acknowledge.
func (b *backlog) stalledSince(now time.Time) time.Time {
	if nanos := b.waitingSince.Load(); nanos != 0 && now.Sub(time.Unix(0, nanos)) > ackGrace {
		return time.Unix(0, nanos)
	}
	return time.Time{}
}

// stalled is [connect.SourceEnv.Stalled].
func (b *backlog) stalled() time.Duration {
	if since := b.stalledSince(time.Now()); !since.IsZero() {
		return time.Since(since)
	}
	return 0
}

func (b *backlog) AddToSummary(s *taskreport.Summary) {
	if lag := s.Report.LagSeconds; lag != nil {
		s.Report.LagSeconds = new(max(*lag, b.stalled().Seconds()))
	}
}

func (b *backlog) AddToTables(list *taskreport.Tables, router connect.TopicRouter) {
	since := b.stalledSince(list.At)
	for i := range list.Tables {
		table := &list.Tables[i]
		if !since.IsZero() && table.CompleteUntil.After(since) {
			table.CompleteUntil = since
		}
		var topics []string
		for _, topic := range table.Topics {
			if routed, err := router.RoutedTopic(topic); err == nil { // Otherwise it depends on each record.
				topics = append(topics, routed)
			}
		}
		table.Topics = topics
	}
}
