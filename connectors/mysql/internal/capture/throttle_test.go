package capture

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestThrottleAllowsNoBurstAfterAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := Throttle{Rate: 100}
		for range 2 {
			start := time.Now()
			for range 10 {
				if err := throttle.Wait(t.Context(), 50); err != nil {
					t.Fatal(err)
				}
			}
			if took := time.Since(start); took != 4900*time.Millisecond {
				t.Errorf("500 rows took %v", took)
			}
			time.Sleep(time.Hour)
		}
	})
}
