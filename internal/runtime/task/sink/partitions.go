package sink

import (
	"errors"
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// open adds partitions to those that the task has.
func (s *runner) open(partitions []connect.TopicPartition) error {
	topics, _ := s.topics.current()
	if err := s.claimer.storeDeletions(s.RunCtx, s.backlog.unfinished(), topics); err != nil {
		return workerError{err}
	}
	all, err := s.claim(partitions)
	if err != nil {
		return err
	}
	kept := s.openPartitions()
	claims := make([]connect.Claim, len(all))
	for i, r := range all {
		claims[i] = r.claim
		s.positions[r.claim.TopicPartition] = r.position
		s.seeker.opened(r.claim.TopicPartition, r.position)
	}
	s.Logger.Info("the task has its partitions", "count", len(s.positions), "new", len(claims), "generation", s.generation.ID)
	s.backlog.claimed(kept, claims, s.Metrics)
	if len(claims) == 0 {
		return nil
	}
	defer s.Waiting("the sink to open its partitions")()
	return s.task.Open(s.taskCtx, claims)
}

func (s *runner) claim(partitions []connect.TopicPartition) ([]resumption, error) {
	if len(partitions) == 0 {
		return nil, nil
	}
	checkpoints, err := s.checkpoints(partitions)
	if err != nil {
		return nil, err
	}
	defer s.Waiting("Kafka to tell where the task's partitions start; check that they and the status topic have leaders")()
	all, err := s.claimer.claim(s.RunCtx, s.generation, partitions, checkpoints)
	if err != nil {
		return nil, workerError{err}
	}
	return all, nil
}

func (s *runner) checkpoints(partitions []connect.TopicPartition) (kafka.Positions, error) {
	keeper, ok := s.task.(connect.CheckpointKeeper)
	if !ok {
		return nil, nil
	}
	defer s.Waiting("the sink to read its offsets; check the system that it writes to")()
	return s.claimer.checkpoints(s.taskCtx, keeper, partitions)
}

// reopen serves [connect.Seeker.Reopen]. It needs no rebalance, since the partitions stay with the task.
func (s *runner) reopen() error {
	partitions := s.seeker.toReopen(s.openPartitions())
	if len(partitions) == 0 { // a rebalance has taken them since
		return nil
	}
	if err := s.release(partitions); err != nil {
		return err
	}
	return s.open(partitions)
}

// release has the task finish partitions while it may still commit.
func (s *runner) release(partitions []connect.TopicPartition) error {
	if err := s.flush(); err != nil {
		return err
	}
	if err := s.revoke(partitions, asOwner); err != nil {
		return err
	}
	s.saveProgress(partitions)
	return nil
}

// The values of Revoke's argument lost.
const asOwner, asLost = false, true

func (s *runner) revoke(partitions []connect.TopicPartition, lost bool) error {
	defer s.Waiting("the sink to finish the partitions that it gives up")()
	for _, tp := range partitions {
		delete(s.positions, tp)
		s.seeker.closing(tp)
	}
	return s.task.Revoke(s.taskCtx, partitions, lost)
}

// releaseAll takes every partition back after consuming has ended with cause.
func (s *runner) releaseAll(cause error) (err error) {
	defer s.committer.end()
	// Committing the records before a bad one leaves the offset on that record. And after a
	// topic is deleted or truncated, the sink may hold the only copy of the records that it has read.
	sinkIsIntact := cause == nil || errors.As(cause, new(workerError)) || logChanged(cause)
	if sinkIsIntact && s.committer.active() && len(s.positions) > 0 {
		err = s.release(s.openPartitions())
	}
	s.committer.end()
	if len(s.positions) > 0 {
		err = errors.Join(err, s.revoke(s.openPartitions(), asLost))
	}
	if err != nil && logChanged(cause) {
		return err
	}
	return errors.Join(cause, err)
}

func (s *runner) openPartitions() []connect.TopicPartition {
	return slices.SortedFunc(maps.Keys(s.positions), connect.TopicPartition.Compare)
}
