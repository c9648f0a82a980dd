package s3

import (
	"context"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/sink"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/success"
)

// markingTask is the one task of a connector that also writes the _SUCCESS markers.
type markingTask struct {
	*sink.Task
	stop    context.CancelFunc
	stopped chan struct{}
}

func startMarking(ctx context.Context, env *connect.SinkEnv, task *sink.Task, marker *success.Marker) *markingTask {
	t := &markingTask{Task: task, stopped: make(chan struct{})}
	ctx, t.stop = context.WithCancel(ctx)
	env.Go(func() {
		defer close(t.stopped)
		marker.Run(ctx)
	})
	return t
}

func (t *markingTask) Close() error {
	t.stop()
	<-t.stopped
	return t.Task.Close()
}
