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
	hash keyindex.Hash
	// rank is the change's, so that most comparisons need not look there.
	rank      uint64
	partition int32
	// place is that of the row's change in its [changeSet].
	place uint32
}

// writeRows adds files of the rows to the edit. A file's rows are in the order of their keys, or else of their arrival.
func (t *Table) writeRows(ctx context.Context, set *changeSet, rows []newRow) error {
	m := t.files.Metadata
	options, err := datafile.ParseOptions(m.Properties)
	if err != nil {
		return err
	}
	partitioner, err := datafile.NewPartitioner(m.Spec(), t.layout.Schema)
	if err != nil {
		return err
	}
	partitions, err := sortRows(set, rows, partitioner)
	if err != nil {
		return err
	}
	indexer := t.locator.newIndexer(t.layout)
	defer indexer.End()
	indexer.index.Grow(len(rows))
	for len(rows) > 0 {
		partition, err := partitioner.Describe(datafile.Row(partitions[rows[0].partition]))
		if err != nil {
			return err
		}
		writer := t.files.Store.NewWriter(t.layout.Schema, options, m.DefaultSpecID, partition)
		rows, err = fill(writer, indexer, set, rows, options.TargetFileSize)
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
func fill(writer *fileset.Writer, indexer *indexer, set *changeSet, rows []newRow, targetSize int64) ([]newRow, error) {
	for i, row := range rows {
		if i > 0 && (row.partition != rows[0].partition || writer.Rows.Size() >= targetSize) {
			return rows[i:], nil
		}
		if i%prefetched == 0 {
			set.prefetchRows(rows[i:])
		}
		c := &set.changes[row.place]
		err := cmp.Or(writer.Rows.Write(set.bytes(c.row)), indexer.add(writer.File, int64(i), row.hash, set.limits[c.shard].source, set.bytes(c.order)))
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// sortRows sorts rows by partition and key, and returns the keys of the partitions.
func sortRows(set *changeSet, rows []newRow, partitioner *datafile.Partitioner) (partitions []string, err error) {
	numbers := map[string]int32{}
	var key datafile.Row
	for i := range rows {
		row := &rows[i]
		if i > 0 && len(key) == 0 { // The table has no partitions.
			break
		}
		key, err = partitioner.AppendKey(key[:0], set.bytes(set.changes[row.place].row))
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
		return bytes.Compare(set.bytes(set.changes[a.place].key), set.bytes(set.changes[b.place].key))
	})
	return partitions, nil
}
