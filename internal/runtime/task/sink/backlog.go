package sink

import (
	"slices"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

// maxRuns bounds the runs that are kept for one partition.
const maxRuns = 64

// Backlog follows what a sink has not committed yet, which for the S3 sink is what has not landed.
type Backlog struct {
	mu         sync.Mutex
	partitions map[connect.TopicPartition]*partitionBacklog
}

type partitionBacklog struct {
	committed, end int64
	runs           []fetchedRun
}

// fetchedRun is a run of fetched records, with the last one's offset and the first one's time.
type fetchedRun struct {
	last int64
	time time.Time
}

// claimed forgets all partitions but the kept ones, and adds the claimed.
func (b *Backlog) claimed(kept []connect.TopicPartition, claims []connect.Claim, metrics *task.MetricSet) {
	b.mu.Lock()
	defer b.mu.Unlock()
	former := b.partitions
	b.partitions = map[connect.TopicPartition]*partitionBacklog{}
	for _, tp := range kept {
		b.partitions[tp] = former[tp]
	}
	for _, claim := range claims {
		b.partitions[claim.TopicPartition] = &partitionBacklog{committed: claim.Start, end: claim.End}
	}
	metrics.Gauge("kafka_connect_sink_task_partition_count", "Partitions that the task has.").Set(float64(len(b.partitions)))
	metrics.GaugeFunc("millrace_sink_lag_records", "Offsets between the task's commits and the last known ends of its partitions.", b.lag)
	metrics.GaugeFunc("millrace_sink_oldest_unlanded_seconds", "Age, by Kafka's timestamp, of the oldest record that is read and not committed; 0 if none.",
		func() float64 { return b.age(time.Now()).Seconds() })
}

func (b *Backlog) fetched(all []kafka.Fetched) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, f := range all {
		p := b.partitions[f.TopicPartition]
		p.end = max(f.End, f.Next)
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
		p.runs = append(p.runs, run)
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

func (b *Backlog) lag() (offsets float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range b.partitions {
		offsets += float64(max(p.end-p.committed, 0))
	}
	return offsets
}

func (b *Backlog) age(now time.Time) (oldest time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range b.partitions {
		if len(p.runs) > 0 {
			oldest = max(oldest, now.Sub(p.runs[0].time))
		}
	}
	return oldest
}
