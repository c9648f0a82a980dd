//go:build bench

package main

import "fmt"

// What Millrace aims for. A workload has its own target for the rate.
const (
	targetPeakMiB = 128
	// These say how many times Millrace's figure Java's is at least.
	targetCPU     = 5
	targetSinkCPU = 8
	targetStart   = 5
	targetLatency = 20

	targetSinkRate = 2.6
	// targetFloor is the most CPU for unwrapped rows, as a multiple of the floor's.
	targetFloor = 3
	// targetPerColumn leaves room for wider rows to fill more batches. One column in a group that allocated would add 0.1.
	targetPerColumn = 0.5 / groupColumns
)

// judged is a figure beside its target.
type judged struct {
	text string
	met  bool
}

func (j judged) String() string {
	if j.met {
		return j.text
	}
	return j.text + ", **missed**"
}

func atLeast(ratio, target float64) judged {
	return judged{fmt.Sprintf("%.1f× (target %g×)", ratio, target), ratio >= target}
}

func (r sourceResult) cpuVerdict() judged {
	return atLeast(r.java.cpuMicrosPerRow/r.ours.cpuMicrosPerRow, targetCPU)
}

func (r sourceResult) rateVerdict() judged {
	return atLeast(r.ours.rowsPerSecond/r.java.rowsPerSecond, r.rateTarget)
}

func (r sourceResult) peakVerdict() judged {
	return judged{fmt.Sprintf("%.0f", r.ours.peakMiB), r.ours.peakMiB <= targetPeakMiB}
}

func (r sourceResult) missesATarget() bool { return !r.peakVerdict().met || r.missesASpeedTarget() }

func (r sourceResult) missesASpeedTarget() bool {
	return r.java != nil && (!r.cpuVerdict().met || !r.rateVerdict().met)
}

// sinkVerdicts holds the sink against Java's unwrapped source, if that was measured.
func (r *results) sinkVerdicts() (cpu, rate judged, ok bool) {
	source := r.source("unwrapped")
	if source == nil || source.java == nil {
		return cpu, rate, false
	}
	return atLeast(source.java.cpuMicrosPerRow/r.sink.ours.cpuMicrosPerRow, targetSinkCPU),
		atLeast(r.sink.ours.rowsPerSecond/source.java.rowsPerSecond, targetSinkRate), true
}

func (r *results) sinkMissesATarget() bool {
	cpu, rate, ok := r.sinkVerdicts()
	return ok && (!cpu.met || !rate.met)
}
