package s3

import (
	"context"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/sink"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/success"
)

// markerTask is the one task of a connector that also writes the _SUCCESS markers.
type markerTask struct {
	*sink.Task
	stop    context.CancelFunc
	stopped chan struct{}
}

func startMarker(ctx context.Context, env *connect.SinkEnv, task *sink.Task, marker *success.Marker) *markerTask {
	t := &markerTask{Task: task, stopped: make(chan struct{})}
	ctx, t.stop = context.WithCancel(ctx)
	env.Go(func() {
		defer close(t.stopped)
		marker.Run(ctx)
	})
	return t
}

func (t *markerTask) Close() error {
	t.stop()
	<-t.stopped
	return t.Task.Close()
}
