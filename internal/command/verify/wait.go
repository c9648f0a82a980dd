package verify

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/command/pipeline"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// waiter waits for the connectors of a pipeline to catch up.
type waiter struct {
	cluster  *pipeline.Cluster
	pipeline *pipeline.Pipeline
	// timeout limits each wait.
	timeout  time.Duration
	progress *progress
}

// forSources waits until Kafka has all that is in the binlogs now.
func (w *waiter) forSources(ctx context.Context) (err error) {
	sources := w.pipeline.Sources
	w.progress.begin("Waiting for the sources", "sources", int64(len(sources)))
	ends := make([]connect.LogPosition, len(sources))
	for i, s := range sources {
		if ends[i], err = s.Database.End(ctx); err != nil {
			return fmt.Errorf("%s: %w", s.Connector, err)
		}
	}
	for i, s := range sources {
		err := w.poll(ctx, s.Connector, "see whether it lags or takes a snapshot", func(ctx context.Context) (bool, error) {
			offset, err := w.cluster.Offset(ctx, s.Connector, s.Database.Partition())
			if err != nil || s.Database.Progress(offset).Reloading {
				return false, err
			}
			return ends[i].ReachedBy(offset)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// forSink waits until all that is in the topics now has landed.
func (w *waiter) forSink(ctx context.Context, topics []string) error {
	w.progress.begin("Waiting for the sink", "sinks", 1)
	sink := w.pipeline.Sink
	client, group := kafka.NewClient(sink.Spec.Admin), sink.Spec.Consumer.Group.ID
	defer client.Close()
	atStart, err := client.Extents(ctx, group, topics, sink.Spec.Sink.Reads)
	if err != nil {
		return err
	}
	return w.poll(ctx, sink.Name, "have it publish sooner with rotate.schedule.interval.ms", func(ctx context.Context) (bool, error) {
		now, err := client.Extents(ctx, group, topics, sink.Spec.Sink.Reads)
		for tp, extent := range atStart {
			if !now[tp].Passed(extent.End) {
				return false, err
			}
		}
		return true, err
	})
}

// poll asks caughtUp until it is true. It fails early if the connector is not running.
func (w *waiter) poll(ctx context.Context, connector, remedy string, caughtUp func(context.Context) (bool, error)) error {
	errLate := fmt.Errorf("%s has not caught up within %s; raise --timeout, or %s", connector, w.timeout, remedy)
	ctx, cancel := context.WithTimeoutCause(ctx, w.timeout, errLate)
	defer cancel()
	for {
		done, err := caughtUp(ctx)
		if done && err == nil {
			w.progress.advance()
			return nil
		}
		if err == nil {
			err = w.checkRunning(ctx, connector)
		}
		if err == nil {
			err = backoff.Sleep(ctx, pipeline.PollInterval)
		}
		if errors.Is(context.Cause(ctx), errLate) {
			return errLate
		} else if err != nil {
			return err
		}
	}
}

func (w *waiter) checkRunning(ctx context.Context, connector string) error {
	status, err := w.cluster.Status(ctx, connector)
	if err != nil {
		return err
	}
	if state := status.Connector.State; state == "STOPPED" || state == "PAUSED" {
		return fmt.Errorf("%s is %s and behind, so what is on its way cannot be told from what is lost; resume it", connector, strings.ToLower(state))
	}
	for _, task := range status.Tasks {
		if task.State == "FAILED" {
			cause, _, _ := strings.Cut(task.Trace, "\n")
			return fmt.Errorf("a task of %s has failed; mend that first: %s", connector, cause)
		}
	}
	return nil
}
