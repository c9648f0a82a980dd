// Package sinktest stands in for the worker in the sink's tests.
package sinktest

import (
	"context"
	"log/slog"
	"maps"
	"math"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
)

// Worker keeps what a task commits, rejects and counts.
type Worker struct {
	// Tolerate stands for errors.tolerance=all.
	Tolerate bool

	mu       sync.Mutex
	commits  map[connect.TopicPartition]connect.Commit
	rejected []int64
	metrics  map[string]float64
}

// Env returns a task's environment, with a budget of memory bytes.
func (w *Worker) Env(memory int64) *connect.SinkEnv {
	w.commits, w.metrics = map[connect.TopicPartition]connect.Commit{}, map[string]float64{}
	return &connect.SinkEnv{
		TaskEnv: &connect.TaskEnv{
			Connector: "warehouse", Logger: slog.New(slog.DiscardHandler), Memory: connect.NewBudget(memory), Metrics: w,
		},
		Committer: w, Rejecter: w,
	}
}

// Commit implements [connect.Committer].
func (w *Worker) Commit(_ context.Context, commits map[connect.TopicPartition]connect.Commit) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.Copy(w.commits, commits)
	return nil
}

// Reset moves a partition's offset as Kafka's tools do.
func (w *Worker) Reset(tp connect.TopicPartition, offset int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.commits[tp] = connect.Commit{Offset: offset}
}

// Claim returns what a task would be given for tp now.
func (w *Worker) Claim(tp connect.TopicPartition) connect.Claim {
	w.mu.Lock()
	defer w.mu.Unlock()
	commit, ok := w.commits[tp]
	if !ok {
		commit.Offset = connect.NoOffset
	}
	return connect.Claim{TopicPartition: tp, Committed: commit, Start: max(commit.Offset, 0), End: math.MaxInt64}
}

// Reject implements [connect.Rejecter].
func (w *Worker) Reject(_ context.Context, r *connect.Record, cause error) error {
	if !w.Tolerate {
		return cause
	}
	w.rejected = append(w.rejected, r.Offset)
	return nil
}

// Rejected returns the offsets of the records that were skipped.
func (w *Worker) Rejected() []int64 { return w.rejected }

// Counter implements [connect.Metrics].
func (w *Worker) Counter(name, _ string, _ ...string) connect.Counter { return metric{w, name} }

// Gauge implements [connect.Metrics].
func (w *Worker) Gauge(name, _ string, _ ...string) connect.Gauge { return metric{w, name} }

// Metric returns the value of a counter or gauge.
func (w *Worker) Metric(name string) float64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.metrics[name]
}

type metric struct {
	*Worker
	name string
}

func (m metric) Add(delta float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.metrics[m.name] += delta
}

func (m metric) Set(value float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.metrics[m.name] = value
}

// Batch returns schemaless records from offset on. An empty line is a null value.
func Batch(tp connect.TopicPartition, offset int64, lines ...string) *connect.SinkBatch {
	batch := &connect.SinkBatch{Original: tp, Next: offset + int64(len(lines))}
	for i, line := range lines {
		r := connect.Record{Topic: tp.Topic, Partition: tp.Partition, Offset: offset + int64(i)}
		if line != "" {
			r.Value = connect.RawJSON([]byte(line))
		}
		batch.Records = append(batch.Records, r)
	}
	return batch
}
