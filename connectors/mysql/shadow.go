package mysql

import (
	"context"
	"errors"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/inspect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
)

// Shadow implements [connect.ShadowSource].
func (c *connector) Shadow() connect.Shadow { return shadow{live: &c.Config} }

type shadow struct{ live *config.Config }

func (s shadow) OpenDatabase(ctx context.Context, logs connect.LogOpener) (connect.Database, error) {
	return inspect.Open(ctx, s.live.Shadow(), logs)
}

func (s shadow) StartTask(ctx context.Context, env *connect.SourceEnv) (connect.ShadowTask, error) {
	if !s.live.Streams() {
		return nil, errors.New("with this snapshot.mode the connector does not read the binlog, and only changes from the binlog can be compared")
	}
	t, err := startTask(ctx, env, s.live.Shadow())
	if err != nil {
		return nil, err
	}
	if t.plan.first != noFirstStep {
		return nil, errors.Join(errors.New("the connector's offset calls for a snapshot; wait until it has finished that"), t.Close())
	}
	return shadowTask{task: t, live: s.live}, nil
}

// shadowTask starts as any task does, and then only streams.
type shadowTask struct {
	task *task
	live *config.Config
}

func (s shadowTask) Run(ctx context.Context, out connect.SourceOutput) error {
	s.task.out.SendTo(out)
	err := stream.Shadow(ctx, s.task.streamParams(s.task.plan.start))
	if ctx.Err() != nil {
		return nil //nolint:nilerr // Stopping closes the connection, and its error is no failure.
	}
	return err
}

func (s shadowTask) Close() error { return s.task.Close() }

func (s shadowTask) OmittedTopics() []string {
	if s.live.Notifications.Topic == "" {
		return []string{s.live.Records.HeartbeatTopic}
	}
	return []string{s.live.Records.HeartbeatTopic, s.live.Notifications.Topic}
}

func (s shadowTask) JavaDifferences() []connect.JavaDifference {
	return s.task.out.Format().JavaDifferences()
}
