package task

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

const (
	tickInterval = 200 * time.Millisecond
	leaveTimeout = 2 * time.Second
)

// sinkRun is a sink task with its consumer. One goroutine calls the task.
type sinkRun struct {
	*attempt
	life      context.Context
	task      connect.SinkTask
	client    *kafka.Client
	consumer  *kafka.Consumer
	committer *committer
	feeder    *feeder
	// delivered holds the next offset of each open partition.
	delivered kafka.Offsets
}

func runSink(life context.Context, a *attempt, connector connect.SinkConnector, started func()) (err error) {
	config := &a.spec.Consumer
	config.Config = a.named(config.Config, "consumer")
	s := &sinkRun{attempt: a, life: life, client: kafka.NewClient(config.Config)}
	defer s.client.Close()
	s.consumer = kafka.NewConsumer(s.client, config)
	// The cluster has given the task to this worker, so a consumer with the task's id is a dead worker's.
	s.consumer.Supplant(func(_, other kafka.GroupMember) bool { return other.ClientID == a.clientID("consumer") })
	topics, err := watchTopics(life, a, s.client)
	if err != nil {
		return err
	}
	defer topics.stop()
	if s.feeder, err = newFeeder(life, a); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.feeder.close()) }()
	s.committer = &committer{deadLetters: s.feeder.deadLetters, backlog: &a.backlog}
	env := &connect.SinkEnv{TaskEnv: a.env, Committer: s.committer, Rejecter: s.feeder, Upstream: upstream{a.host, a.spec, s.client}}
	if s.task, err = connector.StartTask(life, env); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.task.Close()) }()
	defer s.leave()
	s.feeder.serve(s.task)
	started()
	return s.followGroup(topics)
}

func (s *sinkRun) leave() {
	// Even an abandoned task leaves, or its partitions would wait out the session.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.life), leaveTimeout)
	defer cancel()
	if err := s.consumer.Leave(ctx); err != nil {
		s.logger.Warn("cannot leave the consumer group, so it will wait for session.timeout.ms", "error", err)
	}
}

func (s *sinkRun) followGroup(topics *topicWatcher) error {
	delays := backoff.Backoff{Min: 100 * time.Millisecond, Max: 5 * time.Second}
	for s.running.Err() == nil {
		began := time.Now()
		err := s.runGeneration(topics)
		if time.Since(began) > steadyAfter {
			delays.Reset()
		}
		if errors.Is(err, connect.ErrPartitionsLost) || errors.Is(err, kafka.ErrEvicted) {
			s.logger.Warn("rejoining the consumer group, to go on from the last commit", "reason", err)
			s.leave()
			_ = delays.Wait(s.running) // the loop checks
		} else if err != nil {
			return err
		}
	}
	return nil
}

// runGeneration joins the group, consumes until the next rebalance, and gives everything back.
func (s *sinkRun) runGeneration(topics *topicWatcher) error {
	names, topicsChanged := topics.current()
	generation, partitions, err := s.consumer.Subscribe(s.running, names)
	if err != nil {
		return kafka.ForTask(err)
	}
	claims, err := s.consumer.Claim(s.running, partitions)
	if err != nil {
		return kafka.ForTask(err)
	}
	if err := s.noteGaps(claims); err != nil {
		return err
	}
	s.logger.Info("the task has its partitions", "count", len(partitions), "generation", generation.ID)
	s.delivered = kafka.Offsets{}
	for _, claim := range claims {
		s.delivered[claim.TopicPartition] = claim.Start
	}
	s.backlog.claimed(claims, s.metrics)
	s.saveProgress()
	defer s.saveProgress()
	s.committer.begin(generation)
	if err = s.task.Open(s.life, claims); err == nil {
		err = s.consume(generation, topicsChanged)
	}
	// What came before a bad record is good, and committing it leaves the offset on that record.
	var badRecord feedError
	orderly := err == nil || errors.As(err, &badRecord)
	if orderly {
		flushErr := s.flush()
		err, orderly = errors.Join(err, flushErr), flushErr == nil
	}
	if !orderly {
		s.committer.end()
	}
	err = errors.Join(err, s.task.Revoke(s.life, partitions, !orderly))
	s.committer.end()
	return err
}

// consume returns nil when it is time to give the partitions back.
func (s *sinkRun) consume(generation *kafka.Generation, topicsChanged <-chan struct{}) error {
	fetched, fetchFailed, stopFetching := s.startFetching()
	defer stopFetching()
	ticks, flushes := time.NewTicker(tickInterval), time.NewTicker(s.host.Spec.FlushInterval)
	defer ticks.Stop()
	defer flushes.Stop()
	saves := time.NewTicker(progressInterval)
	defer saves.Stop()
	for {
		paused, flipped := s.pause.get()
		arrivals := fetched
		if paused {
			arrivals = nil
		}
		var err error
		select {
		case <-s.running.Done():
			return nil
		case <-generation.Rebalancing():
			return nil
		case <-topicsChanged:
			return nil
		case <-generation.Lost():
			return kafka.ErrEvicted
		case err = <-fetchFailed:
			if errors.Is(err, kafka.ErrOffsetOutOfRange) { // claiming again applies auto.offset.reset
				return nil
			}
		case <-flipped:
			err = s.flush()
		case <-flushes.C:
			err = s.flush()
		case <-saves.C:
			s.saveProgress()
		case <-ticks.C:
			if err = s.task.Tick(s.life); err == nil {
				err = s.committer.failure()
			}
		case all := <-arrivals:
			for i := 0; i < len(all) && err == nil && s.running.Err() == nil; i++ {
				s.delivered[all[i].TopicPartition], err = s.feeder.feed(all[i], s.delivered[all[i].TopicPartition])
			}
		}
		if err != nil {
			return err
		}
	}
}

func (s *sinkRun) startFetching() (_ <-chan []kafka.Fetched, failed <-chan error, stop func()) {
	ctx, cancel := context.WithCancel(s.life)
	fetched, failure := make(chan []kafka.Fetched), make(chan error, 1)
	fetcher, from := kafka.Fetcher{Client: s.client, Config: &s.spec.Consumer, Logger: s.logger}, maps.Clone(s.delivered)
	var running sync.WaitGroup
	running.Go(func() {
		failure <- fetcher.Stream(ctx, from, func(ctx context.Context, all []kafka.Fetched) error {
			s.backlog.fetched(all)
			select {
			case fetched <- all:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	return fetched, failure, func() { cancel(); running.Wait() }
}

// flush commits what the task calls safe, but never past what it was given.
func (s *sinkRun) flush() error {
	safe, err := s.task.Flush(s.life, maps.Clone(s.delivered))
	if err != nil {
		return err
	}
	commits := kafka.Commits{}
	for tp, offset := range safe {
		if delivered, open := s.delivered[tp]; open && offset <= delivered {
			commits[tp] = connect.Commit{Offset: offset}
		} else {
			s.logger.Warn("ignoring an offset that the sink was never given", "partition", tp.String(), "offset", offset)
		}
	}
	return s.committer.Commit(s.life, commits)
}
