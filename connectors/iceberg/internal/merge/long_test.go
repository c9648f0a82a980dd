//go:build long

package merge

import "testing"

func TestLongSimulationWithEveryFaultAtEveryStep(t *testing.T) {
	for _, seed := range []uint64{1, 2, 4, 6} { // Both versions, with and without a key and partitions, and each way to compact.
		faultAtEveryStep(t, seed, 14, func(int) []fault { return faults })
	}
}

func TestLongSimulationWithManyFaults(t *testing.T) { manyFaults(t, 4, 124, 80) }

func TestLongTablesStayQuickToScan(t *testing.T) {
	for _, workload := range scanWorkloads {
		t.Run(workload.name, func(t *testing.T) { workload.run(t, 1000) })
	}
}
