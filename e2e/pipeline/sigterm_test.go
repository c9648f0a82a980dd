//go:build servers && long

package pipeline_test

import (
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/shop"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// The periodic commit and both session timeouts are longer than the test waits. So the work moves only if the worker
// leaves its groups, and no row repeats only if it commits first.
func TestSIGTERMCommitsAndLeaves(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, "today")
	p.props["offset.flush.interval.ms"] = "3600000"
	for _, key := range []string{"session.timeout.ms", "rebalance.timeout.ms", "consumer.session.timeout.ms"} {
		p.props[key] = "240000"
	}
	s := p.addShop(t, "east")
	first := testenv.StartWorker(t, p.props)
	// This sink starts before its topics exist, and must find them.
	p.createSink(t, first)
	p.createSources(t, first)
	p.awaitLanded(t, first)

	stopWriting := p.keepWriting(t)
	p.awaitMoreObjects(t, first)
	first.Terminate(t)
	second := testenv.StartWorker(t, p.props)
	p.awaitOwners(t, second)
	stopWriting()

	p.awaitLanded(t, second)
	once := map[string]int{}
	for _, change := range s.Journal {
		once[change.String()] = 1
	}
	check(t, shop.Diff(p.capturedCounts(t, s), once))
}
