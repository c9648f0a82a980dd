package sink

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/kafka/group"
)

const (
	tickInterval   = 200 * time.Millisecond
	upkeepInterval = 3 * time.Second
	// progressInterval is how often a sink's offsets are copied to the status topic.
	progressInterval = 10 * time.Minute
	// waitingForSink is what the status says that the task waits for while the worker is in one of the sink's methods.
	waitingForSink = "the sink to write what it has been given; check the system that it writes to"
)

var errReopenRequested = errors.New("the sink has asked to reopen partitions")

// consume returns nil when it is time to join the group again, or to stop.
func (s *runner) consume(topicsChanged <-chan struct{}) error {
	for {
		err := s.consumeFromPositions(topicsChanged)
		if !errors.Is(err, errReopenRequested) {
			return err
		}
		if err := s.reopen(); err != nil {
			return err
		}
	}
}

// consumeFromPositions is the task's main loop, for as long as its partitions stay the same and are read in order.
func (s *runner) consumeFromPositions(topicsChanged <-chan struct{}) error {
	stream := s.startFetching()
	defer stream.stop()
	ticks := time.Tick(tickInterval)
	flushes := time.Tick(s.Host.Spec.FlushInterval)
	upkeep := time.Tick(upkeepInterval)
	ends := knownEnds{}
	for {
		paused, pauseChanged := s.Pause.Get()
		arrivals := stream.fetched
		if paused {
			arrivals = nil
		}
		var err error
		select {
		case <-s.RunCtx.Done():
			return nil
		case <-s.generation.Rebalancing():
			return nil
		case <-topicsChanged:
			return nil
		case <-s.generation.Lost():
			return group.ErrEvicted
		case <-s.seeker.requested:
			return errReopenRequested
		case err = <-stream.failed:
		case <-pauseChanged:
			err = s.flush()
		case <-flushes:
			err = s.flush()
		case <-upkeep:
			s.saveProgressIfDue()
			if s.assignmentIsStale() {
				return nil
			}
		case <-ticks:
			err = s.tick()
		case all := <-arrivals:
			err = s.deliver(all, ends)
			stream.delivered <- struct{}{}
		}
		if err != nil {
			return err
		}
	}
}

func (s *runner) saveProgressIfDue() {
	if time.Since(s.progressSaved) > progressInterval {
		s.progressSaved = time.Now()
		s.saveProgress(s.openPartitions())
	}
}

func (s *runner) saveProgress(partitions []connect.TopicPartition) {
	offsets := s.backlog.commits()
	committed := kafka.Positions{}
	for _, tp := range partitions {
		committed[tp] = kafka.Position{Offset: offsets[tp], Epoch: s.seeker.epoch(tp)}
	}
	s.claimer.saveProgress(s.taskCtx, committed)
}

// assignmentIsStale reports whether this task, as the group's leader, has left partitions unassigned.
func (s *runner) assignmentIsStale() bool {
	topics, _ := s.topics.current()
	for topic, info := range topics {
		if s.consumer.AssignedTooFew(topic, info.partitions) {
			return true
		}
	}
	return false
}

func (s *runner) tick() error {
	defer s.Waiting(waitingForSink)()
	if err := s.task.Tick(s.taskCtx); err != nil {
		return err
	}
	return s.committer.failure()
}

func (s *runner) deliver(all []kafka.Fetched, ends knownEnds) (err error) {
	polled := time.Now()
	for i := 0; i < len(all) && err == nil && s.RunCtx.Err() == nil; i++ {
		tp := all[i].TopicPartition
		from := s.positions[tp]
		to := from.Advance(all[i])
		s.seeker.setEpoch(tp, to.Epoch) // first, since the task may commit these records at any time
		to.Offset, err = s.pipeline.deliver(all[i], from.Offset, ends.inKafkaBy(all[i], polled))
		s.positions[tp] = to
	}
	return err
}

func (s *runner) delivered() kafka.Offsets {
	offsets := make(kafka.Offsets, len(s.positions))
	for tp, position := range s.positions {
		offsets[tp] = position.Offset
	}
	return offsets
}

// flush commits the offsets that the task reports as safe, but never past what it was given.
func (s *runner) flush() error {
	defer s.Waiting(waitingForSink)()
	safe, err := s.task.Flush(s.taskCtx, s.delivered())
	if err != nil {
		return err
	}
	commits := kafka.Commits{}
	for tp, offset := range safe {
		if position, isOpen := s.positions[tp]; isOpen && offset <= position.Offset {
			commits[tp] = connect.Commit{Offset: offset}
		} else {
			s.Logger.Warn("ignoring an offset that the sink was never given", "partition", tp.String(), "offset", offset)
		}
	}
	return s.committer.Commit(s.taskCtx, commits)
}

// fetchStream hands over one poll's records at a time, and waits until they are delivered. It needs no
// queue, since franz-go is already one reply ahead.
type fetchStream struct {
	fetched   chan []kafka.Fetched
	delivered chan struct{}
	failed    chan error
	stop      func()
}

func (s *runner) startFetching() *fetchStream {
	ctx, cancel := context.WithCancel(s.taskCtx)
	stream := &fetchStream{fetched: make(chan []kafka.Fetched), delivered: make(chan struct{}, 1), failed: make(chan error, 1)}
	from := maps.Clone(s.positions)
	fetcher := kafka.Fetcher{Config: &s.Spec.Consumer, Logger: s.Logger, OnTransientError: s.stalls.setFetchError}
	fetcher.NoHeaders = s.pipeline.skipHeaders && s.pipeline.deadLetters == nil
	s.stalls.begin(s.delivered())
	var running sync.WaitGroup
	running.Go(func() {
		stream.failed <- fetcher.Stream(ctx, from, func(ctx context.Context, all []kafka.Fetched) error {
			s.backlog.fetched(all)
			s.stalls.fetched(all)
			select {
			case stream.fetched <- all:
			case <-ctx.Done():
			}
			select {
			case <-stream.delivered:
			case <-ctx.Done():
			}
			return ctx.Err()
		})
	})
	stream.stop = func() {
		cancel()
		running.Wait()
		s.stalls.begin(nil)
	}
	return stream
}
