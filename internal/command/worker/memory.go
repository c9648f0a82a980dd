package worker

import (
	"log/slog"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// applyMemoryLimit makes the garbage collector work harder near a container's memory limit. By itself, Go knows only GOMEMLIMIT.
func applyMemoryLimit(logger *slog.Logger) {
	limit, err := memlimit.Set()
	switch {
	case err != nil: // It fails on any system without control groups.
		logger.Debug("no container's memory limit was read; GOMEMLIMIT can give one", "error", err)
	case limit < math.MaxInt64:
		logger.Info("the collector keeps memory within a limit", "bytes", limit)
	}
}

// paceCollector keeps a large heap from doubling between collections, which is Go's default. Most of such a heap is table
// definitions or a sink's buffers, which make no garbage. If GOGC is set, it does nothing.
var paceCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		paceAfterCollection(growthPercent(0))
	}
})

// paceAfterCollection adjusts GOGC after each collection. A cleanup on an unreachable object is the way to be called then.
func paceAfterCollection(percent int) {
	runtime.AddCleanup(new(*byte), func(earlier int) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		percent := growthPercent(live[0].Value.Uint64())
		if percent != earlier { // Setting it stops the world, so do it only for a change.
			debug.SetGCPercent(percent)
		}
		paceAfterCollection(percent)
	}, percent)
}

// growthPercent returns the GOGC under which a heap grows by half. It may grow by leastGrowth unless that more than
// doubles it, and by no more than usualGrowth unless that is less than a quarter.
func growthPercent(liveBytes uint64) int {
	const leastGrowth, usualGrowth, leastPercent = 8 << 20, 16 << 20, 25
	growth := min(max(liveBytes/2, leastGrowth), usualGrowth)
	return max(int(100*growth/max(liveBytes, growth)), leastPercent)
}
