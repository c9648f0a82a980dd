package sink

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/kafka/group"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

// soundError is a fault that the sink has had no part in, such as a record that it has not seen, so it can still finish its partitions.
type soundError struct{ error }

func (e soundError) Unwrap() error { return e.error }

// followGroup keeps the task in its consumer group until it stops or fails.
func (s *sinkRun) followGroup() error {
	delays := backoff.Backoff{Min: 100 * time.Millisecond, Max: 5 * time.Second}
	for s.RunCtx.Err() == nil {
		began := time.Now()
		err := s.releaseAll(s.hold())
		if time.Since(began) > task.SteadyAfter {
			delays.Reset()
		}
		switch {
		case errors.Is(err, connect.ErrPartitionsLost), errors.Is(err, group.ErrEvicted):
			s.Logger.Warn("rejoining the consumer group, to go on from the last commit", "reason", err)
			s.leave()
		case logChanged(err):
			s.Logger.Warn("looking again where to read from", "reason", err)
		default:
			return err
		}
		_ = delays.Wait(s.RunCtx) // the loop checks
	}
	return nil
}

func logChanged(err error) bool {
	return errors.Is(err, kafka.ErrOffsetGone) || errors.Is(err, kafka.ErrTopicGone)
}

// hold consumes through any number of rebalances. Partitions that stay are not taken from the
// task, since a sink that had to start over at each new topic might never finish an object.
func (s *sinkRun) hold() error {
	for s.RunCtx.Err() == nil {
		s.topics.refresh(s.RunCtx)
		topics, changed := s.topics.current()
		settled, err := s.rejoin(topics)
		if err == nil && settled {
			err = s.consume(changed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sinkRun) held() []connect.TopicPartition {
	return slices.SortedFunc(maps.Keys(s.positions), connect.TopicPartition.Compare)
}

// rejoin takes part in one rebalance. If the task had to give partitions up, another must follow to hand them on.
func (s *sinkRun) rejoin(topics map[string]topicShape) (settled bool, _ error) {
	for tp, position := range s.positions {
		if id := topics[tp.Topic].id; id != "" && position.TopicID != "" && id != position.TopicID {
			return false, kafka.ErrTopicGone
		}
	}
	if len(s.positions) > 0 && !s.generation.Preferred {
		if err := s.release(s.held()); err != nil {
			return false, err
		}
	}
	assigned, err := s.join(slices.Sorted(maps.Keys(topics)))
	if err != nil {
		return false, err
	}
	var leaving, added []connect.TopicPartition
	for _, tp := range s.held() {
		if _, stays := slices.BinarySearchFunc(assigned, tp, connect.TopicPartition.Compare); !stays {
			leaving = append(leaving, tp)
		}
	}
	if len(leaving) > 0 {
		return false, s.release(leaving)
	}
	for _, tp := range assigned {
		if _, isHeld := s.positions[tp]; !isHeld {
			added = append(added, tp)
		}
	}
	return true, s.open(added)
}

// join holds the task's commits back meanwhile, as Kafka would refuse them.
func (s *sinkRun) join(topics []string) ([]connect.TopicPartition, error) {
	defer s.Waiting("the consumer group to rebalance; check the group's coordinator, and whether another task is held up")()
	ctx := s.RunCtx
	if len(s.positions) > 0 { // even a stopping task needs a generation to finish them in
		ctx = s.taskCtx
	}
	if err := s.committer.suspend(); err != nil {
		return nil, err
	}
	generation, assigned, err := s.consumer.Subscribe(ctx, topics, s.held())
	if err == nil && !generation.Preferred && len(s.positions) > 0 {
		s.committer.resume(nil)
		err = s.revoke(s.held(), true)
		s.committer.begin(generation)
	} else {
		s.committer.resume(generation)
	}
	if generation == nil {
		return nil, kafka.ForTask(err)
	}
	s.generation = generation
	return assigned, err
}

func (s *sinkRun) open(partitions []connect.TopicPartition) error {
	if err := s.noteDeletedTopics(); err != nil {
		return soundError{err}
	}
	all, err := s.claim(partitions)
	if err != nil {
		return soundError{err}
	}
	claims, kept := make([]connect.Claim, len(all)), s.held()
	for i, r := range all {
		claims[i], s.positions[r.claim.TopicPartition] = r.claim, r.position
		s.committer.setEpoch(r.claim.TopicPartition, r.position.Epoch)
	}
	s.Logger.Info("the task has its partitions", "count", len(s.positions), "new", len(claims), "generation", s.generation.ID)
	s.backlog.claimed(kept, claims, s.Metrics)
	if len(claims) == 0 {
		return nil
	}
	defer s.Waiting("the sink to open its partitions")()
	return s.task.Open(s.taskCtx, claims)
}

// release has the task finish partitions while it may still commit.
func (s *sinkRun) release(partitions []connect.TopicPartition) error {
	if err := s.flush(); err != nil {
		return err
	}
	if err := s.revoke(partitions, false); err != nil {
		return err
	}
	s.saveProgress(partitions)
	return nil
}

func (s *sinkRun) revoke(partitions []connect.TopicPartition, lost bool) error {
	defer s.Waiting("the sink to finish the partitions that it gives up")()
	for _, tp := range partitions {
		delete(s.positions, tp)
	}
	return s.task.Revoke(s.taskCtx, partitions, lost)
}

// releaseAll takes every partition back after hold has ended with cause.
func (s *sinkRun) releaseAll(cause error) (err error) {
	defer s.committer.end()
	// What came before a bad record is good, and committing it leaves the offset on that record.
	// What came before a change of the log may be the only copy.
	sound := cause == nil || errors.As(cause, new(soundError)) || logChanged(cause)
	if sound && s.committer.active() && len(s.positions) > 0 {
		err = s.release(s.held())
	}
	s.committer.end()
	if len(s.positions) > 0 {
		err = errors.Join(err, s.revoke(s.held(), true))
	}
	if err != nil && logChanged(cause) {
		return err
	}
	return errors.Join(cause, err)
}
