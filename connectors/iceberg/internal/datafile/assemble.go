package datafile

import (
	"cmp"
	"io"

	iceberggo "github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go"
)

// Next returns the next row, which is valid until the next call. The error is [io.EOF] after the last row.
func (r *Reader) Next() (Row, error) {
	for r.err == nil && r.next == r.groupEnd {
		r.openGroup()
	}
	if r.err != nil {
		return nil, r.err
	}
	r.row = r.appendFields(r.row[:0], r.fields)
	r.next++
	if r.err != nil {
		return nil, r.err
	}
	return r.row, nil
}

// Position returns the position in the file of the row that [Reader.Next] returned last.
func (r *Reader) Position() int64 { return r.next - 1 }

// SkipTo moves forward, so that [Reader.Next] returns the row at a position. It reads no row group that lies in between.
func (r *Reader) SkipTo(position int64) error {
	for r.err == nil && position >= r.groupEnd {
		r.next = r.groupEnd
		r.openGroup()
	}
	for ; r.err == nil && r.next < position; r.next++ {
		for _, column := range r.columns {
			r.skip(column, 0)
		}
	}
	return r.err
}

func (r *Reader) openGroup() {
	groups := r.file.parquet.RowGroups()
	for _, column := range r.columns {
		column.close()
	}
	if r.nextGroup == len(groups) {
		r.err = io.EOF
		return
	}
	chunks, described := groups[r.nextGroup].ColumnChunks(), r.file.parquet.Metadata().RowGroups[r.nextGroup].Columns
	for _, column := range r.columns {
		i := column.stored.Index()
		column.pages = chunks[i].(*parquet.FileColumnChunk).PagesFrom(newReadAhead(r.file.in, &described[i].MetaData, cmp.Or(r.options.ReadAhead, readAheadSize)/int64(len(r.columns))))
		column.left = described[i].MetaData.NumValues
	}
	r.groupEnd += groups[r.nextGroup].NumRows()
	r.nextGroup++
}

// load gives the column an entry to read. If it cannot, it sets the reader's error.
func (r *Reader) load(c *columnReader) bool {
	if c.entry == c.entries && r.err == nil {
		r.err = c.readPage()
	}
	return r.err == nil
}

func (r *Reader) appendFields(dst Row, fields []readField) Row {
	for i := range fields {
		f := &fields[i]
		if len(f.columns) == 0 {
			dst = r.appendMissing(dst, f, f.constant)
			continue
		}
		c := f.columns[0]
		switch {
		case c.entry == c.entries && !r.load(c):
			return dst
		case c.definition() < f.definition:
			r.skipField(f)
			dst = r.appendMissing(dst, f, nil)
		case f.children == nil:
			dst = c.appendValue(dst)
		default:
			dst = r.appendNested(dst, f)
		}
	}
	return dst
}

func (r *Reader) appendMissing(dst Row, f *readField, otherwise Cell) Row {
	switch {
	case r.options.FirstRowID == nil:
	case f.field.ID == iceberggo.RowIDFieldID:
		return dst.AppendInt(*r.options.FirstRowID + r.next)
	case f.field.ID == iceberggo.LastUpdatedSequenceNumberFieldID:
		return dst.AppendInt(r.options.Sequence)
	}
	return dst.AppendCell(otherwise)
}

func (r *Reader) appendNested(dst Row, f *readField) Row {
	dst, mark := dst.Begin()
	c := f.columns[0]
	switch {
	case f.unwanted != nil:
		dst = r.appendFields(dst, f.children)
		r.skip(c, f.repetition)
	case f.field.Kind == Struct:
		dst = r.appendFields(dst, f.children)
	case c.definition() == f.definition: // no entries
		r.skipField(f)
	default:
		for dst = r.appendFields(dst, f.children); r.repeats(c, f.repetition); {
			dst = r.appendFields(dst, f.children)
		}
	}
	return dst.End(mark)
}

// repeats reports whether the column's next entry goes on with a list or a map at this level, or at a deeper one.
func (r *Reader) repeats(c *columnReader, level byte) bool {
	return c.repetitions != nil && (c.entry < c.entries || c.left > 0) && r.load(c) && c.repetitions[c.entry] >= level
}

// skipField passes a field that is null or empty, which has one entry in each of its columns.
func (r *Reader) skipField(f *readField) {
	for _, c := range f.columns {
		if r.load(c) {
			c.entry++
		}
	}
}

// skip passes an entry, and those after it that repeat below a level.
func (r *Reader) skip(c *columnReader, level byte) {
	for more := r.load(c); more; more = r.repeats(c, level+1) {
		if c.definition() == c.maxDefinition {
			c.value++
		}
		c.entry++
	}
}
