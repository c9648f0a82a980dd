//go:build unix

package merge

import (
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/compact"
)

const defaultBudget = 256 << 20

// cpuTime is that of the whole process, so it has the garbage collector's work.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// load opens a table of the workload in env, and inserts rows.
func load(b *testing.B, env *compact.Env, w *workload, options lakeOptions, rows int) (*lake, *Table) {
	options.columns = workloadColumns()
	l := newLake(b, options)
	env.Now = l.clock
	table := must(l.open(env, l.warehouse))
	b.Cleanup(table.Close)
	if w.textKeys {
		table.layout.Key = []int{textKeyID}
	}
	for ; rows > 0; rows -= 1_000_000 {
		w.commit(l, table, mix{inserts: min(rows, 1_000_000)})
	}
	return l, table
}

func defaultEnv(b *testing.B) *compact.Env {
	env := new(lake).newEnv(defaultBudget, 4<<30)
	b.Cleanup(func() { env.Space.Pool.Close() })
	return env
}

// costPerRow returns nanoseconds of CPU, with the upkeep and with making the rows.
func costPerRow(l *lake, table *Table, w *workload, each mix, commits int) float64 {
	start := cpuTime()
	for range commits {
		w.commit(l, table, each)
	}
	return float64(cpuTime()-start) / float64(commits*each.size())
}

func BenchmarkMix(b *testing.B) {
	for _, version := range []int{2, 3} {
		b.Run("v"+strconv.Itoa(version), func(b *testing.B) {
			for b.Loop() {
				w := newWorkload()
				l, table := load(b, defaultEnv(b), w, lakeOptions{version: version}, 500_000)
				b.ReportMetric(costPerRow(l, table, w, mix{inserts: 20000, updates: 25000, deletes: 5000}, 40), "cpu-ns/row")
			}
		})
	}
}

func BenchmarkUpdatesOfATenTimesLargerTable(b *testing.B) {
	for _, keys := range []string{"integers", "text"} {
		b.Run(keys, func(b *testing.B) {
			cost := func(rows int) (first, sustained float64) {
				w := newWorkload()
				w.textKeys = keys == "text"
				l, table := load(b, defaultEnv(b), w, lakeOptions{}, rows)
				defer table.Close()
				runtime.GC()
				first = costPerRow(l, table, w, mix{updates: 10000}, 1)
				return first, costPerRow(l, table, w, mix{updates: 10000}, 100)
			}
			for b.Loop() {
				smallFirst, small := cost(200_000)
				largeFirst, large := cost(2_000_000)
				b.ReportMetric(small, "small-cpu-ns/row")
				b.ReportMetric(largeFirst/smallFirst, "large/small-first-commit")
				b.ReportMetric(large/small, "large/small-next-100")
			}
		})
	}
}

// watchSpace samples the budget and the spill file until it is told to report their peaks, and fails if the budget was exceeded.
func watchSpace(b *testing.B, env *compact.Env) (report func()) {
	var memory, disk int64
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for tick := time.Tick(5 * time.Millisecond); ; {
			select {
			case <-tick:
				memory, disk = max(memory, env.Space.Budget.Used()), max(disk, env.Space.Pool.Usage().Disk)
			case <-stop:
				return
			}
		}
	}()
	return func() {
		close(stop)
		<-stopped
		b.ReportMetric(float64(memory>>20), "peak-budget-MiB")
		b.ReportMetric(float64(disk>>20), "peak-spill-MiB")
		if memory > defaultBudget {
			b.Errorf("%d bytes were held", memory)
		}
	}
}

// heapBesides returns the live heap in MiB, without the files that the lakes hold in place of a store.
func heapBesides(lakes ...*lake) float64 {
	runtime.GC()
	runtime.GC() // The second empties the pools.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	heap := int(stats.HeapAlloc)
	for _, l := range lakes {
		for _, size := range l.warehouse.Sizes() {
			heap -= size
		}
	}
	return float64(heap >> 20)
}

func BenchmarkTwentyMillionRows(b *testing.B) {
	for b.Loop() {
		env, w := defaultEnv(b), newWorkload()
		report, start := watchSpace(b, env), cpuTime()
		l, table := load(b, env, w, lakeOptions{}, 20_000_000)
		b.ReportMetric(float64(cpuTime()-start)/20e6, "load-cpu-ns/row")
		table.Close()
		table, start = must(l.open(env, l.warehouse)), cpuTime()
		w.commit(l, table, mix{updates: 1})
		b.ReportMetric((cpuTime() - start).Seconds(), "reopen-cpu-s")
		b.ReportMetric(costPerRow(l, table, w, mix{updates: 10000}, 20), "update-cpu-ns/row")
		b.ReportMetric(heapBesides(l), "heap-MiB")
		report()
		table.Close()
	}
}

func BenchmarkFiveHundredTables(b *testing.B) {
	for b.Loop() {
		env := defaultEnv(b)
		report := watchSpace(b, env)
		lakes, tables, workloads := make([]*lake, 500), make([]*Table, 500), make([]*workload, 500)
		for i := range tables {
			workloads[i] = newWorkload()
			lakes[i], tables[i] = load(b, env, workloads[i], lakeOptions{}, 2000)
		}
		start := cpuTime()
		for i := range 3 * len(tables) {
			workloads[i%500].commit(lakes[i%500], tables[i%500], mix{10, 80, 10, 0})
		}
		b.ReportMetric((cpuTime()-start).Seconds()/1.5, "cpu-ms/commit")
		b.ReportMetric(heapBesides(lakes...), "heap-MiB")
		report()
	}
}
