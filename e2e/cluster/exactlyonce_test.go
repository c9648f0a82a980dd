//go:build servers

package cluster

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// Offsets are committed only with transactions here, so a source that was not fenced would repeat itself.
func TestExactlyOnceThroughKillsAndAFreeze(t *testing.T) {
	t.Parallel()
	group := newGroup(t, "exactly.once.source.support", "enabled", "session.timeout.ms", "6000", "offset.flush.interval.ms", endlessTimeout)
	a, b := startWorker(t, group), startWorker(t, group)
	counters := map[string]int{
		addCounter(t, a, "tasks.max", "2", "exactly.once.support", "required"): 2,
		addCounter(t, b, "tasks.max", "2", "transaction.boundary", "interval", "transaction.boundary.interval.ms", "700",
			"offsets.storage.topic", testenv.Unique("own-offsets")): 2,
	}
	settle := func(spread map[*testenv.Worker]int) {
		t.Helper()
		var names []string
		for name := range counters {
			names = append(names, name)
		}
		awaitSpread(t, spread, names...)
		for name, tasks := range counters {
			awaitProgress(t, tasks, reader(t, name))
			_, repeats := checkCounts(t, reader(t, name)())
			check(t, differ("the repeated records of "+name, repeats, 0))
		}
	}
	settle(map[*testenv.Worker]int{a: 2, b: 2})

	t.Log("the leader is killed, and returns")
	a.Kill(t)
	settle(map[*testenv.Worker]int{b: 4})
	a.Restart(t)
	settle(map[*testenv.Worker]int{a: 2, b: 2})

	t.Log("the new leader is frozen past its session, while the counters lose a task each")
	thaw := b.Freeze(t)
	settle(map[*testenv.Worker]int{a: 4})
	for name := range counters {
		a.Call(t, http.MethodPatch, fmt.Sprintf("/connectors/%s/config", name), props{"tasks.max": "1"}, nil)
		counters[name] = 1
	}
	settle(map[*testenv.Worker]int{a: 2})
	thaw()
	settle(map[*testenv.Worker]int{a: 1, b: 1})
}
