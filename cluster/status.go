package cluster

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/internal/runtime/plugins"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

const (
	// maxTraceBytes keeps a status record far below Kafka's size limit.
	maxTraceBytes = 32 << 10
	// flushTimeout is how long a rebalance or a shutdown waits for the statuses to be written.
	flushTimeout = 2 * time.Second
)

// Statuses reads and writes the status topic.
type Statuses struct {
	config   *Config
	workerID string
	store    *state.StatusStore
	configs  *Configs
	group    *Group
}

// Status is what a connector and its tasks last reported.
type Status struct {
	Name      string
	Kind      plugins.Kind
	Connector state.Status
	Tasks     map[int]state.Status
}

// Status returns a connector's status, without asking Kafka.
func (s *Statuses) Status(name string) (Status, error) {
	stored, exists := s.configs.store.Snapshot().Connectors[name]
	statuses := s.store.Of(name)
	own, reported := statuses[state.ConnectorItself]
	if !exists || !reported {
		return Status{}, refuse(NotFound, "No status found for connector %s", name)
	}
	maps.DeleteFunc(statuses, func(task int, _ state.Status) bool { return task < 0 || task >= len(stored.Tasks) })
	status := Status{Name: stored.Name, Kind: s.config.Spec.KindOf(stored.Config), Connector: own, Tasks: statuses}
	status.showGaps(s.store.Gaps(name))
	return status, nil
}

// Topics lists the topics that a connector has used.
func (s *Statuses) Topics(connector string) ([]string, error) {
	if !s.config.tasks.TrackTopics {
		return nil, refuse(Forbidden, "Topic tracking is disabled.")
	}
	return s.store.Topics(connector), nil
}

// ResetTopics forgets the topics that a connector has used.
func (s *Statuses) ResetTopics(connector string) error {
	if _, err := s.Topics(connector); err != nil {
		return err
	}
	if !s.config.allowTopicReset {
		return refuse(Forbidden, "Topic tracking reset is disabled.")
	}
	s.store.ResetTopics(connector)
	return nil
}

// report writes the state of a connector or task that runs on this worker.
func (s *Statuses) report(id state.WorkID, current state.State, trace string) {
	status := state.Status{State: current, WorkerID: s.workerID, Generation: s.group.Generation()}
	if len(trace) > maxTraceBytes {
		trace = strings.ToValidUTF8(trace[:maxTraceBytes], "") + "… (the worker's log has the rest)"
	}
	if trace != "" {
		status.Trace = &trace
	}
	if plugin, err := s.config.Spec.PluginOf(s.configs.LastRead(id.Connector).Config); err == nil {
		status.Version = new(plugin.Info().Version)
	}
	s.store.Put(id, status)
}

func (s *Statuses) flush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	_ = s.store.Flush(ctx) // If a status lands late and overwrites the next owner's, that worker's correctStatuses repairs it.
}

// cleanUp removes the statuses of deleted work, and marks the work that a dead worker left behind as unassigned.
// Only the leader calls it.
func (s *Statuses) cleanUp(ownerURLs map[state.WorkID]string) {
	snapshot := s.configs.store.Snapshot()
	for _, id := range s.store.Work() {
		if !snapshot.Has(id) {
			s.store.Delete(id)
		} else if ownerURLs[id] == "" {
			if last := s.store.Of(id.Connector)[id.Task]; last.State != state.Unassigned {
				s.store.Put(id, state.Status{State: state.Unassigned, WorkerID: last.WorkerID, Generation: s.group.Generation(), Version: last.Version})
			}
		}
	}
}
