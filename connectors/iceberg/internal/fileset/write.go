package fileset

import (
	"context"
	"path"
	"strings"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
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

// Writer writes one data file. It is for one goroutine at a time.
type Writer struct {
	// File is empty until Close.
	File *File
	// Rows takes the rows.
	Rows   *datafile.Writer
	output *output
}

// NewWriter returns a writer that must be freed.
func (s Store) NewWriter(schema *datafile.Schema, options datafile.Options, specID int, partition datafile.Partition) *Writer {
	out := s.newOutput(specID, partition)
	return &Writer{File: &File{}, Rows: datafile.NewWriter(out, schema, options), output: out}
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
func (w *Writer) Free() { w.output.content.Free() }
