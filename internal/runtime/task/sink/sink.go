// Package sink runs a sink task. It keeps the task in its consumer group, converts
// and transforms the records for it, and commits the offsets that it calls safe.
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
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

const (
	tickInterval   = 200 * time.Millisecond
	leaveTimeout   = 2 * time.Second
	reviewInterval = 3 * time.Second
	// sinkCall is what a task waits for while the worker is in one of its methods.
	sinkCall = "the sink to write what it has been given; check the system that it writes to"
)

// sinkRun is a sink task with its consumer. One goroutine calls the task.
type sinkRun struct {
	*task.Attempt
	taskCtx    context.Context
	task       connect.SinkTask
	client     *kafka.Client
	consumer   *group.Consumer
	committer  *committer
	feeder     *feeder
	topics     *topicWatcher
	stalls     *stallWatch
	backlog    *Backlog
	generation *group.Generation
	// positions holds, for each open partition, how far its records have been put to the task.
	positions     kafka.Positions
	progressSaved time.Time
}

// Run is one attempt at a sink task.
func Run(taskCtx context.Context, a *task.Attempt, connector connect.SinkConnector, backlog *Backlog) (err error) {
	config := &a.Spec.Consumer
	config.Config = a.WithClientID(config.Config, "consumer")
	s := &sinkRun{Attempt: a, backlog: backlog, taskCtx: taskCtx, client: kafka.NewClient(config.Config), positions: kafka.Positions{}}
	defer s.client.Close()
	s.consumer = group.NewConsumer(s.client, config)
	// The cluster has given the task to this worker, so a consumer with the task's id is a dead worker's.
	s.consumer.RemovePredecessors(func(_, other kafka.GroupMember) bool { return other.ClientID == a.ClientID("consumer") })
	s.topics, err = watchTopics(taskCtx, a, s.client)
	if err != nil {
		return err
	}
	defer s.topics.stop()
	s.feeder, err = newFeeder(taskCtx, a)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.feeder.close()) }()
	s.committer = &committer{deadLetters: s.feeder.deadLetters, backlog: backlog, epochs: kafka.Epochs{}}
	env := &connect.SinkEnv{TaskEnv: a.Env, Committer: s.committer, Rejecter: s.feeder, Upstream: upstream{a.Host, a.Spec, s.client}}
	s.task, err = connector.StartTask(taskCtx, env)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.task.Close()) }()
	defer s.leave()
	s.feeder.serve(s.task)
	a.MarkStarted()
	stalls, stopWatching := watchStalls(taskCtx, a, s.client)
	defer stopWatching()
	s.stalls = stalls
	return s.followGroup()
}

func (s *sinkRun) leave() {
	// Even an abandoned task leaves, or its partitions would wait out the session.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.taskCtx), leaveTimeout)
	defer cancel()
	if err := s.consumer.Leave(ctx); err != nil {
		s.Logger.Warn("cannot leave the consumer group, so it will wait for session.timeout.ms", "error", err)
	}
}

// consume returns nil when it is time to join the group again, or to stop.
func (s *sinkRun) consume(topicsChanged <-chan struct{}) error {
	stream := s.startFetching()
	defer stream.stop()
	ticks, flushes, reviews := time.NewTicker(tickInterval), time.NewTicker(s.Host.Spec.FlushInterval), time.NewTicker(reviewInterval)
	defer ticks.Stop()
	defer flushes.Stop()
	defer reviews.Stop()
	for {
		paused, flipped := s.Pause.Get()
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
		case err = <-stream.failed:
		case <-flipped:
			err = s.flush()
		case <-flushes.C:
			err = s.flush()
		case <-reviews.C:
			if s.review() {
				return nil
			}
		case <-ticks.C:
			err = s.tick()
		case all := <-arrivals:
			err = s.feed(all)
			stream.fed <- struct{}{}
		}
		if err != nil {
			return err
		}
	}
}

// review saves the progress when that is due, and reports whether the group must rebalance.
func (s *sinkRun) review() (rejoin bool) {
	if time.Since(s.progressSaved) > progressInterval {
		s.progressSaved = time.Now()
		s.saveProgress(s.held())
	}
	topics, _ := s.topics.current()
	for topic, shape := range topics {
		if s.consumer.AssignedTooFew(topic, shape.partitions) {
			return true
		}
	}
	return false
}

func (s *sinkRun) tick() error {
	defer s.Waiting(sinkCall)()
	if err := s.task.Tick(s.taskCtx); err != nil {
		return err
	}
	return s.committer.failure()
}

func (s *sinkRun) feed(all []kafka.Fetched) (err error) {
	for i := 0; i < len(all) && err == nil && s.RunCtx.Err() == nil; i++ {
		tp := all[i].TopicPartition
		from := s.positions[tp]
		to := from.Advance(all[i])
		s.committer.setEpoch(tp, to.Epoch) // first, since the task may commit these records at any time
		to.Offset, err = s.feeder.feed(all[i], from.Offset)
		s.positions[tp] = to
	}
	return err
}

// fetchStream hands over one poll's records at a time, and waits until they are fed, as franz-go is already a reply ahead.
type fetchStream struct {
	fetched chan []kafka.Fetched
	fed     chan struct{}
	failed  chan error
	stop    func()
}

func (s *sinkRun) startFetching() *fetchStream {
	ctx, cancel := context.WithCancel(s.taskCtx)
	stream := &fetchStream{fetched: make(chan []kafka.Fetched), fed: make(chan struct{}, 1), failed: make(chan error, 1)}
	fetcher, from := kafka.Fetcher{Config: &s.Spec.Consumer, Logger: s.Logger, OnTrouble: s.stalls.noteTrouble}, maps.Clone(s.positions)
	fetcher.NoHeaders = s.feeder.skipHeaders && s.feeder.deadLetters == nil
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
			case <-stream.fed:
			case <-ctx.Done():
			}
			return ctx.Err()
		})
	})
	stream.stop = func() { cancel(); running.Wait(); s.stalls.begin(nil) }
	return stream
}

func (s *sinkRun) delivered() kafka.Offsets {
	offsets := make(kafka.Offsets, len(s.positions))
	for tp, position := range s.positions {
		offsets[tp] = position.Offset
	}
	return offsets
}

// flush commits what the task calls safe, but never past what it was given.
func (s *sinkRun) flush() error {
	defer s.Waiting(sinkCall)()
	safe, err := s.task.Flush(s.taskCtx, s.delivered())
	if err != nil {
		return err
	}
	commits := kafka.Commits{}
	for tp, offset := range safe {
		if position, open := s.positions[tp]; open && offset <= position.Offset {
			commits[tp] = connect.Commit{Offset: offset}
		} else {
			s.Logger.Warn("ignoring an offset that the sink was never given", "partition", tp.String(), "offset", offset)
		}
	}
	return s.committer.Commit(s.taskCtx, commits)
}
