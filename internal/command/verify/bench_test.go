package verify

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

// repeatedFiles gives the line of each file a number of times, each with another id in place of 424242.
type repeatedFiles struct {
	table.Files
	times int
}

func (f repeatedFiles) Lines(ctx context.Context, key string, visit func([]byte) error) error {
	return f.Files.Lines(ctx, key, func(line []byte) (err error) {
		before, after, _ := strings.Cut(string(line), "424242")
		for id := 0; id < f.times && err == nil; id++ {
			line = append(strconv.AppendInt(append(line[:0], before...), int64(id), 10), after...)
			err = visit(line)
		}
		return err
	})
}

// BenchmarkLandedRows shows how time and memory grow with the landed rows, all of which differ.
func BenchmarkLandedRows(b *testing.B) {
	for _, rows := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			f, column := newFixture(b, tabletest.Unwrap, nil), tabletest.Column
			f.Create("orders", column(0, "id", "bigint"), column(1, "note", "varchar"), column(2, "price", "decimal"), column(3, "made", "datetime")).
				Land("c", connect.Int64(424242), connect.String("a note of some length"), connect.String("1234.50"), connect.Int64(1.7e15))
			for b.Loop() {
				v := f.options.newVerifier(io.Discard, &progress{out: io.Discard})
				v.pipeline, v.scope = f, scope{files: repeatedFiles{f.Files, rows}, policy: &f.policy}
				if err := v.run(b.Context()); err == nil || v.outcome.Tables[0].Undeleted != rows {
					b.Fatal(err, v.outcome)
				}
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
			b.ReportMetric(float64(memory.HeapSys>>20), "heap-MiB")
		})
	}
}
