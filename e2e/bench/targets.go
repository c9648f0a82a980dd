package main

import "fmt"

// What Millrace aims for. A workload has its own targets for CPU and rate.
const (
	targetPeakMiB, targetManyTablesPeakMiB = 64, 100
	// Java's figure must be at least this many times Millrace's.
	targetSinkCPU = 6
	targetStart   = 5
	targetLatency = 100

	// targetFloor times the CPU of the floor and of reading alone also meets a CPU target, since no source can avoid those two.
	targetFloor = 1.25
	// targetManyTables is the most CPU for a row of many tables, as a multiple of that with one table.
	targetManyTables = 1.2
	// targetHistorySeconds is the longest wait for the first record after a long schema history.
	targetHistorySeconds = 1
	// targetObjectGrowth is the most that a sink's objects may be, as a multiple of the baseline's.
	targetObjectGrowth = 1.05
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
	ratio := r.java.cpuMicrosPerRow / r.ours.cpuMicrosPerRow
	floorLimit := targetFloor * (r.floor.cpuMicrosPerRow + r.reading.cpuMicrosPerRow)
	if floorLimit <= r.java.cpuMicrosPerRow/r.cpuTarget {
		return atLeast(ratio, r.cpuTarget)
	}
	return outcome{fmt.Sprintf("%.1f× (target %g×, or %.2f µs by the floor)", ratio, r.cpuTarget, floorLimit), r.ours.cpuMicrosPerRow <= floorLimit}
}

func (r sourceResult) rateOutcome() outcome {
	ratio := r.ours.rowsPerSecond / r.java.rowsPerSecond
	if !r.snapshot {
		return atLeast(ratio, r.rateTarget)
	}
	share := r.ours.rowsPerSecond / r.reading.rowsPerSecond
	return outcome{fmt.Sprintf("%.1f×, and %.0f%% of reading alone (target %.0f%%)", ratio, 100*share, 100*r.rateTarget), share >= r.rateTarget}
}

func (r sourceResult) peakOutcome() outcome {
	target := float64(targetPeakMiB)
	if r.shape.tables > 1 {
		target = targetManyTablesPeakMiB
	}
	return atMost(r.ours.peakMiB, target, "%.0f (target %g)")
}

func (r sourceResult) firstOutcome() outcome {
	if r.shape.history == 0 {
		return outcome{fmt.Sprintf("%.2f", r.ours.firstSeconds), true}
	}
	return atMost(r.ours.firstSeconds, targetHistorySeconds, "%.2f (target %g)")
}

// tablesOutcome compares a row of many tables with the same row of one. ok is false unless both were measured.
func (r *results) tablesOutcome(many sourceResult) (_ outcome, ok bool) {
	one := r.source(map[format]string{unwrapped: "unwrapped", envelopeWithSchemas: "schemas"}[many.format])
	if many.shape.tables <= 1 || many.env != nil || one == nil {
		return outcome{met: true}, false
	}
	return atMost(many.ours.cpuMicrosPerRow/one.ours.cpuMicrosPerRow, targetManyTables, "%.2f times the CPU of one table (target %g)"), true
}

func (r *results) missesATarget(s sourceResult) bool {
	return !s.peakOutcome().met || r.missesASpeedTarget(s)
}

func (r *results) missesASpeedTarget(s sourceResult) bool {
	tables, _ := r.tablesOutcome(s)
	return !tables.met || !s.firstOutcome().met || s.java != nil && (!s.cpuOutcome().met || !s.rateOutcome().met)
}

// sinkOutcome compares a sink with Java's unwrapped source, if that was measured.
func (r *results) sinkOutcome(sink sinkResult) outcome {
	source := r.source("unwrapped")
	if source == nil || source.java == nil {
		return outcome{"-", true}
	}
	return atLeast(source.java.cpuMicrosPerRow/sink.ours.cpuMicrosPerRow, targetSinkCPU)
}
