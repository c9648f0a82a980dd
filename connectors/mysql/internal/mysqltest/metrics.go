package mysqltest

import (
	"strings"
	"sync"

	"github.com/millrace-cdc/millrace/connect"
)

// Metrics keeps a task's counters and gauges. The zero value is ready for use.
type Metrics struct{ byName sync.Map }

func (m *Metrics) Counter(name, _ string, labels ...string) connect.Counter {
	return m.series(name, labels)
}

func (m *Metrics) Gauge(name, _ string, labels ...string) connect.Gauge {
	return m.series(name, labels)
}

// Metric returns a series' value, or 0 if there is none. The labels are names and values in turn.
func (m *Metrics) Metric(name string, labels ...string) float64 {
	s := m.series(name, labels)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.compute != nil {
		return s.compute()
	}
	return s.value
}

func (m *Metrics) series(name string, labels []string) *series {
	s, _ := m.byName.LoadOrStore(name+" "+strings.Join(labels, " "), &series{})
	return s.(*series)
}

type series struct {
	mu      sync.Mutex
	value   float64
	compute func() float64
}

func (s *series) Add(delta float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.value += delta
}

func (s *series) Set(value float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.value = value
}

func (s *series) Compute(value func() float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.compute = value
}
