package merge

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/fileset"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/keyindex"
)

// newRow is a row that is about to be written.
type newRow struct {
	change *change
	hash   keyindex.Hash
	// rank is the change's, so that most comparisons need not look there.
	rank      uint64
	partition int32
}

// writeRows adds files of the rows to the edit. A file's rows are in the order of their keys, or else of their arrival.
func (t *Table) writeRows(ctx context.Context, rows []newRow) error {
	m := t.files.Metadata
	options, err := datafile.ParseOptions(m.Properties)
	if err != nil {
		return err
	}
	partitioner, err := datafile.NewPartitioner(m.Spec(), t.layout.Schema)
	if err != nil {
		return err
	}
	partitions, err := sortRows(rows, partitioner)
	if err != nil {
		return err
	}
	indexer := t.locator.newIndexer(t.layout)
	defer indexer.End()
	for len(rows) > 0 {
		partition, err := partitioner.Describe(datafile.Row(partitions[rows[0].partition]))
		if err != nil {
			return err
		}
		writer := t.files.Store.NewWriter(t.layout.Schema, options, m.DefaultSpecID, partition)
		rows, err = fill(writer, indexer, rows, options.TargetFileSize)
		if err == nil {
			err = writer.Close(ctx)
		}
		writer.Free()
		if err != nil {
			return err
		}
		t.edit.Added = append(t.edit.Added, writer.File)
		t.pending.aboveFloors[writer.File] = true
	}
	return nil
}

// fill writes rows until their partition ends or the file is full, and returns the rest.
func fill(writer *fileset.Writer, indexer *indexer, rows []newRow, targetSize int64) ([]newRow, error) {
	for i, row := range rows {
		if i > 0 && (row.partition != rows[0].partition || writer.Rows.Size() >= targetSize) {
			return rows[i:], nil
		}
		c := row.change
		err := cmp.Or(writer.Rows.Write(c.row), indexer.add(writer.File, int64(i), row.hash, c.shard.source, c.order))
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// sortRows sorts rows by partition and key, and returns the keys of the partitions.
func sortRows(rows []newRow, partitioner *datafile.Partitioner) (partitions []string, err error) {
	numbers := map[string]int32{}
	var key datafile.Row
	for i := range rows {
		row := &rows[i]
		key, err = partitioner.AppendKey(key[:0], row.change.row)
		if err != nil {
			return nil, err
		}
		number, found := numbers[string(key)]
		if !found {
			number, partitions = int32(len(partitions)), append(partitions, string(key))
			numbers[string(key)] = number
		}
		row.partition = number
	}
	slices.SortFunc(rows, func(a, b newRow) int {
		switch {
		case a.partition != b.partition:
			return cmp.Compare(a.partition, b.partition)
		case a.rank != b.rank:
			return cmp.Compare(a.rank, b.rank)
		}
		return bytes.Compare(a.change.key, b.change.key)
	})
	return partitions, nil
}
