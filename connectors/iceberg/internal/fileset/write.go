package fileset

import (
	"context"
	"path"
	"strings"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/scratch"
	"github.com/millrace-cdc/millrace/connectors/internal/spool"
)

// output is a Parquet file of one partition, until it is uploaded.
type output struct {
	store     Store
	specID    int
	partition datafile.Partition
	content   spool.Buffer
}

func (s Store) newOutput(specID int, partition datafile.Partition) *output {
	return &output{store: s, specID: specID, partition: partition, content: s.Space.Pool.NewBuffer()}
}

func (o *output) Write(p []byte) (int, error) { return len(p), o.store.Space.Write(&o.content, p) }

func (o *output) upload(ctx context.Context, content iceberggo.ManifestEntryContent, stats datafile.Stats) (iceberggo.DataFile, error) {
	table := o.store.Table
	spec, err := table.Metadata().SpecByID(o.specID)
	if err != nil {
		return nil, err
	}
	location := table.NewDataLocation(o.partition.Path, "parquet")
	entry, err := iceberggo.NewDataFileBuilder(spec, content, location, iceberggo.ParquetFile, o.partition.Values, nil, nil, stats.Rows, stats.Size)
	if err != nil {
		return nil, err
	}
	entry.ColumnSizes(stats.ColumnSizes).ValueCounts(stats.ValueCounts).NullValueCounts(stats.NullCounts).NaNValueCounts(stats.NaNCounts).
		LowerBoundValues(stats.LowerBounds).UpperBoundValues(stats.UpperBounds).SplitOffsets(stats.SplitOffsets)
	return entry.Build(), table.IO().Write(ctx, location, o.content.Reader())
}

// PartitionOf returns the partition of a file, for another file beside it.
func (s Store) PartitionOf(file *File) (specID int, _ datafile.Partition) {
	dataDirectory, _ := path.Split(s.Table.NewDataLocation("", ""))
	directory, _ := path.Split(file.Entry.FilePath())
	directory, inside := strings.CutPrefix(directory, dataDirectory)
	if !inside || strings.Contains(directory, "%") { // Engines differ on whether to decode that sign.
		directory = ""
	}
	return int(file.Entry.SpecID()), datafile.Partition{Values: file.Entry.Partition(), Path: strings.TrimSuffix(directory, "/")}
}

// stage is a [datafile.Stage] that spills when memory is short.
type stage struct {
	space scratch.Space
	pages spool.Buffer
}

func (s *stage) Write(p []byte) (int, error)            { return len(p), s.space.Write(&s.pages, p) }
func (s *stage) ReadAt(p []byte, at int64) (int, error) { return s.pages.ReadAt(p, at) }
func (s *stage) Free()                                  { s.pages.Free() }

// Writer writes one data file. It is for one goroutine at a time.
type Writer struct {
	// File is empty until Close.
	File *File
	// Rows takes the rows.
	Rows   *datafile.Writer
	output *output
	stage  *stage
}

// NewWriter returns a writer that must be freed.
func (s Store) NewWriter(schema *datafile.Schema, options datafile.Options, specID int, partition datafile.Partition) *Writer {
	out, pages := s.newOutput(specID, partition), &stage{space: s.Space, pages: s.Space.Pool.NewBuffer()}
	options.Stage = pages
	return &Writer{File: &File{}, Rows: datafile.NewWriter(out, schema, options), output: out, stage: pages}
}

// Copy adds all rows of a file, dead or live, if it can do so without decoding them.
func (w *Writer) Copy(ctx context.Context, file *File) (copied bool, _ error) {
	opened, err := w.output.store.open(ctx, file.Entry)
	if err == nil {
		copied, err = w.Rows.Copy(opened)
	}
	return copied, readError(file.Entry.FilePath(), err)
}

// Close uploads the file.
func (w *Writer) Close(ctx context.Context) error {
	stats, err := w.Rows.Close()
	if err != nil {
		return err
	}
	entry, err := w.output.upload(ctx, iceberggo.EntryContentData, stats)
	if err == nil {
		*w.File = *newFile(entry)
	}
	return err
}

// Free gives back the writer's space.
func (w *Writer) Free() {
	w.output.content.Free()
	w.stage.Free()
}
