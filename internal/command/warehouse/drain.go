package warehouse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/mysql/inspect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// await polls until done, and fails early if the connector cannot get there.
func (v *verifier) await(ctx context.Context, name, remedy string, done func(context.Context) (bool, error)) error {
	late := fmt.Errorf("%s has not caught up within %s; raise --timeout, or %s", name, v.options.Timeout, remedy)
	ctx, cancel := context.WithTimeoutCause(ctx, v.options.Timeout, late)
	defer cancel()
	for {
		finished, err := done(ctx)
		if finished && err == nil {
			v.progress.advance()
			return nil
		}
		if err == nil {
			err = v.checkRunning(ctx, name)
		}
		if err == nil {
			err = backoff.Sleep(ctx, pollInterval)
		}
		if errors.Is(context.Cause(ctx), late) {
			return late
		} else if err != nil {
			return err
		}
	}
}

func (v *verifier) checkRunning(ctx context.Context, name string) error {
	now, err := v.statusOf(ctx, name)
	if state := now.Connector.State; state == "STOPPED" || state == "PAUSED" {
		return fmt.Errorf("%s is %s and behind, so what is on its way cannot be told from what is lost; resume it", name, strings.ToLower(state))
	}
	for _, task := range now.Tasks {
		if cause, _, _ := strings.Cut(task.Trace, "\n"); task.State == "FAILED" {
			return fmt.Errorf("a task of %s has failed; mend that first: %s", name, cause)
		}
	}
	return err
}

// awaitSources waits until Kafka has all that is in the binlogs now.
func (v *verifier) awaitSources(ctx context.Context) (err error) {
	v.progress.begin("Waiting for the sources", "sources", int64(len(v.sources)))
	heads := make([]*inspect.Boundary, len(v.sources))
	for i, s := range v.sources {
		heads[i], err = s.Head(ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	for i, s := range v.sources {
		err := v.await(ctx, s.name, "see whether it lags or takes a snapshot", func(ctx context.Context) (bool, error) {
			offset, err := v.offsetOf(ctx, s)
			if err != nil || inspect.IsLoading(offset) {
				return false, err
			}
			return heads[i].ReachedBy(offset)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitSink waits until all that is in the subjects' topics now has landed.
func (v *verifier) awaitSink(ctx context.Context) error {
	v.progress.begin("Waiting for the sink", "sinks", 1)
	client, group := kafka.NewClient(v.sink.spec.Admin), v.sink.spec.Consumer.Group.ID
	defer client.Close()
	var topics []string
	for _, u := range v.subjects {
		if !slices.Contains(topics, u.topic) {
			topics = append(topics, u.topic)
		}
	}
	ends, err := client.Extents(ctx, group, topics, v.sink.spec.Sink.Reads)
	if err != nil {
		return err
	}
	return v.await(ctx, v.sink.name, "have it publish sooner with rotate.schedule.interval.ms", func(ctx context.Context) (bool, error) {
		now, err := client.Extents(ctx, group, topics, v.sink.spec.Sink.Reads)
		for tp, then := range ends {
			if !now[tp].Passed(then.End) {
				return false, err
			}
		}
		return true, err
	})
}
