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

// heedMemoryLimit makes the collector work harder near a container's limit, as Go does by itself only for GOMEMLIMIT.
func heedMemoryLimit(logger *slog.Logger) {
	switch limit, err := memlimit.Set(); {
	case err != nil: // as on any system without control groups
		logger.Debug("no container's memory limit was read; GOMEMLIMIT can give one", "error", err)
	case limit < math.MaxInt64:
		logger.Info("the collector keeps memory within a limit", "bytes", limit)
	}
}

// paceCollector keeps a large heap from doubling between collections, as Go lets it. Most of such a heap is table
// definitions or a sink's buffers, which make no garbage. GOGC overrules it.
var paceCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		paceAfterCollection(growthPercent(0))
	}
})

func paceAfterCollection(percent int) {
	runtime.AddCleanup(new(*byte), func(earlier int) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		percent := growthPercent(live[0].Value.Uint64())
		if percent != earlier { // setting it stops the world
			debug.SetGCPercent(percent)
		}
		paceAfterCollection(percent)
	}, percent)
}

// growthPercent lets the heap grow by its own size up to usualGrowth, and never by less than a quarter.
func growthPercent(liveBytes uint64) int {
	const usualGrowth, leastPercent = 16 << 20, 25
	return max(int(100*usualGrowth/max(liveBytes, usualGrowth)), leastPercent)
}
