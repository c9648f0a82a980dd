// Package parquet writes Connect's structs as Parquet files, with the column types that Java's writers give them,
// and reads such files back.
//
// Writing works in two steps, so that an open file needs little memory. [Schema.AppendRow] encodes a struct
// as a row of bytes, which the caller may keep anywhere, even on disk. A [Writer] later turns a run of
// such rows into the columns of a row group.
package parquet

import (
	"bufio"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/millrace-cdc/millrace/internal/buildinfo"
)

const (
	// maxDictionary is the size at which Java's writer also stops using a dictionary.
	maxDictionary = 1 << 20
	// memoryPerColumn is about what a column's buffers and dictionary keep between row groups.
	memoryPerColumn = 512 << 10
	// rowsPerCall is how many rows go to parquet-go at once.
	rowsPerCall    = 64
	readBufferSize = 32 << 10
)

// Options say how a file is laid out.
type Options struct {
	Codec Codec
	// PageSize is the size in bytes at which a page ends.
	PageSize int
}

// Writer writes one file. It is for one goroutine at a time.
type Writer struct {
	out     io.Writer
	schema  *Schema
	options Options
	file    *parquet.GenericWriter[any] // nil before the first row group, and after Close
}

// NewWriter returns a writer that takes no memory and writes nothing before its first row group.
func NewWriter(out io.Writer, schema *Schema, options Options) *Writer {
	return &Writer{out: out, schema: schema, options: options}
}

// MemoryHeld is about the memory, in bytes, that the writer keeps between row groups.
func (w *Writer) MemoryHeld() int64 {
	if w.file == nil {
		return 0
	}
	return int64(len(w.schema.kinds)) * memoryPerColumn
}

// WriteRowGroup reads count rows that [Schema.AppendRow] made, and writes them as one row group.
func (w *Writer) WriteRowGroup(rows io.Reader, count int64) error {
	w.open()
	reader := rowReader{schema: w.schema, in: bufio.NewReaderSize(rows, readBufferSize)}
	for left := count; left > 0; left -= rowsPerCall {
		batch, err := reader.read(int(min(left, rowsPerCall)))
		if err != nil {
			return err
		}
		if _, err := w.file.WriteRows(batch); err != nil {
			return err
		}
	}
	return w.file.Flush()
}

// Close writes the footer.
func (w *Writer) Close() error {
	w.open()
	err := w.file.Close()
	w.file = nil
	return err
}

func (w *Writer) open() {
	if w.file != nil {
		return
	}
	options := []parquet.WriterOption{
		w.schema.file, parquet.Compression(w.options.Codec.codec),
		parquet.DataPageVersion(1), // Java's default, and all that older readers know
		parquet.PageBufferSize(w.options.PageSize), parquet.DictionaryMaxBytes(maxDictionary),
		parquet.WriteBufferSize(0), parquet.CreatedBy("millrace", buildinfo.Version, buildinfo.Commit),
		parquet.KeyValueMetadata("writer.date.proleptic", "true"), // or Hive takes dates before 1582 for Julian ones, and shifts them
	}
	w.file = parquet.NewGenericWriter[any](w.out, append(options, w.schema.metadata...)...)
}
