//go:build servers && long

package cluster

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// A pair is a source and a sink, each with one task.
const pairs = 250

// TestFiveHundredConnectors logs how long each step takes, and judges only the outcomes.
func TestFiveHundredConnectors(t *testing.T) {
	group := newGroup(t)
	delete(group, "heartbeat.interval.ms")
	workers := []*testenv.Worker{startWorker(t, group), startWorker(t, group), startWorker(t, group)}
	timed := func(what string, step func()) {
		start := time.Now()
		step()
		t.Logf("%6.2f s  %s", time.Since(start).Seconds(), what)
	}
	var written []func() []string
	timed("500 POSTs, one after another, until every task runs", func() {
		for i := range pairs {
			source := addCounter(t, workers[i%3], "count", "3")
			_, lines := addFileSink(t, workers[(i+1)%3], source)
			written = append(written, lines)
		}
		awaitEven(t, workers)
	})
	for _, lines := range written {
		awaitValues(t, lines, "0:0", "0:1", "0:2")
	}
	timed("GET /connectors?expand=status", func() { workers[1].Call(t, http.MethodGet, "/connectors?expand=status", nil, nil) })
	timed("SIGTERM of the leader, until the others run every task", func() { workers[0].Terminate(t); awaitEven(t, workers[1:]) })
	timed("its start, until it has its share", func() { workers[0].Restart(t); awaitEven(t, workers) })
	awaitGossip(t, workers...)
	timed("kill -9 of the leader, until the others run every task", func() { workers[1].Kill(t); awaitEven(t, []*testenv.Worker{workers[0], workers[2]}) })
	for _, lines := range written {
		awaitValues(t, lines, "0:0", "0:1", "0:2")
	}
	if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", workers[2].PID())); err == nil {
		t.Logf("a worker with 250 tasks: %s", regexp.MustCompile(`VmHWM:.*`).Find(status))
	}
}

func awaitEven(t *testing.T, workers []*testenv.Worker) {
	const tasks = 2 * pairs
	t.Helper()
	testenv.Eventually(t, func() error {
		var all map[string]struct{ Status servers.Status }
		workers[0].Call(t, http.MethodGet, "/connectors?expand=status", nil, &all)
		running, total := map[string]int{}, 0
		for _, connector := range all {
			if connector.Status.TasksAre("RUNNING") == nil {
				running[connector.Status.Tasks[0].WorkerID]++
			}
		}
		for _, w := range workers {
			total += running[w.ID]
			if running[w.ID] < tasks/len(workers) {
				return fmt.Errorf("the running tasks are %v", running)
			}
		}
		return differ("the running tasks", total, tasks)
	})
}
