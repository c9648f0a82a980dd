package cluster

import (
	"context"
	"maps"
	"strings"

	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// maxTraceBytes keeps a status record far below Kafka's size limit.
const maxTraceBytes = 32 << 10

// Status is what a connector and its tasks last reported.
type Status struct {
	Name      string
	Kind      plugins.Kind
	Connector state.Status
	Tasks     map[int]state.Status
}

// Status returns a connector's status, without asking Kafka.
func (w *Worker) Status(name string) (Status, error) {
	stored, exists := w.stores.Configs.Snapshot().Connectors[name]
	statuses := w.stores.Statuses.Of(name)
	own, reported := statuses[state.ConnectorItself]
	if !exists || !reported {
		return Status{}, refuse(NotFound, "No status found for connector %s", name)
	}
	maps.DeleteFunc(statuses, func(task int, _ state.Status) bool { return task < 0 || task >= len(stored.Tasks) })
	status := Status{Name: stored.Name, Kind: w.KindOf(stored), Connector: own, Tasks: statuses}
	status.showGaps(w.stores.Statuses.Gaps(name))
	return status, nil
}

// Topics lists the topics that a connector has used.
func (w *Worker) Topics(connector string) ([]string, error) {
	if !w.config.tasks.TrackTopics {
		return nil, refuse(Forbidden, "Topic tracking is disabled.")
	}
	return w.stores.Statuses.Topics(connector), nil
}

// ResetTopics forgets the topics that a connector has used.
func (w *Worker) ResetTopics(connector string) error {
	if _, err := w.Topics(connector); err != nil {
		return err
	}
	if !w.config.allowTopicReset {
		return refuse(Forbidden, "Topic tracking reset is disabled.")
	}
	w.stores.Statuses.ResetTopics(connector)
	return nil
}

func (w *Worker) report(id state.WorkID, current state.State, trace string) {
	status := state.Status{State: current, WorkerID: w.identity.ID, Generation: w.generation.Load()}
	if len(trace) > maxTraceBytes {
		trace = strings.ToValidUTF8(trace[:maxTraceBytes], "") + "… (the worker's log has the rest)"
	}
	if trace != "" {
		status.Trace = &trace
	}
	if plugin, err := w.config.Spec.PluginOf(w.stores.Configs.Snapshot().Connectors[id.Connector].Config); err == nil {
		status.Version = new(plugin.Info().Version)
	}
	w.stores.Statuses.Put(id, status)
}

func (w *Worker) flushStatuses(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, farewellTimeout)
	defer cancel()
	_ = w.stores.Statuses.Flush(ctx) // a late status is overwritten by mendStatuses
}

// mendStatuses reports again where a former owner or leader has had the last word.
func (w *Worker) mendStatuses() {
	for id, r := range w.runners {
		stored := w.stores.Statuses.Of(id.Connector)[id.Task]
		if current, trace := r.State(); current != "" && (stored.State != current || stored.WorkerID != w.identity.ID) {
			w.report(id, current, trace)
		}
	}
}

// sweepStatuses is the leader's. It removes the statuses of deleted work, and
// corrects those of work that a dead worker left behind.
func (w *Worker) sweepStatuses(owners map[state.WorkID]string) {
	snapshot := w.stores.Configs.Snapshot()
	for _, id := range w.stores.Statuses.Work() {
		if !snapshot.Has(id) {
			w.stores.Statuses.Delete(id)
		} else if owners[id] == "" {
			if last := w.stores.Statuses.Of(id.Connector)[id.Task]; last.State != state.Unassigned {
				w.stores.Statuses.Put(id, state.Status{State: state.Unassigned, WorkerID: last.WorkerID, Generation: w.generation.Load(), Version: last.Version})
			}
		}
	}
}
