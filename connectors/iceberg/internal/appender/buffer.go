package appender

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"slices"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/fileset"
	"github.com/millrace-cdc/millrace/connectors/internal/spool"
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

// write turns the rows into files, and uploads them.
func (b *buffer) write(ctx context.Context, store fileset.Store) error {
	defer b.rows.Free()
	partition, err := b.layout.partitioner.Describe(b.key)
	in := bufio.NewReaderSize(b.rows.Reader(), int(min(b.rows.Len(), readBufferSize)))
	for b.count > 0 && err == nil {
		err = b.writeFile(ctx, in, store.NewWriter(b.layout.schema, b.layout.options, b.layout.spec.ID(), partition))
	}
	return err
}

func (b *buffer) writeFile(ctx context.Context, in *bufio.Reader, out *fileset.Writer) error {
	defer out.Free()
	var row datafile.Row
	for more := true; more; more = b.count > 0 && out.Rows.Size() < b.layout.options.TargetFileSize {
		length, err := binary.ReadUvarint(in)
		if err == nil {
			row = slices.Grow(row[:0], int(length-1))[:length-1]
			_, err = io.ReadFull(in, row)
		}
		if err == nil {
			err = out.Rows.Write(row)
		}
		if err != nil {
			return err
		}
		b.count--
	}
	if err := out.Close(ctx); err != nil {
		return err
	}
	b.files = append(b.files, out.File.Entry)
	return nil
}
