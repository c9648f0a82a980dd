package cluster

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// Collectors returns the metrics of the worker and its tasks. Connect's have the names that the JMX exporter's example
// rules give them.
func (w *Worker) Collectors() []prometheus.Collector {
	gauge := func(name, help string, value func() int) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	collectors := []prometheus.Collector{
		w.host.Metrics, w.host.IdleMetrics(), gapMetrics{w.stores},
		prometheus.NewCounterFunc(prometheus.CounterOpts{
			Name: "kafka_connect_worker_rebalance_completed_rebalances_total", Help: "Rebalances that the worker has completed.",
		}, func() float64 { return float64(w.Group.rebalances.Load()) }),
		gauge("kafka_connect_worker_rebalance_epoch", "The group's generation.", func() int { return int(w.Group.Generation()) }),
		gauge("kafka_connect_worker_connector_count", "Connectors that run on this worker.", func() int { return int(w.counts.connectors.Load()) }),
		gauge("kafka_connect_worker_task_count", "Tasks that run on this worker.", func() int { return int(w.counts.tasks.Load()) }),
		gauge("millrace_worker_buffered_bytes", "How much of millrace.memory.budget.bytes is in use.", func() int { return int(w.host.Memory.Used()) }),
		gauge("millrace_cluster_idle_connectors", "Started connectors that have failed, or have a task that no worker runs.", w.countIdleConnectors),
	}
	if w.gossip != nil {
		collectors = append(collectors, gauge("millrace_worker_gossip_peers", "Other workers that answer gossip.", w.gossip.Peers))
	}
	return collectors
}

// countIdleConnectors lets an alert cover the work that no worker runs, and that therefore has no metrics of its own.
func (w *Worker) countIdleConnectors() (idle int) {
	for name, stored := range w.stores.Configs.Snapshot().Connectors {
		if stored.Target != state.TargetStarted {
			continue
		}
		statuses := w.stores.Statuses.Of(name)
		isIdle := statuses[state.ConnectorItself].State == state.Failed
		for task := range stored.Tasks {
			isIdle = isIdle || statuses[task].State == "" || statuses[task].State == state.Unassigned
		}
		if isIdle {
			idle++
		}
	}
	return idle
}

// runnerCounts is how many connectors and tasks run on this worker. Only the loop writes it.
type runnerCounts struct{ connectors, tasks atomic.Int32 }

func (c *runnerCounts) of(id state.WorkID) *atomic.Int32 {
	if id.IsTask() {
		return &c.tasks
	}
	return &c.connectors
}
