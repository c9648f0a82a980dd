package connecttest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

// SinkCase is a sink, and a way to see what it has written.
type SinkCase struct {
	Plugin connect.SinkPlugin
	// Config must let the task commit twelve records of a partition without waiting for more.
	Config connect.Props
	// Value makes a record's value that holds a given text. If nil, the value is the text itself.
	Value func(text string) (*connect.Schema, connect.Value)
	// Stored returns everything that the sink has written durably, in any form that contains those texts.
	Stored func() ([]byte, error)
	// Timeout is how long the task may take to commit, or 0 for 30 seconds.
	Timeout time.Duration
}

const batchSize, batchesPerTask = 4, 3

// CheckSink gives records of two partitions to a sink's task, and then more to a second task
// that takes over. It checks that a task never commits a record that it has not stored,
// commits all records in the end, and uses no memory of a batch after Put has returned.
//
// A [connect.CheckpointKeeper] is read from its checkpoints, which must never be past what it has stored. Its second task
// finds that Kafka has lost all commits but the first. A [connect.PartitionGrouper] must name the same groups in both tasks.
func CheckSink(c SinkCase) error {
	if err := CheckPlugin(c.Plugin); err != nil {
		return err
	}
	if c.Value == nil {
		schema := &connect.Schema{Type: connect.TypeString}
		c.Value = func(text string) (*connect.Schema, connect.Value) { return schema, connect.String(text) }
	}
	s := &sinkRun{
		SinkCase: c, delivered: map[connect.TopicPartition]int64{}, groups: map[connect.TopicPartition]string{}, toReopen: map[connect.TopicPartition]bool{},
		commits: map[connect.TopicPartition]connect.Commit{}, firstCommits: map[connect.TopicPartition]connect.Commit{},
	}
	for partition := range int32(2) {
		tp := connect.TopicPartition{Topic: "contract", Partition: partition}
		s.partitions = append(s.partitions, tp)
		s.commits[tp] = connect.Commit{Offset: connect.NoOffset}
	}
	env := NewEnv()
	for earlierTasks := range int64(2) {
		if err := guard(func() error { return s.runTask(env, (earlierTasks+1)*batchesPerTask*batchSize) }); err != nil {
			return err
		}
	}
	return nil
}

type sinkRun struct {
	SinkCase
	partitions []connect.TopicPartition
	delivered  map[connect.TopicPartition]int64
	groups     map[connect.TopicPartition]string

	mu                    sync.Mutex
	commits, firstCommits map[connect.TopicPartition]connect.Commit
	toReopen              map[connect.TopicPartition]bool
	// violation is kept, since the task may swallow the error of a commit.
	violation error
}

func marker(tp connect.TopicPartition, offset int64) string {
	return fmt.Sprintf("record_%d_%03d", tp.Partition, offset)
}

func (s *sinkRun) Commit(_ context.Context, commits map[connect.TopicPartition]connect.Commit) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for tp, commit := range commits {
		s.violation = cmp.Or(s.violation, s.checkStored(tp, commit.Offset))
		if _, exists := s.firstCommits[tp]; !exists {
			s.firstCommits[tp] = commit
		}
	}
	maps.Copy(s.commits, commits)
	return s.violation
}

func (s *sinkRun) checkStored(tp connect.TopicPartition, end int64) error {
	if end <= 0 {
		return nil
	}
	stored, err := s.Stored()
	for offset := int64(0); offset < end && err == nil; offset++ {
		if !bytes.Contains(stored, []byte(marker(tp, offset))) {
			err = fmt.Errorf("the task commits offset %d of %s, but %s is not stored", end, tp, marker(tp, offset))
		}
	}
	if bytes.Contains(stored, []byte(poisonedName)) {
		return errors.Join(errKeptMemory, err)
	}
	return err
}

func (*sinkRun) Reject(_ context.Context, _ *connect.Record, cause error) error { return cause }

// runTask runs one task until it has committed both partitions up to end.
func (s *sinkRun) runTask(env *connect.TaskEnv, end int64) (err error) {
	connector, err := firstTask(s.Plugin, s.Config)
	if err != nil {
		return err
	}
	ctx, stop := context.WithTimeout(context.Background(), cmp.Or(s.Timeout, defaultTimeout))
	defer stop()
	task, err := connector.StartTask(ctx, &connect.SinkEnv{TaskEnv: env, Committer: s, Rejecter: s, Seeker: s, TopicRouter: s})
	if err != nil {
		return fmt.Errorf("StartTask: %w", err)
	}
	defer func() { err = cmp.Or(err, task.Close(), s.violation) }()
	if err := s.checkGroups(task); err != nil {
		return err
	}
	if _, keepsCheckpoints := task.(connect.CheckpointKeeper); keepsCheckpoints {
		s.loseLaterCommits()
	}
	if err := s.open(ctx, task, s.partitions); err != nil {
		return err
	}
	for !s.allCommitted(end) {
		if ctx.Err() != nil {
			return errors.New("the task does not commit all that it was given")
		}
		for _, tp := range s.partitions {
			if err := s.advance(ctx, task, tp, end); err != nil {
				return err
			}
		}
	}
	return task.Revoke(ctx, s.partitions, false)
}

// advance puts an empty batch and a full one, or waits a moment if the task has all records up to end. Then it flushes.
func (s *sinkRun) advance(ctx context.Context, task connect.SinkTask, tp connect.TopicPartition, end int64) error {
	for _, size := range []int64{0, batchSize} {
		if err := s.reopen(ctx, task); err != nil {
			return err
		}
		if s.delivered[tp] == end {
			time.Sleep(5 * time.Millisecond)
			break
		}
		if err := s.put(ctx, task, tp, min(size, end-s.delivered[tp])); err != nil {
			return err
		}
	}
	return s.flush(ctx, task)
}

func (s *sinkRun) put(ctx context.Context, task connect.SinkTask, tp connect.TopicPartition, count int64) error {
	batch := &connect.SinkBatch{Original: tp}
	for range count {
		r := connect.Record{Topic: tp.Topic, Partition: tp.Partition, Offset: s.delivered[tp], Timestamp: 1_700_000_000_000}
		r.ValueSchema, r.Value = s.Value(marker(tp, r.Offset))
		batch.Records = append(batch.Records, r)
		s.delivered[tp]++
	}
	batch.Records = newBatch(&batch.Arena, batch.Records...)
	batch.Next = s.delivered[tp]
	defer endBatch(&batch.Arena, batch.Records)
	if err := task.Put(ctx, batch); err != nil {
		return fmt.Errorf("Put: %w", err)
	}
	return nil
}

func (s *sinkRun) flush(ctx context.Context, task connect.SinkTask) error {
	if err := task.Tick(ctx); err != nil {
		return fmt.Errorf("Tick: %w", err)
	}
	safe, err := task.Flush(ctx, maps.Clone(s.delivered))
	if err != nil {
		return fmt.Errorf("Flush: %w", err)
	}
	commits := map[connect.TopicPartition]connect.Commit{}
	for tp, offset := range safe {
		commits[tp] = connect.Commit{Offset: offset}
	}
	return s.Commit(ctx, commits)
}

func (s *sinkRun) allCommitted(end int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !slices.ContainsFunc(s.partitions, func(tp connect.TopicPartition) bool { return s.commits[tp].Offset != end })
}
