package main

import "fmt"

// What Millrace aims for. A workload has its own target for the rate.
const (
	targetPeakMiB = 128
	// Java's figure must be at least this many times Millrace's.
	targetCPU     = 5
	targetSinkCPU = 8
	targetStart   = 5
	targetLatency = 20

	targetSinkRate = 2.6
	// targetFloor is the most CPU for unwrapped rows, as a multiple of the floor's.
	targetFloor = 3
	// targetPerColumn leaves room for wider rows to fill more batches. One column in a group that allocated would add 0.1.
	targetPerColumn = 0.5 / groupColumns

	// The Iceberg sink's CPU as a share of that of Java's, which appends.
	targetAppendCPU, targetMirrorCPU = 1.0 / 3, 1
	// targetUpdateGrowth is the most CPU for the same updates on a table ten times as large.
	targetUpdateGrowth = 3
	targetIdleMiB      = 45
	defaultBudgetMiB   = 256
)

// outcome is a figure beside its target.
type outcome struct {
	text string
	met  bool
}

func (j outcome) String() string {
	if j.met {
		return j.text
	}
	return j.text + ", **missed**"
}

func atLeast(ratio, target float64) outcome {
	return outcome{fmt.Sprintf("%.1f× (target %g×)", ratio, target), ratio >= target}
}

// atMost takes a format for the figure and the target.
func atMost(figure, target float64, format string) outcome {
	return outcome{fmt.Sprintf(format, figure, target), figure <= target}
}

func (r sourceResult) cpuOutcome() outcome {
	return atLeast(r.java.cpuMicrosPerRow/r.ours.cpuMicrosPerRow, targetCPU)
}

func (r sourceResult) rateOutcome() outcome {
	return atLeast(r.ours.rowsPerSecond/r.java.rowsPerSecond, r.rateTarget)
}

func (r sourceResult) peakOutcome() outcome {
	return outcome{fmt.Sprintf("%.0f", r.ours.peakMiB), r.ours.peakMiB <= targetPeakMiB}
}

func (r sourceResult) missesATarget() bool { return !r.peakOutcome().met || r.missesASpeedTarget() }

func (r sourceResult) missesASpeedTarget() bool {
	return r.java != nil && (!r.cpuOutcome().met || !r.rateOutcome().met)
}

// sinkOutcomes compares the sink with Java's unwrapped source, if that was measured.
func (r *results) sinkOutcomes() (cpu, rate outcome, ok bool) {
	source := r.source("unwrapped")
	if source == nil || source.java == nil {
		return cpu, rate, false
	}
	return atLeast(source.java.cpuMicrosPerRow/r.sink.ours.cpuMicrosPerRow, targetSinkCPU),
		atLeast(r.sink.ours.rowsPerSecond/source.java.rowsPerSecond, targetSinkRate), true
}

func (r *results) sinkMissesATarget() bool {
	cpu, rate, ok := r.sinkOutcomes()
	return ok && (!cpu.met || !rate.met)
}
