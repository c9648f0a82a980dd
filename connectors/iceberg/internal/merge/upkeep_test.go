package merge

import (
	"cmp"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/compact"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// scanCost is what a scan of the whole table reads.
type scanCost struct {
	files int
	bytes int64
}

func (l *lake) scanCost() (cost scanCost) {
	sizes := map[string]int64{}
	for _, file := range l.head().Data {
		for _, read := range append(file.Deletes, file.File) {
			sizes[read.FilePath()] = read.FileSizeBytes()
		}
	}
	for _, size := range sizes {
		cost.files, cost.bytes = cost.files+1, cost.bytes+size
	}
	return cost
}

// freshCost writes the live rows in the order of their keys, into full files.
func (l *lake) freshCost() (cost scanCost) {
	m := l.head().Metadata
	schema, options := must(datafile.NewSchema(m.Schema())), must(datafile.ParseOptions(m.Properties))
	rows := l.liveRows(m.Schema(), l.head().Data...)
	slices.SortFunc(rows, func(a, b datafile.Row) int { return cmp.Compare(a.Cell(0).Int(), b.Cell(0).Int()) })
	partitioner, writers := must(datafile.NewPartitioner(m.Spec(), schema)), map[string]*datafile.Writer{}
	for _, row := range rows {
		partition := string(must(partitioner.AppendKey(nil, row)))
		if writers[partition] == nil {
			writers[partition] = datafile.NewWriter(io.Discard, schema, options)
		}
		check(writers[partition].Write(row))
	}
	for _, writer := range writers {
		size := must(writer.Close()).Size
		cost.files, cost.bytes = cost.files+int((size-1)/options.TargetFileSize)+1, cost.bytes+size
	}
	return cost
}

type scanWorkload struct {
	name    string
	options lakeOptions
	rows    int
	each    mix
	// appended means that the table has no [Table], only a compactor.
	appended bool
	// maxRewritten limits how many rows are written to files for each change.
	maxRewritten float64
}

var smallFiles = map[string]string{"write.target-file-size-bytes": "200000"}

var scanWorkloads = []scanWorkload{
	{name: "a tiny table", rows: 20, each: mix{updates: 2}, maxRewritten: 12},
	{name: "appends", appended: true, each: mix{inserts: 30}, maxRewritten: 8},
	{name: "updates", rows: 20000, each: mix{updates: 200}, maxRewritten: 6},
	{name: "a mix in many files with vectors", options: lakeOptions{version: 3, properties: smallFiles}, rows: 30000, each: mix{100, 200, 100, 0}, maxRewritten: 4},
	{name: "a queue", rows: 5000, each: mix{inserts: 300, expired: 300}, maxRewritten: 4},
	{name: "shrinking", rows: 20000, each: mix{expired: 19}, maxRewritten: 4},
	{name: "partitions", options: lakeOptions{partitioned: true}, rows: 4000, each: mix{updates: 10}, maxRewritten: 100},
}

// run checks the limits after each commit. A fresh table is written only every few commits, and scaled in between.
func (s scanWorkload) run(t *testing.T, commits int) {
	s.options.columns = workloadColumns()
	l, w := newLake(t, s.options), newWorkload()
	var commit func()
	if s.appended {
		compactor := compact.ForAppends(l.newEnv(256<<20, 0), l.other)
		defer compactor.Close()
		commit = func() { l.append(compactor, w, s.each.inserts) }
	} else {
		table := l.mustOpen(t)
		w.commit(l, table, mix{inserts: s.rows})
		commit = func() { w.commit(l, table, s.each) }
	}
	var fresh scanCost
	var freshRows, written int64
	var worst float64
	seen := map[string]bool{}
	for i := range commits {
		commit()
		var rows int64
		for _, file := range l.head().Data {
			rows += file.File.Count() - int64(len(l.deadRows(file)))
			if !seen[file.File.FilePath()] && i > 0 {
				written += file.File.Count()
			}
			seen[file.File.FilePath()] = true
		}
		if i%20 == 0 || rows < 2000 {
			fresh, freshRows = l.freshCost(), rows
		}
		cost := l.scanCost()
		ratio := float64(cost.bytes) / float64(fresh.bytes*rows/freshRows)
		if cost.files > 2*fresh.files+10 || ratio > 2 {
			t.Fatalf("after commit %d a scan reads %+v, and of a fresh table %+v", i, cost, fresh)
		}
		worst = max(worst, ratio)
	}
	rewritten, m := float64(written)/float64(commits*s.each.size()), l.head().Metadata
	t.Logf("at worst %.2f times the bytes, %.1f rows written for each change, %d snapshots", worst, rewritten, len(m.Snapshots))
	if rewritten > s.maxRewritten || len(m.Snapshots) > 130 || len(m.Properties[stateProperty]) > 16<<10 {
		t.Errorf("%.1f rows are written for each change; there are %d snapshots and a state of %d bytes", rewritten, len(m.Snapshots), len(m.Properties[stateProperty]))
	}
	if rows := len(l.liveRows(m.Schema(), l.head().Data...)); s.each.deletes == 0 && int64(rows) != w.next-w.first {
		t.Errorf("the table has %d rows, want %d", rows, w.next-w.first)
	}
}

func (l *lake) append(compactor *compact.Compactor, w *workload, count int) {
	var rows []datafile.Row
	for range count {
		rows = append(rows, slices.Clone(w.rowOf(w.next)))
		w.next++
	}
	l.now = l.now.Add(time.Minute)
	check(l.other.Commit(l.ctx, &iceberg.Change{Add: l.writeAsOther(rows)}))
	check(compactor.Tick(l.ctx))
	for compactor.IsBusy() {
		check(compactor.Tick(l.ctx))
	}
}

func TestSmallTablesStayQuickToScan(t *testing.T) {
	for _, workload := range scanWorkloads[:2] {
		t.Run(workload.name, func(t *testing.T) { workload.run(t, 10) })
	}
}
