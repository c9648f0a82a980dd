package main

import (
	"strings"
	"testing"
	"time"
)

func TestSummaryHasMediansAndTheHighestPeak(t *testing.T) {
	runs := []measurement{{100, 9, 50, 3}, {300, 1, 70, 1}, {200, 2, 60, 2}}
	if got := summary(runs); got != (measurement{200, 2, 70, 2}) {
		t.Errorf("three runs gave %v", got)
	}
	if got := summary(runs[:2]); got != (measurement{200, 5, 70, 2}) {
		t.Errorf("two runs gave %v", got)
	}
}

func TestRateAndCostBetweenSamples(t *testing.T) {
	first := sample{rows: 1000, at: time.Unix(10, 0), cpu: time.Second}
	last := sample{rows: 5000, at: time.Unix(12, 0), cpu: time.Second + 8*time.Millisecond}
	if got, err := between(first, last); err != nil || got != (measurement{rowsPerSecond: 2000, cpuMicrosPerRow: 2}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := between(last, last); err == nil {
		t.Error("no rows gave a measurement")
	}
}

func TestEachMissedTargetIsShown(t *testing.T) {
	java := measurement{rowsPerSecond: 100, cpuMicrosPerRow: 10}
	for ours, misses := range map[measurement]bool{
		{300, 1, targetPeakMiB, 0}:     false,
		{299, 1, targetPeakMiB, 0}:     true,
		{300, 1.01, targetPeakMiB, 0}:  true,
		{300, 1, targetPeakMiB + 1, 0}: true,
	} {
		r := sourceResult{workload: workload{cpuTarget: 10, rateTarget: 3}, ours: ours, java: &java}
		shown := r.cpuOutcome().String() + r.rateOutcome().String() + r.peakOutcome().String()
		if new(results).missesATarget(r) != misses || strings.Contains(shown, "missed") != misses {
			t.Errorf("%v gave %s", ours, shown)
		}
	}
}

func TestTheFloorRaisesOnlyACPULimitThatItStandsInTheWayOf(t *testing.T) {
	for _, c := range []struct {
		ours, floor float64
		met         bool
	}{{1, 0.1, true}, {1.1, 0.7, false}, {1.25, 0.9, true}, {1.26, 0.9, false}} {
		r := sourceResult{
			workload: workload{cpuTarget: 10}, java: &measurement{cpuMicrosPerRow: 10},
			ours: measurement{cpuMicrosPerRow: c.ours}, floor: measurement{cpuMicrosPerRow: c.floor}, reading: measurement{cpuMicrosPerRow: 0.1},
		}
		if got := r.cpuOutcome(); got.met != c.met {
			t.Errorf("%+v gave %s", c, got)
		}
	}
}
