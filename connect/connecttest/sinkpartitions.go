package connecttest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
)

const checkpointLog = "contract:0"

// Checkpoint implements [connect.Seeker].
func (*sinkRun) Checkpoint(_ connect.TopicPartition, offset int64) connect.Checkpoint {
	return connect.Checkpoint{Offset: offset, Log: checkpointLog}
}

// Reopen implements [connect.Seeker].
func (s *sinkRun) Reopen(partitions ...connect.TopicPartition) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, tp := range partitions {
		if slices.Contains(s.partitions, tp) {
			s.toReopen[tp] = true
		}
	}
}

// RoutedTopic implements [connect.TopicRouter] for a sink without transforms.
func (*sinkRun) RoutedTopic(original string) (string, error) { return original, nil }

// reopen serves the task's calls of Reopen.
func (s *sinkRun) reopen(ctx context.Context, task connect.SinkTask) error {
	s.mu.Lock()
	partitions := slices.SortedFunc(maps.Keys(s.toReopen), connect.TopicPartition.Compare)
	s.mu.Unlock()
	if len(partitions) == 0 {
		return nil
	}
	if err := s.flush(ctx, task); err != nil {
		return err
	}
	if err := task.Revoke(ctx, partitions, false); err != nil {
		return fmt.Errorf("Revoke: %w", err)
	}
	return s.open(ctx, task, partitions)
}

func (s *sinkRun) open(ctx context.Context, task connect.SinkTask, partitions []connect.TopicPartition) error {
	commits := map[connect.TopicPartition]connect.Commit{}
	s.mu.Lock()
	for _, tp := range partitions {
		commits[tp] = s.commits[tp]
		delete(s.toReopen, tp)
	}
	s.mu.Unlock()
	checkpoints, err := s.checkpoints(ctx, task, commits)
	if err != nil {
		return err
	}
	var claims []connect.Claim
	for _, tp := range partitions {
		start := commits[tp].Offset
		if checkpoint, exists := checkpoints[tp]; exists {
			start = checkpoint.Offset
		}
		s.delivered[tp] = max(start, 0)
		claims = append(claims, connect.Claim{TopicPartition: tp, Committed: commits[tp], Start: s.delivered[tp]})
	}
	if err := task.Open(ctx, claims); err != nil {
		return fmt.Errorf("Open: %w", err)
	}
	return nil
}

func (s *sinkRun) checkpoints(ctx context.Context, task connect.SinkTask, commits map[connect.TopicPartition]connect.Commit) (map[connect.TopicPartition]connect.Checkpoint, error) {
	keeper, ok := task.(connect.CheckpointKeeper)
	if !ok {
		return nil, nil
	}
	checkpoints, err := keeper.Checkpoints(ctx, maps.Clone(commits))
	if err != nil {
		return nil, fmt.Errorf("Checkpoints: %w", err)
	}
	for tp, commit := range commits {
		checkpoint, exists := checkpoints[tp]
		switch {
		case !exists && commit.Offset > 0:
			return nil, fmt.Errorf("the task has no checkpoint for %s, though offset %d was committed", tp, commit.Offset)
		case checkpoint.Log != "" && checkpoint.Log != checkpointLog:
			return nil, fmt.Errorf("the checkpoint for %s has the Log %q, which is not the one that the task was given", tp, checkpoint.Log)
		}
		if err := s.checkStored(tp, checkpoint.Offset); err != nil {
			return nil, fmt.Errorf("by its checkpoint, %w", err)
		}
	}
	return checkpoints, nil
}

// loseLaterCommits is what a crash does to a sink that stores its checkpoints before it commits to Kafka.
func (s *sinkRun) loseLaterCommits() {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.commits, s.firstCommits)
}

// checkGroups checks that every task puts each partition in the same group.
func (s *sinkRun) checkGroups(task connect.SinkTask) error {
	grouper, ok := task.(connect.PartitionGrouper)
	if !ok {
		return nil
	}
	for _, tp := range s.partitions {
		group, err := grouper.PartitionGroup(tp)
		if earlier, known := s.groups[tp]; known && earlier != group {
			err = cmp.Or(err, fmt.Errorf("%s is in group %q, but was in group %q before", tp, group, earlier))
		}
		if err != nil {
			return fmt.Errorf("PartitionGroup: %w", err)
		}
		s.groups[tp] = group
	}
	return nil
}
