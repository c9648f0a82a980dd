package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/sampling"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/runtime/task"
	"github.com/millrace-cdc/millrace/internal/taskreport"
)

// RecentSteps is how much of each history an overview has.
const RecentSteps = 30

// Reports is what the console reads. Only Definitions does I/O.
type Reports struct {
	host    *task.Host
	sampler sampling.Sampler
	// readingHistory has room for one caller, since each holds all that a source's schema history defines.
	readingHistory *semaphore.Weighted
}

// Figures is what one worker knows of one connector. Workers send it to each other as JSON.
type Figures struct {
	// Tasks are those that run on the worker.
	Tasks   []TaskFigures    `json:"tasks,omitempty"`
	History sampling.History `json:"history,omitzero"`
	// Errors are by task, and include those of tasks that have moved away.
	Errors map[int][]taskreport.Error `json:"errors,omitempty"`
	// Doubts lists the tables that were stale or suspect when the connector was stopped.
	Doubts taskreport.Tables `json:"doubts,omitzero"`
}

// TaskFigures is how a task is doing.
type TaskFigures struct {
	Summary taskreport.Summary `json:"summary"`
	// State is empty while the task starts.
	State state.State `json:"state,omitempty"`
	// IsReplaced means that the task is stopping, or is about to because its connector has been edited.
	IsReplaced bool               `json:"is_replaced,omitempty"`
	Rate       *float64           `json:"rate,omitempty"`
	Tables     taskreport.Tables  `json:"tables,omitzero"`
	TableRates map[string]float64 `json:"table_rates,omitempty"`
}

// FiguresQuery chooses figures. The zero value asks for the summary and the recent history of every connector.
type FiguresQuery struct {
	// Connectors are the ones whose errors and whole history are wanted, in place of that.
	Connectors []string
	Tables     bool
}

// Figures returns what this worker knows, by connector. Its texts are not masked.
func (r *Reports) Figures(query FiguresQuery) map[string]*Figures {
	stored := r.host.Stores.Configs.Snapshot().Connectors
	all := map[string]*Figures{}
	if len(query.Connectors) == 0 {
		for name := range stored {
			all[name] = &Figures{History: r.sampler.History(name, RecentSteps+1)} // The newest point may be too new for another worker.
		}
	}
	for _, name := range query.Connectors {
		if stored[name].Config == nil { // Its secrets could not be masked.
			continue
		}
		all[name] = &Figures{History: r.sampler.History(name, sampling.HourOfSteps), Errors: map[int][]taskreport.Error{}}
		for id := range max(1, len(stored[name].Tasks)) { // A stopped connector has no tasks, and may have been stopped for its errors.
			all[name].Errors[id] = r.host.Errors(state.WorkID{Connector: name, Task: id})
		}
	}
	for _, t := range r.host.Tasks() {
		figures := all[t.Job.ID.Connector]
		if figures == nil {
			continue
		}
		connector := stored[t.Job.ID.Connector]
		isEdited := connector.Target == state.TargetStarted && !maps.Equal(t.Job.ConnectorConfig, connector.Config)
		own := TaskFigures{IsReplaced: isEdited || t.Context().Err() != nil}
		own.State, _ = t.State()
		own.Summary = t.Summary()
		own.Rate = r.sampler.Rate(own.Summary)
		if query.Tables {
			own.Tables = t.Tables()
			own.TableRates = r.sampler.TableRates(t.Job.ID, own.Tables)
		}
		figures.Tasks = append(figures.Tasks, own)
	}
	for name, figures := range all {
		figures.Doubts = r.host.Doubts(name)
	}
	maps.DeleteFunc(all, func(_ string, f *Figures) bool {
		return len(f.Tasks)+len(f.History.Points)+len(f.Errors)+len(f.Doubts.Tables) == 0
	})
	return all
}

// sample runs until ctx ends. All workers sample at the same times, so that their histories can be added up.
func (r *Reports) sample(ctx context.Context) {
	for backoff.Sleep(ctx, time.Until(time.Now().Truncate(sampling.Step).Add(sampling.Step))) == nil {
		var summaries []taskreport.Summary
		for _, t := range r.host.Tasks() {
			summaries = append(summaries, t.Summary())
		}
		stored := r.host.Stores.Configs.Snapshot().Connectors
		r.sampler.Sample(time.Now(), summaries, func(connector string) int { return len(stored[connector].Tasks) })
		r.host.ForgetOutdated()
	}
}

// Recorded is what the status topic says of a connector.
type Recorded struct {
	// Statuses are by task number, with the connector's own under [state.ConnectorItself].
	Statuses map[int]state.Status
	Topics   []string
	// Missed describes the records that a sink has missed, unless that is acknowledged. The first were found at MissedSince.
	Missed      string
	MissedSince time.Time
	// MissedTopics has the topic of each.
	MissedTopics []string
}

// Recorded returns what has been read of the status topic so far.
func (r *Reports) Recorded(connector string) Recorded {
	store := r.host.Stores.Statuses
	recorded := Recorded{Statuses: store.Of(connector), Topics: store.Topics(connector)}
	if gaps := store.Gaps(connector); len(gaps) > 0 {
		recorded.Missed = describeGaps(connector, gaps)
		recorded.MissedSince = time.UnixMilli(slices.MinFunc(gaps, func(a, b state.Gap) int { return int(a.FoundMs - b.FoundMs) }).FoundMs)
		for _, gap := range gaps {
			recorded.MissedTopics = append(recorded.MissedTopics, gap.TopicPartition().Topic)
		}
	}
	return recorded
}

// StoredReport returns what a source's stored offset tells.
func (r *Reports) StoredReport(connector string) connect.Report {
	return r.host.StoredReport(connector)
}

// Definitions returns the versions of a source's table, oldest first. It logs in to the source's server.
func (r *Reports) Definitions(ctx context.Context, connector, table string) ([]taskreport.Definition, error) {
	if err := r.readingHistory.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.readingHistory.Release(1)
	definitions, err := r.host.Definitions(ctx, connector, table)
	if errors.Is(err, task.ErrNoTable) {
		// The table's name is left out. A mask in it would tell a read-only user that a guess at a secret is right.
		err = refuse(NotFound, "%s has never captured a table of that name; give it as DATABASE.TABLE", connector)
	}
	return definitions, err
}

// Changes returns the latest changes that callers have made to a connector, newest first.
func (r *Reports) Changes(connector string) []consoleapi.Change {
	return r.host.Stores.Statuses.Changes(connector)
}

// RecordChange adds to a connector's changes. It does not wait for Kafka.
func (r *Reports) RecordChange(connector string, change consoleapi.Change) {
	r.host.Stores.Statuses.PutChange(connector, change, r.host.Stores.Configs.Snapshot())
}
