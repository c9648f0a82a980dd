package iceberg_test

import (
	"fmt"
	"testing"
	"time"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// BenchmarkCommit adds a file and replaces another's deletes, with upkeep, in tables of several sizes.
func BenchmarkCommit(b *testing.B) {
	for _, size := range []int{10, 1000, 10_000} {
		b.Run(fmt.Sprint(size, " files"), func(b *testing.B) {
			f := newFixture(b, nil)
			var files []iceberggo.DataFile
			for i := range size {
				files = append(files, f.dataFile(i, i))
			}
			f.commit(&iceberg.Change{Add: files})
			f.files()
			for i := 0; b.Loop(); i++ {
				f.clock.advance(time.Minute)
				change := f.deletion(files[i%10], 0)
				change.Add = append(change.Add, f.dataFile(i))
				f.commit(change)
				f.upkeep()
			}
		})
	}
}
