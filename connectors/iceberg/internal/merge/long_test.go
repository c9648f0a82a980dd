//go:build long

package merge

import "testing"

func TestLongSimulationWithEveryFaultAtEveryStep(t *testing.T) {
	for seed := range uint64(8) {
		faultAtEveryStep(t, seed, 14, func(int) []fault { return faults })
	}
}

func TestLongSimulationWithManyFaults(t *testing.T) { manyFaults(t, 8, 400, 80) }

func TestLongTablesStayQuickToScan(t *testing.T) {
	for _, workload := range scanWorkloads {
		t.Run(workload.name, func(t *testing.T) { workload.run(t, 1000) })
	}
}
