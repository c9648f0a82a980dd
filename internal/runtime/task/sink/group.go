package sink

import (
	"context"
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

// leaveTimeout bounds the last requests of a task that gives up its partitions.
const leaveTimeout = 2 * time.Second

// workerError is a failure outside the sink, such as a record that a converter cannot read.
// The sink's state is intact, so it may still finish and commit its partitions.
type workerError struct{ error }

func (e workerError) Unwrap() error { return e.error }

// followGroup keeps the task in its consumer group until it stops or fails.
func (s *runner) followGroup() error {
	delays := backoff.Backoff{Min: 100 * time.Millisecond, Max: 5 * time.Second}
	for s.RunCtx.Err() == nil {
		began := time.Now()
		err := s.releaseAll(s.consumeAcrossRebalances())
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

// consumeAcrossRebalances leaves the partitions that stay with the task open. A sink
// that had to start over at each new topic might never finish an object.
func (s *runner) consumeAcrossRebalances() error {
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

// rejoin takes part in one rebalance. If the task had to give partitions up, another must follow to hand them on.
func (s *runner) rejoin(topics map[string]topicInfo) (settled bool, _ error) {
	for tp, position := range s.positions {
		if id := topics[tp.Topic].id; id != "" && position.TopicID != "" && id != position.TopicID {
			return false, kafka.ErrTopicGone
		}
	}
	if len(s.positions) > 0 && !s.generation.Preferred { // with a Java member, each rebalance assigns everything anew
		if err := s.release(s.openPartitions()); err != nil {
			return false, err
		}
	}
	assigned, err := s.join(slices.Sorted(maps.Keys(topics)))
	if err != nil {
		return false, err
	}
	var leaving, added []connect.TopicPartition
	for _, tp := range s.openPartitions() {
		if _, stays := slices.BinarySearchFunc(assigned, tp, connect.TopicPartition.Compare); !stays {
			leaving = append(leaving, tp)
		}
	}
	if len(leaving) > 0 {
		return false, s.release(leaving)
	}
	for _, tp := range assigned {
		if _, isOpen := s.positions[tp]; !isOpen {
			added = append(added, tp)
		}
	}
	return true, s.open(added)
}

// join blocks the task's commits while it runs, since Kafka would refuse them.
func (s *runner) join(topics []string) ([]connect.TopicPartition, error) {
	defer s.Waiting("the consumer group to rebalance; check the group's coordinator, and whether another task is held up")()
	ctx := s.RunCtx
	if len(s.positions) > 0 { // even a stopping task must join, in order to commit its open partitions
		ctx = s.taskCtx
	}
	if err := s.committer.suspend(); err != nil {
		return nil, err
	}
	generation, assigned, err := s.consumer.Subscribe(ctx, topics, s.openPartitions())
	if err == nil && !generation.Preferred && len(s.positions) > 0 {
		s.committer.resume(nil)
		err = s.revoke(s.openPartitions(), asLost)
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

func (s *runner) leave() {
	// Even an abandoned task leaves, or its partitions would have no reader until the session times out.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.taskCtx), leaveTimeout)
	defer cancel()
	if err := s.consumer.Leave(ctx); err != nil {
		s.Logger.Warn("cannot leave the consumer group, so it will wait for session.timeout.ms", "error", err)
	}
}
