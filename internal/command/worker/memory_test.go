package worker

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestALargeHeapGrowsByAQuarter(t *testing.T) {
	t.Setenv("GOGC", "")
	paceCollector()
	held := make([]byte, 128<<20)
	if err := awaitGrowth(25); err != nil {
		t.Error(err)
	}
	runtime.KeepAlive(held)
	if err := awaitGrowth(100); err != nil {
		t.Errorf("once the heap is small again: %v", err)
	}
}

func awaitGrowth(percent uint64) error {
	setting := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	for range 500 {
		runtime.GC()
		metrics.Read(setting)
		if setting[0].Value.Uint64() == percent {
			return nil
		}
		time.Sleep(10 * time.Millisecond)
	}
	return fmt.Errorf("the heap may grow by %d%%, want %d%%", setting[0].Value.Uint64(), percent)
}
