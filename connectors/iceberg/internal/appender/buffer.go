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
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/fileset"
	"github.com/millrace-cdc/millrace/connectors/internal/spool"
)

const (
	readBufferSize = 256 << 10
	// largeBuffer is the bytes of rows from which a buffer may have a writer, which is taken to need writerMemory.
	largeBuffer, writerMemory = 2 << 20, 8 << 20
)

// buffer holds the rows of one partition of a table. They become Parquet only at the commit, so that a task needs little
// memory however many tables and partitions it writes. The few buffers that get most rows write them at once, which saves spilling them.
type buffer struct {
	layout    *layout
	store     fileset.Store
	partition datafile.Partition
	// out is the file that is being written, or nil. held is what the budget has been charged for it.
	out  *fileset.Writer
	held int64
	// rows has a cell for each of the count rows that are in no file.
	rows  spool.Buffer
	count int
	files []iceberggo.DataFile
}

func newBuffer(l *layout, key datafile.Row, store fileset.Store) (*buffer, error) {
	partition, err := l.partitioner.Describe(key)
	return &buffer{layout: l, store: store, partition: partition, rows: store.Space.Pool.NewBuffer()}, err
}

// add takes a row as one cell.
func (b *buffer) add(cell datafile.Row) error {
	if b.out != nil && b.count == 0 && !b.isFileFull() {
		return b.out.Rows.Write(datafile.Row(cell.Cell(0)))
	}
	b.count++
	err := b.store.Space.Write(&b.rows, cell)
	if err != nil || b.out != nil || b.rows.Len() < largeBuffer {
		return connect.Retriable(err)
	}
	return b.startWriting()
}

func (b *buffer) isFileFull() bool {
	return b.out != nil && b.out.Rows.Size() >= b.layout.options.TargetFileSize
}

// startWriting does nothing if the budget has no room, or if the rows might not fit into one file.
func (b *buffer) startWriting() error {
	space := b.store.Space
	if space.Budget.Used()+writerMemory > space.Budget.Limit()/2 || b.rows.Len() > b.layout.options.TargetFileSize {
		return nil
	}
	b.held = writerMemory
	space.Pool.Hold(writerMemory)
	return b.moveRows(func() error { return nil })
}

// write turns the rows into files, and uploads them.
func (b *buffer) write(ctx context.Context) error {
	defer b.free()
	err := b.moveRows(func() error {
		if !b.isFileFull() {
			return nil
		}
		return b.upload(ctx)
	})
	if err != nil {
		return err
	}
	return b.upload(ctx)
}

// moveRows writes the rows that are in no file, and calls beforeRow before each.
func (b *buffer) moveRows(beforeRow func() error) error {
	defer b.rows.Free()
	in := bufio.NewReaderSize(b.rows.Reader(), int(min(b.rows.Len(), readBufferSize)))
	var row datafile.Row
	for ; b.count > 0; b.count-- {
		length, err := binary.ReadUvarint(in)
		if err == nil {
			row = slices.Grow(row[:0], int(length-1))[:length-1]
			_, err = io.ReadFull(in, row)
		}
		if err == nil {
			err = beforeRow()
		}
		if err != nil {
			return err
		}
		if b.out == nil {
			b.out = b.store.NewWriter(b.layout.schema, b.layout.options, b.layout.spec.ID(), b.partition)
		}
		if err := b.out.Rows.Write(row); err != nil {
			return err
		}
	}
	return nil
}

func (b *buffer) upload(ctx context.Context) error {
	if err := b.out.Close(ctx); err != nil {
		return err
	}
	b.out.Free()
	b.out, b.files = nil, append(b.files, b.out.File.Entry)
	return nil
}

func (b *buffer) free() {
	if b.out != nil {
		b.out.Free()
	}
	b.rows.Free()
	b.store.Space.Pool.Hold(-b.held)
	b.out, b.held = nil, 0
}
