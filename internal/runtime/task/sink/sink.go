// Package sink runs a sink task. It keeps the task in its consumer group, converts
// and transforms the records for it, and commits the offsets that it reports as safe.
package sink

import (
	"context"
	"errors"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/kafka/group"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
)

// runner drives a sink task and its consumer from one goroutine, which alone uses these fields.
type runner struct {
	*task.Attempt
	taskCtx    context.Context
	task       connect.SinkTask
	client     *kafka.Client
	consumer   *group.Consumer
	committer  *committer
	pipeline   *pipeline
	topics     *topicWatcher
	stalls     *stallWatcher
	claimer    *claimer
	seeker     *seeker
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
	s := &runner{Attempt: a, backlog: backlog, taskCtx: taskCtx, client: kafka.NewClient(config.Config), positions: kafka.Positions{}, seeker: newSeeker()}
	defer s.client.Close()
	s.claimer = &claimer{id: a.Job.ID, client: s.client, config: config, statuses: a.Host.Stores.Statuses, logger: a.Logger}
	s.consumer = group.NewConsumer(s.client, config)
	// The cluster has given the task to this worker, so a consumer with the task's id is a dead worker's.
	s.consumer.RemovePredecessors(func(_, other kafka.GroupMember) bool { return other.ClientID == a.ClientID("consumer") })
	s.topics, err = watchTopics(taskCtx, a, s.client)
	if err != nil {
		return err
	}
	defer s.topics.stop()
	s.pipeline, err = newPipeline(taskCtx, a, s.seeker)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.pipeline.close()) }()
	s.committer = &committer{deadLetters: s.pipeline.deadLetters, skips: s.pipeline.skips, backlog: backlog, epochOf: s.seeker.epoch}
	env := &connect.SinkEnv{
		TaskEnv: a.Env, Committer: s.committer, Rejecter: s.pipeline, Seeker: s.seeker, TopicRouter: task.NewTopicRouter(a.Spec.Chain),
		Upstream: &upstream{host: a.Host, sink: a.Spec, client: s.client, logs: a.Env.Logs, skips: s.pipeline.skips, taskCtx: taskCtx},
		Pending:  kafka.PendingReader{Config: *config, Logger: a.Logger},
		Stopping: a.RunCtx.Done(),
	}
	s.task, err = connector.StartTask(taskCtx, env)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.task.Close()) }()
	defer s.leave()
	s.pipeline.attach(s.task)
	s.consumer.Grouper, _ = s.task.(connect.PartitionGrouper)
	_, listsTables := s.task.(connect.Reporter)
	backlog.begin(listsTables)
	defer backlog.end()
	a.ReportFrom(s.task, backlog, env.TopicRouter)
	a.MarkStarted()
	stalls, stopWatching := watchStalls(taskCtx, a, s.client, backlog)
	defer stopWatching()
	s.stalls = stalls
	return s.followGroup()
}
