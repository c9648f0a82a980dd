//go:build servers

package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func taskStarts(w *testenv.Worker) int { return strings.Count(w.Log(), "the task has started") }

func TestOnlyTheTasksThatMoveAreStopped(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"sessioned", "compatible"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			group := newGroup(t)
			first := startWorker(t, group)
			four := addCounter(t, first, "tasks.max", "4")
			awaitSpread(t, map[*testenv.Worker]int{first: 4}, four)

			second := startWorker(t, with(group, "connect.protocol", protocol))
			awaitSpread(t, map[*testenv.Worker]int{first: 2, second: 2}, four)
			first.AwaitLog(t, "protocol="+protocol)
			two := addCounter(t, second, "tasks.max", "2")
			awaitSpread(t, map[*testenv.Worker]int{first: 3, second: 3}, four, two)
			check(t, differ("the starts of tasks", []int{taskStarts(first), taskStarts(second)}, []int{5, 3}))

			awaitProgress(t, 4, reader(t, four))
			_, repeats := checkCounts(t, reader(t, four)())
			check(t, differ("the records that the move repeated", repeats, 0))
		})
	}
}

func TestOneEagerWorkerMakesTheGroupEager(t *testing.T) {
	t.Parallel()
	group := newGroup(t)
	first := startWorker(t, group)
	name := addCounter(t, first, "tasks.max", "4")
	awaitSpread(t, map[*testenv.Worker]int{first: 4}, name)

	eager := startWorker(t, with(group, "connect.protocol", "eager"))
	awaitSpread(t, map[*testenv.Worker]int{first: 2, eager: 2}, name)
	first.AwaitLog(t, "protocol=default")
	awaitProgress(t, 4, reader(t, name))

	eager.Terminate(t)
	awaitSpread(t, map[*testenv.Worker]int{first: 4}, name)
	awaitProgress(t, 4, reader(t, name))
}

func TestADepartedWorkersTasksWaitForItsReplacement(t *testing.T) {
	t.Parallel()
	group := newGroup(t, "scheduled.rebalance.max.delay.ms", endlessTimeout)
	first, second := startWorker(t, group), startWorker(t, group)
	name := addCounter(t, first, "tasks.max", "4")
	awaitSpread(t, map[*testenv.Worker]int{first: 2, second: 2}, name)

	second.Terminate(t)
	first.AwaitLog(t, "wait for its return")
	testenv.Eventually(t, func() error {
		status, _ := first.REST.Status(t.Context(), name)
		return differ("the unassigned tasks", strings.Count(fmt.Sprint(status.Tasks), "UNASSIGNED"), 2)
	})
	replacement := startWorker(t, group)
	awaitSpread(t, map[*testenv.Worker]int{first: 2, replacement: 2}, name)
	check(t, differ("the starts of tasks on the worker that stayed", taskStarts(first), 2))
}

func TestHeldTasksMoveWhenTheDelayIsOver(t *testing.T) {
	t.Parallel()
	group := newGroup(t, "scheduled.rebalance.max.delay.ms", "2000")
	first, second := startWorker(t, group), startWorker(t, group)
	name := addCounter(t, first, "tasks.max", "2")
	awaitSpread(t, map[*testenv.Worker]int{first: 1, second: 1}, name)
	second.Terminate(t)
	awaitSpread(t, map[*testenv.Worker]int{first: 2}, name)
	check(t, lacks("the log", first.Log(), "wait for its return"))
}
