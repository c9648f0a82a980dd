//go:build servers

package cluster

import (
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// endlessSessions leaves gossip as the only way for work to move.
func endlessSessions(t *testing.T) props {
	t.Helper()
	return newGroup(t, "session.timeout.ms", endlessTimeout, "rebalance.timeout.ms", endlessTimeout, "consumer.session.timeout.ms", endlessTimeout)
}

func TestAKilledWorkerIsRemovedWithItsConsumers(t *testing.T) {
	t.Parallel()
	group := endlessSessions(t)
	leader := startWorker(t, group)
	survivor := startWorker(t, with(group, "millrace.gossip.port", strconv.Itoa(testenv.FreePort(t))))
	source := addCounter(t, leader, "tasks.max", "2")
	awaitSpread(t, map[*testenv.Worker]int{leader: 1, survivor: 1}, source)
	sink, lines := addFileSink(t, leader, source, "tasks.max", "2")
	awaitSpread(t, map[*testenv.Worker]int{leader: 1, survivor: 1}, sink)
	awaitGossip(t, leader, survivor)
	awaitProgress(t, 2, lines)

	leader.Kill(t)
	awaitSpread(t, map[*testenv.Worker]int{survivor: 4}, source, sink)
	awaitProgress(t, 2, lines)
	check(t, lacks("the log", survivor.Log(), "its ports refuse connections"))

	t.Log("a worker that is restarted after a kill removes the member that it was before")
	survivor.Restart(t)
	awaitProgress(t, 2, lines)
}

func TestAFrozenWorkerIsRemovedByTheMajorityAndReturns(t *testing.T) {
	t.Parallel()
	group := endlessSessions(t)
	a, b, frozen := startWorker(t, group), startWorker(t, group), startWorker(t, group)
	name := addCounter(t, a, "tasks.max", "6")
	awaitSpread(t, map[*testenv.Worker]int{a: 2, b: 2, frozen: 2}, name)
	awaitGossip(t, a, b, frozen)

	thaw := frozen.Freeze(t)
	awaitSpread(t, map[*testenv.Worker]int{a: 3, b: 3}, name)
	awaitProgress(t, 6, reader(t, name))
	thaw()
	awaitSpread(t, map[*testenv.Worker]int{a: 2, b: 2, frozen: 2}, name)
	awaitProgress(t, 6, reader(t, name))
	if strings.Contains(frozen.Log(), "removing a dead worker") {
		t.Error("the worker that had been frozen removed another")
	}
}

func TestWithoutGossipTheSessionTimesOut(t *testing.T) {
	t.Parallel()
	group := newGroup(t, "session.timeout.ms", "6000", "millrace.gossip.enable", "false")
	first, second := startWorker(t, group), startWorker(t, group)
	name := addCounter(t, first, "tasks.max", "2")
	awaitSpread(t, map[*testenv.Worker]int{first: 1, second: 1}, name)
	first.Kill(t)
	awaitSpread(t, map[*testenv.Worker]int{second: 2}, name)
	awaitProgress(t, 2, reader(t, name))
	check(t, differ("the gossip peers", metric(t, second, "millrace_worker_gossip_peers"), "absent"))
}
