package sink

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// skips holds the skipped records that are not yet stored as losses. However many there are,
// it stores one loss for each topic, and only when a commit is about to pass one of them.
type skips struct {
	// store takes the cause for each topic.
	store func(ctx context.Context, causes map[string]string) error
	// storing keeps a commit from overtaking the write that another one has begun.
	storing sync.Mutex

	mu sync.Mutex
	// first holds the lowest skipped offset of each partition.
	first kafka.Offsets
}

func (s *skips) add(tp connect.TopicPartition, offset int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.first == nil {
		s.first = kafka.Offsets{}
	}
	if earlier, found := s.first[tp]; !found || offset < earlier {
		s.first[tp] = offset
	}
}

// storeBefore returns nil once every skipped record below the commits is stored.
func (s *skips) storeBefore(ctx context.Context, commits kafka.Commits) error {
	s.storing.Lock()
	defer s.storing.Unlock()
	taken := s.takeIfPassed(commits)
	if len(taken) == 0 {
		return nil
	}
	causes := map[string]string{}
	for tp, offset := range taken {
		causes[tp.Topic] = fmt.Sprintf("the sink skipped records under errors.tolerance=all, such as offset %d of %s", offset, tp)
	}
	err := s.store(ctx, causes)
	if err == nil {
		return nil
	}
	for tp, offset := range taken {
		s.add(tp, offset)
	}
	return kafka.ForTask(fmt.Errorf("noting in the status topic that records were skipped: %w", err))
}

// takeIfPassed takes all skips of the topics in which a commit passes one.
func (s *skips) takeIfPassed(commits kafka.Commits) kafka.Offsets {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.first) == 0 {
		return nil
	}
	passed := map[string]bool{}
	for tp, commit := range commits {
		if offset, found := s.first[tp]; found && offset < commit.Offset {
			passed[tp.Topic] = true
		}
	}
	taken := maps.Clone(s.first)
	maps.DeleteFunc(taken, func(tp connect.TopicPartition, _ int64) bool { return !passed[tp.Topic] })
	maps.DeleteFunc(s.first, func(tp connect.TopicPartition, _ int64) bool { return passed[tp.Topic] })
	return taken
}
