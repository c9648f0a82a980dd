package console

import (
	"math"

	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// sample is the present value of a counter or gauge.
type sample struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
	Value  float64           `json:"value"`
}

func (c *Console) series(*web.Request) (web.Reply, error) { return web.OK(c.samples()), nil }

// samples returns the tasks' series and the process's memory.
func (c *Console) samples() []sample {
	families, _ := c.Metrics.Gather() // It returns what it can, and /metrics logs the errors.
	samples := []sample{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			s := sample{Name: family.GetName(), Labels: map[string]string{}, Value: metric.GetCounter().GetValue() + metric.GetGauge().GetValue()}
			for _, label := range metric.GetLabel() {
				s.Labels[label.GetName()] = label.GetValue()
			}
			isShown := s.Labels["connector"] != "" || s.Name == "process_resident_memory_bytes"
			fitsJSON := !math.IsNaN(s.Value) && !math.IsInf(s.Value, 0)
			if isShown && fitsJSON {
				samples = append(samples, s)
			}
		}
	}
	return samples
}
