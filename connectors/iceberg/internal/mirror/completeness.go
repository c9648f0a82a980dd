package mirror

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/warehouse"
)

// sample says that the topics, up to these ends, hold every change that each source's server had committed before a time.
type sample struct {
	// number counts a task's samples from 1.
	number int
	until  map[string]time.Time
	// ends holds the end of each partition that has records, by topic. Every topic that exists is there.
	ends map[string]map[int32]int64
}

// sampler takes samples beside the task, since asking Kafka may take long.
type sampler struct {
	env      *connect.SinkEnv
	sources  []string
	interval time.Duration

	// latest is nil until a sample has been taken.
	latest *sample
	began  time.Time
	count  int
	// taking is nil unless a sample is being taken. It gets nil if that fails.
	taking chan *sample
}

func (s *sampler) tick(ctx context.Context, model *warehouse.Model, now time.Time) {
	if len(s.taking) > 0 {
		s.latest, s.taking = cmp.Or(<-s.taking, s.latest), nil
	}
	if s.taking != nil || now.Sub(s.began) < s.interval {
		return
	}
	s.count++
	next, taking := &sample{number: s.count, until: map[string]time.Time{}, ends: map[string]map[int32]int64{}}, make(chan *sample, 1)
	for _, source := range s.sources {
		next.until[source] = model.CompleteUntil(source)
	}
	s.began, s.taking = now, taking
	s.env.Go(func() {
		defer close(taking)
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		extents, err := s.env.Upstream.Extents(ctx)
		if err != nil { // The task's own trace shows that Kafka fails.
			taking <- nil
			return
		}
		for tp, extent := range extents {
			if next.ends[tp.Topic] == nil {
				next.ends[tp.Topic] = map[int32]int64{}
			}
			if extent.End > extent.Oldest {
				next.ends[tp.Topic][tp.Partition] = extent.End
			}
		}
		taking <- next
	})
}

// wait returns when no sample is being taken.
func (s *sampler) wait() {
	if s.taking != nil {
		<-s.taking
	}
}

// completeness follows the time up to which one table has been given every change. It does no I/O.
type completeness struct {
	until time.Time
	// target is a sample that the table has not reached. It is kept, or a table that lags would never reach any.
	// It has only the ends of topics, since each of many tables may keep another sample.
	target *sample
	topics []string
	// reached is the number of the last sample that the table has reached.
	reached int
}

// advance takes the offset that the table has come to in a partition, or -1 if it does not have the partition.
func (c *completeness) advance(latest *sample, state *warehouse.TableState, next func(connect.TopicPartition) int64) {
	if !slices.Equal(c.topics, state.Topics) {
		c.target = nil
	}
	for _, s := range [...]*sample{latest, c.target} {
		if s != nil && s.number != c.reached && s.isReached(state, next) {
			c.reached, c.target = s.number, nil
			if until := s.untilOf(state); until.After(c.until) {
				c.until = until
			}
			break
		}
	}
	if c.target == nil && latest != nil && latest.number != c.reached {
		c.target, c.topics = &sample{number: latest.number, until: latest.until, ends: map[string]map[int32]int64{}}, state.Topics
		for _, topic := range c.topics {
			c.target.ends[topic] = latest.ends[topic]
		}
	}
}

func (s *sample) untilOf(state *warehouse.TableState) time.Time {
	return s.until[slices.MinFunc(state.Sources, func(a, b string) int { return s.until[a].Compare(s.until[b]) })]
}

func (s *sample) isReached(state *warehouse.TableState, next func(connect.TopicPartition) int64) bool {
	for _, topic := range state.Topics {
		for partition, end := range s.ends[topic] {
			if next(connect.TopicPartition{Topic: topic, Partition: partition}) < end {
				return false
			}
		}
	}
	return true
}
