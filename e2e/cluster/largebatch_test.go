//go:build servers && long

package cluster

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// A large batch reaches Kafka in parts. Only its end has an offset, so no part may be committed without the rest.
func TestExactlyOnceCommitsWholeBatches(t *testing.T) {
	t.Parallel()
	const copies = 3000
	w := startWorker(t, newGroup(t, "exactly.once.source.support", "enabled", "offset.flush.interval.ms", "1"))
	name := addCounter(t, w, "count", "4", "copies", "3000", "padding", "2000", "panic.in", "the end of the third batch")
	counted := func() map[string]int {
		counts := map[string]int{}
		for _, value := range reader(t, name)() {
			counts[strings.TrimSpace(value)]++
		}
		return counts
	}
	awaitState(t, w, name, "FAILED")
	check(t, differ("the records of the batch that failed", counted()["0:2"], 0))
	w.Call(t, "PATCH", "/connectors/"+name+"/config", props{"panic.in": ""}, nil)
	testenv.Eventually(t, func() error {
		return differ("the records of each batch", slices.Collect(maps.Values(counted())), []int{copies, copies, copies, copies})
	})
}
