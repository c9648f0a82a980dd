package sink

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

const (
	// progressInterval is how often a sink's offsets are copied to the status topic.
	progressInterval = 10 * time.Minute
	claimTimeout     = time.Minute
)

// claim finds where reading starts, and stores what the next commit would erase the evidence of.
func (s *sinkRun) claim(partitions []connect.TopicPartition) ([]resumption, error) {
	if len(partitions) == 0 {
		return nil, nil
	}
	defer s.Waiting("Kafka to tell where the task's partitions start; check that they and the status topic have leaders")()
	ctx, cancel := context.WithTimeout(s.RunCtx, claimTimeout)
	defer cancel()
	if err := s.Host.Stores.Statuses.ReadToEnd(ctx); err != nil {
		return nil, kafka.ForTask(err)
	}
	states, err := s.client.Inspect(ctx, &s.Spec.Consumer, partitions, func(tp connect.TopicPartition, offset int64) int32 {
		if remembered := s.remembered(tp); remembered.Offset == offset {
			return remembered.Epoch
		}
		return kafka.NoEpoch
	})
	if err != nil {
		return nil, kafka.ForTask(err)
	}
	all := make([]resumption, len(states))
	for i, now := range states {
		all[i], err = resume(now, s.remembered(now.TopicPartition))
		if err != nil {
			return nil, err
		}
	}
	return all, s.record(ctx, all)
}

// noteDeletedTopics stores a gap for each partition that has vanished before the sink had committed its records.
func (s *sinkRun) noteDeletedTopics() error {
	topics, _ := s.topics.current()
	var gaps []state.Gap
	for tp, committed := range s.backlog.unfinished() {
		if _, exists := topics[tp.Topic]; !exists {
			gaps = append(gaps, state.Gap{
				Topic: tp.Topic, Partition: tp.Partition, First: committed, Last: committed, Cause: state.GapDeletion,
				Rewrites: s.remembered(tp).Rewrites, Task: s.Job.ID.Task, FoundMs: time.Now().UnixMilli(),
			})
		}
	}
	ctx, cancel := context.WithTimeout(s.RunCtx, claimTimeout)
	defer cancel()
	return kafka.ForTask(s.Host.Stores.Statuses.NoteGaps(ctx, s.Job.ID.Connector, gaps))
}

func (s *sinkRun) remembered(tp connect.TopicPartition) state.Progress {
	return s.Host.Stores.Statuses.Progress(s.Job.ID.Connector, tp)
}

// record takes its steps in an order that lets a successor come to the same decision after any of them.
func (s *sinkRun) record(ctx context.Context, all []resumption) error {
	var (
		gaps          []state.Gap
		before, after []state.Progress
	)
	commits, epochs := kafka.Commits{}, kafka.Epochs{}
	for _, r := range all {
		tp := r.claim.TopicPartition
		after = append(after, r.progress)
		if r.gap != nil {
			r.gap.Task, r.gap.FoundMs = s.Job.ID.Task, time.Now().UnixMilli()
			gaps = append(gaps, *r.gap)
			s.Logger.Error("Kafka has removed records that the sink may not have read; the task's status says what to do",
				"partition", tp.String(), "cause", r.gap.Cause, "first_missing", r.gap.First, "last_missing", r.gap.Last)
		}
		if r.rewritten {
			counted := s.remembered(tp)
			counted.Rewrites = r.progress.Rewrites
			before, commits[tp], epochs[tp] = append(before, counted), r.claim.Committed, r.position.Epoch
		}
	}
	statuses, connector := s.Host.Stores.Statuses, s.Job.ID.Connector
	err := statuses.NoteGaps(ctx, connector, gaps)
	if err == nil {
		err = statuses.PutProgress(ctx, connector, before)
	}
	if err == nil && len(commits) > 0 {
		if err := s.generation.Commit(ctx, commits, epochs); err != nil {
			return err
		}
	}
	if err == nil {
		err = statuses.PutProgress(ctx, connector, after)
	}
	if err != nil {
		return kafka.ForTask(fmt.Errorf("noting in the status topic where the sink starts: %w", err))
	}
	return nil
}

// saveProgress only warns, since older progress merely makes a later gap look wider.
func (s *sinkRun) saveProgress(partitions []connect.TopicPartition) {
	ctx, cancel := context.WithTimeout(s.taskCtx, leaveTimeout)
	defer cancel()
	commits := s.backlog.commits()
	all := make([]state.Progress, len(partitions))
	for i, tp := range partitions {
		all[i] = s.remembered(tp)
		all[i].Offset, all[i].Epoch = commits[tp], s.committer.epoch(tp)
	}
	if err := s.Host.Stores.Statuses.PutProgress(ctx, s.Job.ID.Connector, all); err != nil && s.taskCtx.Err() == nil {
		s.Logger.Warn("cannot note the sink's progress in the status topic", "error", err)
	}
}
