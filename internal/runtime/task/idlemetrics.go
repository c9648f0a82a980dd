package task

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// idleMetrics serves the series of sources whose task cannot, from their stored offsets.
// Every worker does so, since no worker is in charge of a task that does not run.
type idleMetrics struct{ host *Host }

// IdleMetrics returns the collector that keeps the alerts going for a source that is stopped, unassigned or unable to start.
func (h *Host) IdleMetrics() prometheus.Collector { return idleMetrics{h} }

func (idleMetrics) Describe(chan<- *prometheus.Desc) {}

func (m idleMetrics) Collect(out chan<- prometheus.Metric) {
	h := m.host
	for name, stored := range h.Stores.Configs.Snapshot().Connectors {
		id := state.WorkID{Connector: name}
		idle := newMetricSet(id)
		var served map[string]*series
		current := h.Stores.Statuses.Of(name)[id.Task].State
		if local, isHere := h.tasks.Load(id); isHere {
			t := local.(*Task)
			current, _ = t.State()
			if current == state.Running {
				continue
			}
			served = t.Metrics.all()
		} else if stored.Target == state.TargetStopped {
			idle.showState(state.Stopped)
		} else if current != "" && current != state.Unassigned {
			continue
		}
		h.reportOffset(name, idle)
		for key, s := range idle.all() {
			if served[key] == nil {
				s.collect(out)
			}
		}
	}
}
