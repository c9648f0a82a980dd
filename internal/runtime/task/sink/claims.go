package sink

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/kafka/group"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

const claimTimeout = time.Minute

// claimer does the I/O around [resume]. It asks Kafka about the partitions that the
// task is given, and keeps the task's progress and gaps in the status topic.
type claimer struct {
	id       state.WorkID
	client   *kafka.Client
	config   *kafka.ConsumerConfig
	statuses *state.StatusStore
	logger   *slog.Logger
}

// checkpoints asks a sink that keeps its own offsets where it has left off.
func (c *claimer) checkpoints(ctx context.Context, keeper connect.CheckpointKeeper, partitions []connect.TopicPartition) (kafka.Positions, error) {
	all, err := c.client.Committed(ctx, c.config.Group.ID)
	if err != nil {
		return nil, workerError{kafka.ForTask(err)}
	}
	readCtx, cancel := context.WithTimeout(ctx, claimTimeout)
	defer cancel()
	if err := c.statuses.ReadToEnd(readCtx); err != nil {
		return nil, workerError{kafka.ForTask(err)}
	}
	commits := kafka.Commits{}
	for _, tp := range partitions {
		commit, exists := all[tp]
		if !exists {
			commit.Offset = connect.NoOffset
		}
		if commit.Offset == connect.NoOffset && c.remembered(tp).SetByOperator {
			commit.Metadata = connect.DeletedByOperator
		}
		commits[tp] = commit
	}
	checkpoints, err := keeper.Checkpoints(ctx, commits)
	if err != nil {
		return nil, err
	}
	positions := kafka.Positions{}
	for tp, checkpoint := range checkpoints {
		positions[tp], err = positionOf(checkpoint)
		if err != nil {
			return nil, fmt.Errorf("the sink's checkpoint for %s: %w", tp, err)
		}
	}
	return positions, nil
}

// claim finds where reading starts. checkpoints is nil unless the sink keeps its own offsets.
// It stores any gap before it returns, since the next commit erases the evidence.
func (c *claimer) claim(ctx context.Context, generation *group.Generation, partitions []connect.TopicPartition, checkpoints kafka.Positions) ([]resumption, error) {
	ctx, cancel := context.WithTimeout(ctx, claimTimeout)
	defer cancel()
	if err := c.statuses.ReadToEnd(ctx); err != nil {
		return nil, kafka.ForTask(err)
	}
	states, err := c.client.Inspect(ctx, c.config, partitions, func(now kafka.PartitionState) int32 {
		if checkpoint, exists := checkpoints[now.TopicPartition]; exists {
			return checkpoint.Epoch
		}
		return epochOfCommit(now, c.remembered(now.TopicPartition))
	})
	if err != nil {
		return nil, kafka.ForTask(err)
	}
	all := make([]resumption, len(states))
	for i, now := range states {
		remembered := c.remembered(now.TopicPartition)
		if checkpoint, exists := checkpoints[now.TopicPartition]; exists {
			all[i], err = resumeAtCheckpoint(checkpoint, now, remembered)
		} else {
			all[i], err = resume(now, remembered)
			if checkpoints != nil {
				all[i].keepDeletion(remembered)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return all, c.store(ctx, generation, all)
}

func (c *claimer) remembered(tp connect.TopicPartition) state.Progress {
	return c.statuses.Progress(c.id.Connector, tp)
}

// store writes in an order that lets the next task come to the same decision, whichever step this one dies after.
func (c *claimer) store(ctx context.Context, generation *group.Generation, all []resumption) error {
	var (
		gaps                      []state.Gap
		lateStarts                = map[string]string{}
		beforeCommit, afterCommit []state.Progress
		commits                   = kafka.Commits{}
		epochs                    = kafka.Epochs{}
	)
	for _, r := range all {
		tp := r.claim.TopicPartition
		afterCommit = append(afterCommit, r.progress)
		if r.gap != nil {
			gaps = append(gaps, *r.gap)
			c.logger.Error("Kafka has removed records that the sink may not have read; the task's status says what to do",
				"partition", tp.String(), "cause", r.gap.Cause, "first_missing", r.gap.First, "last_missing", r.gap.Last)
		}
		if r.startsLate {
			lateStarts[tp.Topic] = fmt.Sprintf("the sink began to read %s at offset %d, without the earlier records", tp, r.claim.Start)
		}
		if r.replacesCommit {
			counted := c.remembered(tp)
			counted.Rewrites = r.progress.Rewrites
			beforeCommit = append(beforeCommit, counted)
			commits[tp] = r.claim.Committed
			epochs[tp] = r.position.Epoch
		}
	}
	err := c.putGaps(ctx, gaps)
	if err == nil {
		err = c.statuses.PutLosses(ctx, c.id.Connector, state.LossAtStart, lateStarts)
	}
	if err == nil {
		err = c.statuses.PutProgress(ctx, c.id.Connector, beforeCommit)
	}
	if err == nil && len(commits) > 0 {
		if err := generation.Commit(ctx, commits, epochs); err != nil {
			return err
		}
	}
	if err == nil {
		err = c.statuses.PutProgress(ctx, c.id.Connector, afterCommit)
	}
	if err != nil {
		return kafka.ForTask(fmt.Errorf("noting in the status topic where the sink starts: %w", err))
	}
	return nil
}

func (c *claimer) putGaps(ctx context.Context, gaps []state.Gap) error {
	for i := range gaps {
		gaps[i].Task = c.id.Task
		gaps[i].FoundMs = time.Now().UnixMilli()
	}
	return c.statuses.PutGaps(ctx, c.id.Connector, gaps)
}

// storeDeletions stores a gap for each partition whose topic was deleted before the sink had committed its records.
func (c *claimer) storeDeletions(ctx context.Context, unfinished kafka.Offsets, topics map[string]topicInfo) error {
	var gaps []state.Gap
	for tp, committed := range unfinished {
		if _, exists := topics[tp.Topic]; !exists {
			gaps = append(gaps, state.Gap{
				Topic: tp.Topic, Partition: tp.Partition, First: committed, Last: committed, Cause: state.GapDeletion,
				Rewrites: c.remembered(tp).Rewrites,
			})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, claimTimeout)
	defer cancel()
	return kafka.ForTask(c.putGaps(ctx, gaps))
}

// saveProgress only warns if it fails, since older progress merely makes a later gap look wider.
func (c *claimer) saveProgress(taskCtx context.Context, committed kafka.Positions) {
	ctx, cancel := context.WithTimeout(taskCtx, leaveTimeout)
	defer cancel()
	var all []state.Progress
	for tp, position := range committed {
		progress := c.remembered(tp)
		progress.Offset, progress.Epoch = position.Offset, position.Epoch
		all = append(all, progress)
	}
	err := c.statuses.PutProgress(ctx, c.id.Connector, all)
	if err != nil && taskCtx.Err() == nil {
		c.logger.Warn("cannot note the sink's progress in the status topic", "error", err)
	}
}
