package sink

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

// maxRuns bounds the runs that are kept for one partition.
const maxRuns = 64

// endsLifetime is how long the ends of the partitions count as known. The stall watcher asks for them twice in that time.
const endsLifetime = 5 * task.StalledAfter / 2

// Backlog follows what a sink has not committed yet, which for the S3 sink is what has not landed.
type Backlog struct {
	pluginListsTables atomic.Bool

	mu         sync.Mutex
	partitions map[connect.TopicPartition]*partitionBacklog
	// endsKnown is when Kafka last told the ends. It is zero while no task reads.
	endsKnown time.Time
	// records counts what the attempt has fetched, by topic.
	records map[string]int64
}

type partitionBacklog struct {
	committed, fetched, end int64
	runs                    []fetchedRun
	// unfetchedSince is a time that no unfetched record precedes, or zero.
	unfetchedSince time.Time
}

// fetchedRun is a run of fetched records, with the last one's offset and the first one's time.
type fetchedRun struct {
	last int64
	time time.Time
}

// begin and end enclose an attempt.
func (b *Backlog) begin(pluginListsTables bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.records = map[string]int64{}
	b.pluginListsTables.Store(pluginListsTables)
}

func (b *Backlog) end() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.endsKnown = time.Time{}
}

// observed takes the ends that all partitions had at a time.
func (b *Backlog) observed(ends kafka.Offsets, at time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.endsKnown.IsZero() { // The partitions are those of an earlier attempt.
		return
	}
	for tp, end := range ends {
		if p := b.partitions[tp]; p != nil {
			if !p.hasUnfetched() {
				p.unfetchedSince = b.endsKnown
			}
			p.end = max(p.end, end)
		}
	}
	b.endsKnown = at
}

// claimed forgets all partitions but the kept ones, and adds the claimed.
func (b *Backlog) claimed(kept []connect.TopicPartition, claims []connect.Claim, metrics *task.MetricSet) {
	b.mu.Lock()
	defer b.mu.Unlock()
	former := b.partitions
	b.endsKnown = time.Now()
	b.partitions = map[connect.TopicPartition]*partitionBacklog{}
	for _, tp := range kept {
		b.partitions[tp] = former[tp]
	}
	for _, claim := range claims {
		b.partitions[claim.TopicPartition] = &partitionBacklog{committed: claim.Start, end: claim.End}
	}
	metrics.Gauge("kafka_connect_sink_task_partition_count", "Partitions that the task has.").Set(float64(len(b.partitions)))
	metrics.GaugeFunc("millrace_sink_lag_records", "Offsets between the task's commits and the last known ends of its partitions.", func() float64 {
		offsets, known := b.lag(time.Now())
		return orNaN(float64(offsets), known)
	})
	metrics.GaugeFunc("millrace_sink_oldest_unlanded_seconds", "Age, by Kafka's timestamp, of the oldest record that is not committed; 0 if none.",
		func() float64 {
			age, known := b.age(time.Now())
			return orNaN(age.Seconds(), known)
		})
}

func (b *Backlog) fetched(all []kafka.Fetched) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, f := range all {
		p := b.partitions[f.TopicPartition]
		p.fetched, p.end = f.Next, max(f.End, f.Next)
		b.records[f.Topic] += int64(len(f.Records))
		if len(f.Records) == 0 {
			continue
		}
		run := fetchedRun{last: f.Records[len(f.Records)-1].Offset, time: time.Now()}
		if stamp := kafka.TimestampOf(f.Records[0]); stamp != connect.NoTimestamp {
			run.time = time.UnixMilli(stamp)
		}
		if len(p.runs) == maxRuns { // merge neighbours, which can only overstate an age
			for i := range maxRuns / 2 {
				p.runs[i] = fetchedRun{last: p.runs[2*i+1].last, time: p.runs[2*i].time}
			}
			p.runs = p.runs[:maxRuns/2]
		}
		p.runs, p.unfetchedSince = append(p.runs, run), run.time
	}
}

func (b *Backlog) committed(commits kafka.Commits) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for tp, commit := range commits {
		if p := b.partitions[tp]; p != nil {
			p.committed = commit.Offset
			p.runs = slices.DeleteFunc(p.runs, func(run fetchedRun) bool { return run.last < commit.Offset })
		}
	}
}

// commits returns how far each partition has come.
func (b *Backlog) commits() kafka.Offsets {
	b.mu.Lock()
	defer b.mu.Unlock()
	offsets := kafka.Offsets{}
	for tp, p := range b.partitions {
		offsets[tp] = p.committed
	}
	return offsets
}

// unfinished returns the commits of the partitions that have uncommitted records. A single offset
// that has not been fetched does not count, since it may be a transaction's marker.
func (b *Backlog) unfinished() kafka.Offsets {
	b.mu.Lock()
	defer b.mu.Unlock()
	offsets := kafka.Offsets{}
	for tp, p := range b.partitions {
		if len(p.runs) > 0 || p.end > p.committed+1 {
			offsets[tp] = p.committed
		}
	}
	return offsets
}

// isCurrent reports whether the ends of the partitions are known.
func (b *Backlog) isCurrent(now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.isCurrentLocked(now)
}

func (b *Backlog) isCurrentLocked(now time.Time) bool { return now.Sub(b.endsKnown) < endsLifetime }

func (b *Backlog) lag(now time.Time) (offsets int64, known bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range b.partitions {
		offsets += max(p.end-p.committed, 0)
	}
	return offsets, b.isCurrentLocked(now)
}

// age is that of the oldest record that has not landed. A record that has been read goes on ageing whatever becomes of the task.
func (b *Backlog) age(now time.Time) (oldest time.Duration, known bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	isCurrent := b.isCurrentLocked(now)
	known = isCurrent
	for _, p := range b.partitions {
		if until := p.landedUntil(now, isCurrent); until.IsZero() {
			known = false
		} else {
			oldest = max(oldest, now.Sub(until))
		}
	}
	return oldest, known || oldest > 0
}

// hasUnfetched passes over a single offset, which may be a transaction's marker.
func (p *partitionBacklog) hasUnfetched() bool { return p.end > max(p.committed, p.fetched)+1 }

// landedUntil returns a time before which all of the partition's records have landed, or zero.
func (p *partitionBacklog) landedUntil(now time.Time, endIsCurrent bool) time.Time {
	switch {
	case len(p.runs) > 0:
		return p.runs[0].time
	case p.hasUnfetched():
		return p.unfetchedSince
	case endIsCurrent:
		return now
	}
	return time.Time{}
}

func (b *Backlog) topics(now time.Time) map[string]topicProgress {
	b.mu.Lock()
	defer b.mu.Unlock()
	topics := map[string]topicProgress{}
	for tp, p := range b.partitions {
		until := p.landedUntil(now, b.isCurrentLocked(now))
		if known, exists := topics[tp.Topic]; !exists || until.Before(known.landedUntil) {
			topics[tp.Topic] = topicProgress{records: b.records[tp.Topic], landedUntil: until}
		}
	}
	return topics
}

func orNaN(value float64, known bool) float64 {
	if !known {
		return math.NaN()
	}
	return value
}
