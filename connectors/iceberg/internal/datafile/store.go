package datafile

import (
	"context"
	"fmt"
	"io"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/spool"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// Output holds a file until it is uploaded: in memory, or on disk while the worker's budget is exceeded.
type Output struct {
	buffer spool.Buffer
	budget *connect.Budget
}

// NewOutput takes a pool that charges budget. Call [Output.Free] in the end.
func NewOutput(pool *spool.Pool, budget *connect.Budget) *Output {
	return &Output{buffer: pool.NewBuffer(), budget: budget}
}

// Write implements [io.Writer].
func (o *Output) Write(p []byte) (int, error) {
	n, _ := o.buffer.Write(p) // it never fails
	if o.budget.Exceeded() {
		return n, o.buffer.Spill()
	}
	return n, nil
}

// Free empties the output, which may then take another file.
func (o *Output) Free() { o.buffer.Free() }

// Upload stores a complete file in a table, and describes it for a commit.
func (o *Output) Upload(ctx context.Context, table *iceberg.Table, content iceberggo.ManifestEntryContent,
	spec iceberggo.PartitionSpec, partition Partition, stats Stats,
) (iceberggo.DataFile, error) {
	location := table.NewDataLocation(partition.Path, "parquet")
	file, err := iceberggo.NewDataFileBuilder(spec, content, location, iceberggo.ParquetFile, partition.Values, nil, nil, stats.Rows, stats.Size)
	if err != nil {
		return nil, err
	}
	file.ColumnSizes(stats.ColumnSizes).ValueCounts(stats.ValueCounts).NullValueCounts(stats.NullCounts).NaNValueCounts(stats.NaNCounts).
		LowerBoundValues(stats.LowerBounds).UpperBoundValues(stats.UpperBounds).SplitOffsets(stats.SplitOffsets)
	return file.Build(), table.IO().Write(ctx, location, o.buffer.Reader())
}

// OpenStored opens a table's file. ctx covers every later read of it.
func OpenStored(ctx context.Context, store iceberg.FileIO, file iceberggo.DataFile) (*File, error) {
	if file.FileFormat() != iceberggo.ParquetFile {
		return nil, fmt.Errorf("%s is in the format %s, and Millrace reads only Parquet; rewrite it with another engine", file.FilePath(), file.FileFormat())
	}
	opened, err := Open(readerAtFunc(func(p []byte, at int64) (int, error) {
		data, err := store.Read(ctx, file.FilePath(), at, int64(len(p)))
		if err == nil && len(data) < len(p) {
			err = io.ErrUnexpectedEOF
		}
		return copy(p, data), err
	}), file.FileSizeBytes())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.FilePath(), err)
	}
	return opened, nil
}

type readerAtFunc func(p []byte, at int64) (int, error)

func (f readerAtFunc) ReadAt(p []byte, at int64) (int, error) { return f(p, at) }
