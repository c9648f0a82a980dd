package sink

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// seeker implements [connect.Seeker]. It holds what the sink's own goroutines need to know
// of each partition: the log that is being read, and whether the partition is to be opened again.
type seeker struct {
	// requested wakes the task's goroutine after a call of Reopen.
	requested chan struct{}

	mu         sync.Mutex
	partitions map[connect.TopicPartition]partitionLog
}

type partitionLog struct {
	topicID string
	epoch   int32
	state   partitionState
}

type partitionState int

const (
	closed partitionState = iota
	open
	awaitingReopen
)

func newSeeker() *seeker {
	return &seeker{requested: make(chan struct{}, 1), partitions: map[connect.TopicPartition]partitionLog{}}
}

func (s *seeker) get(tp connect.TopicPartition) partitionLog {
	s.mu.Lock()
	defer s.mu.Unlock()
	if log, known := s.partitions[tp]; known {
		return log
	}
	return partitionLog{epoch: kafka.NoEpoch}
}

func (s *seeker) update(tp connect.TopicPartition, change func(*partitionLog)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	log := s.partitions[tp]
	change(&log)
	s.partitions[tp] = log
}

func (s *seeker) opened(tp connect.TopicPartition, at kafka.Position) {
	s.update(tp, func(log *partitionLog) { *log = partitionLog{topicID: at.TopicID, epoch: at.Epoch, state: open} })
}

func (s *seeker) setEpoch(tp connect.TopicPartition, epoch int32) {
	s.update(tp, func(log *partitionLog) { log.epoch = epoch })
}

// closing keeps the partition's log, since the sink may still commit while it revokes the partition.
func (s *seeker) closing(tp connect.TopicPartition) {
	s.update(tp, func(log *partitionLog) { log.state = closed })
}

func (s *seeker) epoch(tp connect.TopicPartition) int32 { return s.get(tp).epoch }

func (s *seeker) awaitsReopen(tp connect.TopicPartition) bool {
	return s.get(tp).state == awaitingReopen
}

func (s *seeker) Reopen(partitions ...connect.TopicPartition) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, tp := range partitions {
		log := s.partitions[tp]
		if log.state != open {
			continue
		}
		log.state = awaitingReopen
		s.partitions[tp] = log
		select {
		case s.requested <- struct{}{}:
		default: // an earlier request has not been picked up yet
		}
	}
}

// toReopen returns those of the partitions that await reopening.
func (s *seeker) toReopen(partitions []connect.TopicPartition) []connect.TopicPartition {
	return slices.DeleteFunc(partitions, func(tp connect.TopicPartition) bool { return !s.awaitsReopen(tp) })
}

// Checkpoint writes Log as "topic id:leader epoch". Sinks store that text, so later releases must read it.
func (s *seeker) Checkpoint(tp connect.TopicPartition, offset int64) connect.Checkpoint {
	log := s.get(tp)
	return connect.Checkpoint{Offset: offset, Log: fmt.Sprintf("%s:%d", log.topicID, log.epoch)}
}

func positionOf(checkpoint connect.Checkpoint) (kafka.Position, error) {
	if checkpoint.Offset < connect.NoOffset {
		return kafka.Position{}, fmt.Errorf("its offset %d is negative", checkpoint.Offset)
	}
	if checkpoint.Log == "" || checkpoint.Offset == connect.NoOffset {
		return kafka.Position{Offset: checkpoint.Offset, Epoch: kafka.NoEpoch}, nil
	}
	topicID, epochText, _ := strings.Cut(checkpoint.Log, ":")
	epoch, err := strconv.ParseInt(epochText, 10, 32)
	if err != nil {
		return kafka.Position{}, fmt.Errorf("its Log %q is not from Seeker.Checkpoint; store that text unchanged, or leave it empty", checkpoint.Log)
	}
	return kafka.Position{Offset: checkpoint.Offset, Epoch: int32(epoch), TopicID: topicID}, nil
}
