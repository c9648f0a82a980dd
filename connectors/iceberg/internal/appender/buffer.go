package appender

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"slices"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/internal/spool"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

const readBufferSize = 256 << 10

// buffer holds the rows of one partition of a table. They become Parquet only at the commit,
// so that a task needs little memory however many tables and partitions it writes.
type buffer struct {
	layout *layout
	key    datafile.Row
	// rows has a cell for each row.
	rows  spool.Buffer
	count int
	files []iceberggo.DataFile
}

func newBuffer(l *layout, key datafile.Row, pool *spool.Pool) *buffer {
	return &buffer{layout: l, key: slices.Clone(key), rows: pool.NewBuffer()}
}

func (b *buffer) add(cell datafile.Row) {
	_, _ = b.rows.Write(cell) // it never fails
	b.count++
}

// write turns the rows into files, and uploads them.
func (b *buffer) write(ctx context.Context, table *iceberg.Table, pool *spool.Pool, budget *connect.Budget) error {
	defer b.rows.Free()
	partition, err := b.layout.partitioner.Describe(b.key)
	if err != nil {
		return err
	}
	in := bufio.NewReaderSize(b.rows.Reader(), int(min(b.rows.Len(), readBufferSize)))
	out := datafile.NewOutput(pool, budget)
	defer out.Free()
	for b.count > 0 && ctx.Err() == nil {
		stats, err := b.fill(out, in)
		if err != nil {
			return err
		}
		file, err := out.Upload(ctx, table, iceberggo.EntryContentData, b.layout.spec, partition, stats)
		if err != nil {
			return err
		}
		b.files = append(b.files, file)
		out.Free()
	}
	return ctx.Err()
}

// fill writes one file.
func (b *buffer) fill(out io.Writer, in *bufio.Reader) (datafile.Stats, error) {
	writer := datafile.NewWriter(out, b.layout.schema, b.layout.options)
	var row datafile.Row
	for more := true; more; more = b.count > 0 && writer.Size() < b.layout.options.TargetFileSize {
		length, err := binary.ReadUvarint(in)
		if err == nil {
			row = slices.Grow(row[:0], int(length-1))[:length-1]
			_, err = io.ReadFull(in, row)
		}
		if err == nil {
			err = writer.Write(row)
		}
		if err != nil {
			return datafile.Stats{}, err
		}
		b.count--
	}
	return writer.Close()
}
