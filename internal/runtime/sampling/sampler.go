// Package sampling turns the counts of a worker's tasks into rates, and keeps the last hour of each connector's rate and lag.
// It does no I/O, and reads no clock.
package sampling

import (
	"maps"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/taskreport"
)

const (
	// A rate is measured over at least shortestSpan, and over usualSpan once there is a sample that old.
	shortestSpan, usualSpan = time.Second, 5 * time.Second
	// tablesKept is how long the counts of a task's tables are kept after someone has asked for them.
	tablesKept = time.Minute
)

// Sampler belongs to one worker. It is safe for concurrent use, and its zero value is ready.
type Sampler struct {
	mu        sync.Mutex
	counts    map[state.WorkID]recent[int64]
	tables    map[state.WorkID]recent[map[string]int64]
	histories map[string]History
}

// sample is what was counted between two times.
type sample[T any] struct {
	since, at time.Time
	count     T
}

// recent has the last two samples.
type recent[T any] struct{ older, newer sample[T] }

// baseline returns the sample to measure a rate from, among those whose count began at since.
func (r recent[T]) baseline(since, now time.Time) (_ sample[T], found bool) {
	isUsable := func(s sample[T]) bool { return !s.at.IsZero() && s.since.Equal(since) && now.Sub(s.at) >= shortestSpan }
	if isUsable(r.older) && now.Sub(r.newer.at) < usualSpan {
		return r.older, true
	}
	return r.newer, isUsable(r.newer)
}

func idOf(task taskreport.Summary) state.WorkID {
	return state.WorkID{Connector: task.Connector, Task: task.Task}
}

// Rate returns a task's records a second, or nil if it has only just started.
func (s *Sampler) Rate(task taskreport.Summary) *float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rateLocked(task)
}

func (s *Sampler) rateLocked(task taskreport.Summary) *float64 {
	from, found := s.counts[idOf(task)].baseline(task.CountedSince, task.At)
	if !found {
		from = sample[int64]{at: task.CountedSince}
	}
	span := task.At.Sub(from.at)
	if span < shortestSpan {
		return nil
	}
	return new(float64(task.Records-from.count) / span.Seconds())
}

// Sample is called at each [Step] with all the worker's tasks. taskCount tells how many a connector has in the whole cluster.
func (s *Sampler) Sample(now time.Time, tasks []taskreport.Summary, taskCount func(connector string) int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	counts := map[state.WorkID]recent[int64]{}
	points := map[string]Point{}
	for _, task := range tasks {
		points[task.Connector] = points[task.Connector].add(pointOf(s.rateLocked(task), task.Report.LagSeconds, taskCount(task.Connector)))
		counts[idOf(task)] = recent[int64]{s.counts[idOf(task)].newer, sample[int64]{task.CountedSince, task.At, task.Records}}
	}
	s.counts = counts
	if s.histories == nil {
		s.histories = map[string]History{}
	}
	slot := SlotOf(now)
	for connector, point := range points {
		s.histories[connector] = s.histories[connector].with(slot, point)
	}
	maps.DeleteFunc(s.histories, func(_ string, h History) bool { return h.end() <= slot-HourOfSteps })
	maps.DeleteFunc(s.tables, func(_ state.WorkID, r recent[map[string]int64]) bool { return now.Sub(r.newer.at) > tablesKept })
}

// History returns at most the last steps points that this worker has of a connector.
func (s *Sampler) History(connector string, steps int) History {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.histories[connector].last(steps)
}

// TableRates returns the records a second of a task's tables, by name. Listing thousands of tables is too
// costly to do unasked, so the first call only takes a sample, and returns nil.
func (s *Sampler) TableRates(id state.WorkID, list taskreport.Tables) (rates map[string]float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.tables[id]
	from, found := known.baseline(list.CountedSince, list.At)
	if found {
		rates = make(map[string]float64, len(list.Tables))
		for _, table := range list.Tables {
			if before, counted := from.count[table.Name]; counted && before <= table.Records {
				rates[table.Name] = float64(table.Records-before) / list.At.Sub(from.at).Seconds()
			}
		}
	}
	if list.At.Sub(known.newer.at) >= usualSpan {
		counts := make(map[string]int64, len(list.Tables))
		for _, table := range list.Tables {
			counts[table.Name] = table.Records
		}
		if s.tables == nil {
			s.tables = map[state.WorkID]recent[map[string]int64]{}
		}
		s.tables[id] = recent[map[string]int64]{known.newer, sample[map[string]int64]{list.CountedSince, list.At, counts}}
	}
	return rates
}
