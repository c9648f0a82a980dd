//go:build bench

package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// BenchmarkFailover ends the worker that runs a MySQL source, in a group of two with default timeouts. The clock runs
// from the signal until Kafka has a row that was written after the process had ended.
func BenchmarkFailover(b *testing.B) {
	const rounds = 3
	table := startBusyTable(b)
	medians := map[string]float64{}
	for _, kind := range []string{"Java", "Millrace"} {
		group := with(servers.WorkerProperties(testenv.Kafka(b).Addr, testenv.Unique("cluster")), "scheduled.rebalance.max.delay.ms", "0")
		workers := []*testenv.Worker{starters[kind](b, group), starters[kind](b, group)}
		name, topic := table.capture(b, workers[0])
		consumer := testenv.Kafka(b).Client(b, kgo.ConsumeTopics(topic), kgo.MetadataMinAge(100*time.Millisecond))
		table.awaitNextRow(b, consumer)
		for _, signal := range []string{"TERM", "KILL"} { // The first SIGTERM also commits the end of the snapshot.
			var seconds []float64
			for range rounds {
				time.Sleep(5 * time.Second) // A worker that has just started is still busy.
				id := workers[0].AwaitTasks(b, name, "RUNNING").Tasks[0].WorkerID
				owner := workers[slices.IndexFunc(workers, func(w *testenv.Worker) bool { return w.ID == id })]
				table.awaitNextRow(b, consumer)
				start := time.Now()
				map[string]func(testing.TB){"TERM": owner.Terminate, "KILL": owner.Kill}[signal](b)
				table.awaitNextRow(b, consumer)
				seconds = append(seconds, time.Since(start).Seconds())
				owner.Restart(b)
			}
			fmt.Printf("%-8s SIG%s %.2f s\n", kind, signal, seconds)
			slices.Sort(seconds)
			medians[kind+signal] = seconds[rounds/2]
		}
		for _, w := range workers {
			w.Kill(b)
		}
	}
	b.ReportMetric(0, "ns/op")
	for _, signal := range []string{"TERM", "KILL"} {
		b.ReportMetric(medians["Millrace"+signal]/medians["Java"+signal], "of-Java/SIG"+signal)
	}
}

// awaitNextRow waits for a row that is written after the call.
func (table *busyTable) awaitNextRow(b *testing.B, consumer *kgo.Client) {
	b.Helper()
	next := table.written.Load() + 1
	ctx, cancel := context.WithTimeout(b.Context(), testenv.Timeout)
	defer cancel()
	for {
		records := consumer.PollFetches(ctx).Records()
		check(b, ctx.Err())
		if len(records) == 0 {
			continue
		}
		var change struct{ After struct{ ID int64 } }
		check(b, json.Unmarshal(records[len(records)-1].Value, &change))
		if change.After.ID >= next {
			return
		}
	}
}
