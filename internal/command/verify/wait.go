package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/command/pipeline"
	"github.com/millrace-cdc/millrace/internal/kafka"
	"github.com/millrace-cdc/millrace/internal/runtime/connectapi"
	"github.com/millrace-cdc/millrace/internal/table"
)

// waiter is the [livePipeline] of a running cluster.
type waiter struct {
	cluster  *pipeline.Cluster
	pipeline *pipeline.Pipeline
	options  *options
	progress *progress
}

func (w *waiter) tables(ctx context.Context) ([]*table.Table, []*table.Failure, error) {
	tables, failures, err := w.pipeline.Tables(ctx, w.options.tables)
	isSkipped := func(name string) bool { return slices.Contains(w.options.skippedTables, name) }
	tables = slices.DeleteFunc(tables, func(t *table.Table) bool { return isSkipped(t.Name) })
	failures = slices.DeleteFunc(failures, func(f *table.Failure) bool { return isSkipped(f.Name) })
	if err == nil && len(tables)+len(failures) == 0 {
		err = errors.New("--skip-table leaves no table to compare")
	}
	return tables, failures, err
}

func (w *waiter) awaitSources(ctx context.Context) (err error) {
	sources := w.pipeline.Sources
	w.progress.begin("Waiting for the sources", "sources", int64(len(sources)))
	ends := make([]connect.LogPosition, len(sources))
	for i, s := range sources {
		ends[i], err = s.Database.End(ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", s.Connector, err)
		}
	}
	for i, s := range sources {
		err := w.poll(ctx, s.Connector, "see whether it lags or takes a snapshot", func(ctx context.Context) (bool, error) {
			offset, err := connectapi.Connector{API: w.cluster.API, Name: s.Connector}.Offset(ctx, s.Database.Partition())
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

func (w *waiter) awaitMends(ctx context.Context, tables []*table.Table) error {
	_, err := w.outlast(ctx, tables, table.Mending)
	return err
}

func (w *waiter) awaitSink(ctx context.Context, tables []*table.Table) ([]table.Suspect, error) {
	if err := w.awaitCommits(ctx, topicsOf(tables)); err != nil {
		return nil, err
	}
	if !w.pipeline.Settings.StoresFloors {
		return w.pipeline.SetFloors(ctx, tables)
	}
	return w.outlast(ctx, tables, table.Landing) // The views apply a floor only once it is stored.
}

// outlast waits until each shard that is suspect in one way has ceased to be, and returns the suspects of that moment.
// It does not wait for later suspicions, since a busy table may have one after another.
func (w *waiter) outlast(ctx context.Context, tables []*table.Table, kind table.SuspicionKind) ([]table.Suspect, error) {
	suspects, err := w.pipeline.SetFloors(ctx, tables)
	awaited := slices.DeleteFunc(slices.Clone(suspects), func(s table.Suspect) bool { return s.Suspicion.Kind != kind })
	if err != nil || len(awaited) == 0 {
		return suspects, err
	}
	w.progress.begin("Waiting for "+awaited[0].String(), "waits", 1)
	remedy := "see to " + awaited[0].String()
	err = w.poll(ctx, w.pipeline.Sink.Name, remedy, func(ctx context.Context) (done bool, err error) {
		suspects, err = w.pipeline.SetFloors(ctx, tables)
		current := make(map[table.Suspect]bool, len(suspects))
		for _, s := range suspects {
			current[s] = true
		}
		awaited = slices.DeleteFunc(awaited, func(s table.Suspect) bool { return !current[s] })
		for _, source := range w.pipeline.Sources {
			if err == nil && len(awaited) > 0 {
				err = w.checkRunning(ctx, source.Connector)
			}
		}
		return len(awaited) == 0, err
	})
	return suspects, err
}

func topicsOf(tables []*table.Table) (topics []string) {
	for _, t := range tables {
		for _, s := range t.Shards {
			topics = append(topics, s.Topic)
		}
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

// awaitCommits waits until all that is in the topics now has landed.
func (w *waiter) awaitCommits(ctx context.Context, topics []string) error {
	w.progress.begin("Waiting for the sink", "sinks", 1)
	sink := w.pipeline.Sink
	client, group := kafka.NewClient(sink.Spec.Admin), sink.Spec.Consumer.Group.ID
	defer client.Close()
	atStart, err := client.Extents(ctx, group, topics, sink.Spec.Sink.Reads)
	if err != nil {
		return err
	}
	remedy := "have it publish sooner with rotate.schedule.interval.ms"
	if w.pipeline.Mirror != nil {
		remedy = mirrorRemedy
	}
	return w.poll(ctx, sink.Name, remedy, func(ctx context.Context) (bool, error) {
		now, err := client.Extents(ctx, group, topics, sink.Spec.Sink.Reads)
		for tp, extent := range atStart {
			if !now[tp].Passed(extent.End) {
				return false, err
			}
		}
		return true, err
	})
}

const mirrorRemedy = "see whether the traces of its tasks name a table that it cannot write"

func (w *waiter) awaitColumns(ctx context.Context, name string, hasThem func(context.Context) (bool, error)) error {
	w.progress.begin("Waiting for the columns of "+name, "tables", 1)
	return w.poll(ctx, w.pipeline.Sink.Name, mirrorRemedy, hasThem)
}

func (w *waiter) markChanges(ctx context.Context, tables []*table.Table) (changeReader, error) {
	topics := topicsOf(tables)
	marked, err := w.pipeline.Extents(ctx, topics)
	return func(ctx context.Context, visit func(table string, line []byte) error) error {
		errLate := fmt.Errorf("the latest records of %s were not read within %s; check that Kafka runs, or raise --timeout", w.pipeline.Sink.Name, w.options.timeout)
		ctx, cancel := context.WithTimeoutCause(ctx, w.options.timeout, errLate)
		defer cancel()
		return w.pipeline.ReadChanges(ctx, topics, marked, visit)
	}, err
}

// poll asks caughtUp until it is true. It fails early if the connector is not running.
func (w *waiter) poll(ctx context.Context, connector, remedy string, caughtUp func(context.Context) (bool, error)) error {
	errLate := fmt.Errorf("%s has not caught up within %s; raise --timeout, or %s", connector, w.options.timeout, remedy)
	ctx, cancel := context.WithTimeoutCause(ctx, w.options.timeout, errLate)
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
	status, err := connectapi.Connector{API: w.cluster.API, Name: connector}.Status(ctx)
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
