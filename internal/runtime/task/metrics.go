package task

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// Metrics is a [prometheus.Collector] of the series of all running tasks.
type Metrics struct{ tasks sync.Map }

// Open starts an empty set of series for a task.
func (m *Metrics) Open(id state.WorkID) *MetricSet {
	task := newMetricSet(id)
	m.tasks.Store(id, task)
	return task
}

func (m *Metrics) close(id state.WorkID, task *MetricSet) { m.tasks.CompareAndDelete(id, task) }

// Describe sends no descriptions, since plugins add series as they run.
func (*Metrics) Describe(chan<- *prometheus.Desc) {}

// Collect implements [prometheus.Collector].
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	for _, task := range m.tasks.Range {
		for _, s := range task.(*MetricSet).all() {
			s.collect(out)
		}
	}
}

// MetricSet holds one task's series. They keep their values when the task restarts after an error.
type MetricSet struct {
	id     state.WorkID
	mu     sync.Mutex
	series map[string]*series
}

func newMetricSet(id state.WorkID) *MetricSet {
	return &MetricSet{id: id, series: map[string]*series{}}
}

// Counter implements [connect.Metrics].
func (t *MetricSet) Counter(name, help string, labels ...string) connect.Counter {
	return t.find(prometheus.CounterValue, name, help, labels)
}

// Gauge implements [connect.Metrics].
func (t *MetricSet) Gauge(name, help string, labels ...string) connect.Gauge {
	return t.find(prometheus.GaugeValue, name, help, labels)
}

func (t *MetricSet) find(kind prometheus.ValueType, name, help string, labels []string) *series {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := name + "\x00" + strings.Join(labels, "\x00")
	if t.series[key] == nil {
		all := prometheus.Labels{"connector": t.id.Connector, "task": strconv.Itoa(t.id.Task)}
		for pair := range slices.Chunk(labels, 2) {
			all[pair[0]] = strings.ToValidUTF8(pair[1], "\uFFFD")
		}
		t.series[key] = &series{description: prometheus.NewDesc(name, help, nil, all), kind: kind}
	}
	return t.series[key]
}

func (t *MetricSet) all() map[string]*series {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.series)
}

// GaugeFunc makes a gauge whose value is computed at each scrape. It is left out while the value is NaN.
func (t *MetricSet) GaugeFunc(name, help string, value func() float64) {
	t.find(prometheus.GaugeValue, name, help, nil).Compute(value)
}

func (t *MetricSet) showState(current state.State) {
	const name = "kafka_connect_connector_status"
	t.mu.Lock()
	maps.DeleteFunc(t.series, func(key string, _ *series) bool { return strings.HasPrefix(key, name+"\x00") })
	t.mu.Unlock()
	t.Gauge(name, "1 for the state that the task is in.", "status", strings.ToLower(string(current))).Set(1)
}

type series struct {
	description *prometheus.Desc
	kind        prometheus.ValueType
	bits        atomic.Uint64
	compute     atomic.Pointer[func() float64]
}

func (s *series) value() float64 {
	if compute := s.compute.Load(); compute != nil {
		return (*compute)()
	}
	return math.Float64frombits(s.bits.Load())
}

func (s *series) collect(out chan<- prometheus.Metric) {
	value := s.value()
	if math.IsNaN(value) {
		return
	}
	metric, err := prometheus.NewConstMetric(s.description, s.kind, value)
	if err != nil {
		metric = prometheus.NewInvalidMetric(s.description, err)
	}
	out <- metric
}

func (s *series) Set(value float64) { s.bits.Store(math.Float64bits(value)) }

// Compute implements [connect.ComputedGauge].
func (s *series) Compute(value func() float64) { s.compute.Store(&value) }

func (s *series) Add(delta float64) {
	for {
		old := s.bits.Load()
		if s.bits.CompareAndSwap(old, math.Float64bits(math.Float64frombits(old)+delta)) {
			return
		}
	}
}
