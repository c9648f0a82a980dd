//go:build servers && long && soak

package chaos

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

// TestSoak keeps the same three processes through half an hour of faults, and measures their memory and goroutines after each round of faults.
func TestSoak(t *testing.T) {
	const duration = 30 * time.Minute
	r := startEnv(t).startRun(t, *firstSeed, false)
	kinds := slices.DeleteFunc(r.faults(), func(f fault) bool {
		return f.name == "kill a worker" || f.name == "stop a worker" || strings.HasPrefix(f.name, "add partitions")
	})
	var goroutines, heapMiB []float64
	for start := time.Now(); time.Since(start) < duration; r.seed++ {
		stopWriting := r.keepWriting(t, 50*time.Millisecond)
		r.injectFaults(t, kinds, len(kinds), 12*time.Second)
		stopWriting()
		r.awaitLanded(t)
		time.Sleep(20 * time.Second) // Abandoned requests time out.
		goroutines = append(goroutines, r.sum(t, "goroutine?debug=1", "goroutine profile: total "))
		heapMiB = append(heapMiB, r.sum(t, "heap?gc=1&debug=1", "# HeapAlloc = ")/(1<<20))
		t.Logf("after %s: %.0f goroutines and %.1f MiB of live heap", time.Since(start).Round(time.Second), goroutines[len(goroutines)-1], heapMiB[len(heapMiB)-1])
	}
	// A leak raises the lowest samples. The highest depend on the work under way.
	for what, series := range map[string][]float64{"goroutines": goroutines, "MiB": heapMiB} {
		third := len(series) / 3
		if early, late := slices.Min(series[:third]), slices.Min(series[len(series)-third:]); late > 1.25*early {
			t.Errorf("%s grew from %.0f to %.0f", what, early, late)
		}
	}
}

// sum adds up the number after label in a profile of each worker.
func (r *run) sum(t *testing.T, profile, label string) (total float64) {
	t.Helper()
	for _, w := range r.workers {
		reply, err := w.Do(t.Context(), http.MethodGet, "/debug/pprof/"+profile, nil)
		check(t, err)
		_, rest, _ := strings.Cut(string(reply.Body), label)
		var n float64
		_, err = fmt.Sscan(rest, &n)
		check(t, err)
		total += n
	}
	return total
}
