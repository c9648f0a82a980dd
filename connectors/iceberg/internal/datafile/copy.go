package datafile

import (
	"io"
	"reflect"
	"slices"
	"strings"

	iceberggo "github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go/format"
)

const (
	// minCopiedGroup is the mean size from which row groups would gain little by being joined.
	minCopiedGroup = 4 << 20
	copyBufferSize = 4 << 20
)

// MayCopy reports whether a file or a row group is large enough for [Writer.Copy].
func (w *Writer) MayCopy(size int64) bool {
	return size >= int64(min(minCopiedGroup, w.options.RowGroupSize/4))
}

// Copy adds all rows of a file without decoding them. It does nothing, and returns false, unless the file
// is as this writer would have made it, and its footer has all that [Stats] needs.
func (w *Writer) Copy(f *File) (copied bool, _ error) {
	footer := f.parquet.Metadata()
	if !w.canCopy(footer, f.parquet.Size()) {
		return false, nil
	}
	w.endPages()
	w.endRowGroup()
	buffer := make([]byte, min(copyBufferSize, f.parquet.Size()))
	for _, group := range footer.RowGroups {
		shift := w.out.size - group.FileOffset
		content := io.NewSectionReader(f.in, group.FileOffset, group.TotalCompressedSize)
		for left := group.TotalCompressedSize; left > 0 && w.out.err == nil; left -= int64(len(buffer)) {
			piece := buffer[:min(left, int64(len(buffer)))]
			_, w.out.err = io.ReadFull(content, piece)
			w.out.write(piece)
		}
		w.addCopiedGroup(group, shift)
	}
	return true, w.out.err
}

func (w *Writer) canCopy(footer *format.FileMetaData, size int64) bool {
	if !strings.HasPrefix(footer.CreatedBy, creator) || !reflect.DeepEqual(footer.Schema, w.footer.Schema) ||
		!w.MayCopy(size/int64(max(len(footer.RowGroups), 1))) {
		return false
	}
	for _, group := range footer.RowGroups {
		for i, c := range w.columns {
			chunk := &group.Columns[i].MetaData
			nulls := chunk.Statistics.NullCount
			// A chunk with a NaN or with a very long bound has no bounds. A row's lineage must be filled in when it moves.
			if chunk.Codec != w.options.codec.CompressionCodec() || chunk.Statistics.MaxValue == nil && nulls < chunk.NumValues ||
				nulls > 0 && (c.field.ID == iceberggo.RowIDFieldID || c.field.ID == iceberggo.LastUpdatedSequenceNumberFieldID) {
				return false
			}
		}
	}
	return true
}

// addCopiedGroup describes a row group whose bytes have moved by shift.
func (w *Writer) addCopiedGroup(group format.RowGroup, shift int64) {
	group.Columns, group.FileOffset, group.Ordinal = slices.Clone(group.Columns), group.FileOffset+shift, int16(len(w.footer.RowGroups))
	for i, c := range w.columns {
		chunk := &group.Columns[i].MetaData
		chunk.DataPageOffset += shift
		if chunk.DictionaryPageOffset != 0 {
			chunk.DictionaryPageOffset += shift
		}
		totals := columnTotals{entries: chunk.NumValues, nulls: chunk.Statistics.NullCount, size: chunk.TotalCompressedSize}
		if totals.nulls < totals.entries {
			totals.bounds = bounds{c.parsePlain(chunk.Statistics.MinValue), c.parsePlain(chunk.Statistics.MaxValue)}
		}
		c.total.add(c.field, totals)
	}
	w.footer.RowGroups = append(w.footer.RowGroups, group)
	w.footer.NumRows += group.NumRows
}

// parsePlain is the reverse of [column.plain].
func (c *column) parsePlain(value []byte) Cell {
	if c.physical == format.Int32 || c.physical == format.Int64 { // also the decimals that are stored so
		return (&Field{Kind: Long}).ParseBound(value)
	}
	return c.field.ParseBound(value)
}
