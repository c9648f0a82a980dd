package datafile

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace-cdc/millrace/internal/buildinfo"
)

// magic begins and ends a Parquet file.
const magic = "PAR1"

// creator begins the name of the program in the footers of our files.
const creator = "millrace version "

// Writer writes one Parquet file. Besides its [Stage], it holds a page and a dictionary of each column.
// It is for one goroutine at a time. After an error the file is useless, and every call returns that error.
type Writer struct {
	out     countingWriter
	options Options
	fields  []writtenField
	columns []*column
	footer  format.FileMetaData
	encoder pageEncoder
	// pageRows and pageBytes count the rows that are in no page yet. groupRows and groupBytes count the open row group's pages.
	pageRows, pageBytes, groupRows, groupBytes int
	pageLimit                                  int
}

// writtenField is a field with the columns that hold it.
type writtenField struct {
	field    *Field
	children []writtenField
	columns  []*column
	// definition is the level at which the field is not null, and repetition that at which a list or a map repeats.
	definition, repetition byte
}

type countingWriter struct {
	out  io.Writer
	size int64
	err  error
}

func (w *countingWriter) write(data []byte) {
	if w.err == nil {
		_, w.err = w.out.Write(data)
		w.size += int64(len(data))
	}
}

// NewWriter returns a writer that passes each row group to out once it is complete.
func NewWriter(out io.Writer, schema *Schema, options Options) *Writer {
	w := &Writer{out: countingWriter{out: out}, options: options, encoder: pageEncoder{codec: options.codec, stage: options.Stage}}
	if options.Stage == nil {
		w.encoder.stage = new(memoryStage)
	}
	w.out.write([]byte(magic))
	w.footer.Schema = append(w.footer.Schema, format.SchemaElement{Name: "table", NumChildren: thrift.New(int32(len(schema.Fields)))})
	w.fields = w.addFields(schema.Fields, nil, 0, 0)
	// All columns end their pages together. A wide table gets more room, or its pages would be tiny.
	w.pageLimit = options.pageSize * min(max(len(w.columns)/8, 1), 8)
	return w
}

func (w *Writer) addFields(fields []*Field, parent []string, definition, repetition byte) []writtenField {
	written := make([]writtenField, len(fields))
	for i, field := range fields {
		f := writtenField{field: field, definition: definition, repetition: repetition}
		if !field.Required {
			f.definition++
		}
		first, path := len(w.columns), append(slices.Clip(parent), field.Name)
		w.footer.Schema = append(w.footer.Schema, element(field, field.Name))
		switch field.Kind {
		case Struct:
			f.children = w.addFields(field.Children, path, f.definition, repetition)
		case List, Map:
			repeated := repeatedElement(field)
			w.footer.Schema = append(w.footer.Schema, repeated)
			f.repetition++
			f.children = w.addFields(field.Children, append(path, repeated.Name), f.definition+1, f.repetition)
		default:
			w.columns = append(w.columns, newColumn(field, path, f.definition, repetition))
		}
		f.columns = w.columns[first:]
		written[i] = f
	}
	return written
}

// Write adds a row of the writer's schema. A null in a required field is an error, and so is a number or a fixed of too many bytes.
func (w *Writer) Write(row Row) error {
	if w.out.err != nil {
		return w.out.err
	}
	w.pageRows++
	w.pageBytes += len(row) + 4*len(w.columns)
	w.writeFields(w.fields, row, 0)
	if w.pageRows >= w.options.pageRows || w.pageBytes >= w.pageLimit {
		w.endPages()
		if w.groupBytes >= w.options.RowGroupSize {
			w.endRowGroup()
		}
	}
	return w.out.err
}

func (w *Writer) writeFields(fields []writtenField, row Row, repetition byte) (rest Row) {
	for i := range fields {
		f := &fields[i]
		var cell Cell
		cell, row = row.Next()
		switch {
		case cell == nil && f.field.Required:
			w.out.err = fmt.Errorf("column %s is required, and a row has null there", f.field.Path)
		case cell == nil:
			f.writeNull(f.definition-1, repetition)
		case f.children == nil:
			fits := f.columns[0].add(cell, repetition)
			if !fits {
				w.out.err = fmt.Errorf("a row has a value of %d bytes in column %s, which is a %s", len(cell), f.field.Path, f.field.Type)
			}
		case f.field.Kind == Struct:
			w.writeFields(f.children, Row(cell), repetition)
		case len(cell) == 0:
			f.writeNull(f.definition, repetition)
		default:
			for entries := w.writeFields(f.children, Row(cell), repetition); len(entries) > 0; {
				entries = w.writeFields(f.children, entries, f.repetition)
			}
		}
	}
	return row
}

func (f *writtenField) writeNull(definition, repetition byte) {
	for _, c := range f.columns {
		c.addNull(definition, repetition)
	}
}

// Rows returns the position that the next row gets.
func (w *Writer) Rows() int64 { return w.footer.NumRows + int64(w.groupRows+w.pageRows) }

// Size returns about the size that the file would have if it ended here.
func (w *Writer) Size() int64 { return w.out.size + int64(w.groupBytes+w.pageBytes/4) }

func (w *Writer) endPages() {
	if w.pageRows == 0 {
		return
	}
	w.groupBytes = 0
	for _, c := range w.columns {
		if w.out.err == nil {
			w.out.err = c.endPage(&w.encoder, w.options.dictionarySize)
		}
		w.groupBytes += c.chunk.held()
	}
	w.groupRows += w.pageRows
	w.pageRows, w.pageBytes = 0, 0
}

func (w *Writer) endRowGroup() {
	if w.groupRows == 0 || w.out.err != nil {
		return
	}
	group := format.RowGroup{NumRows: int64(w.groupRows), FileOffset: w.out.size, Ordinal: int16(len(w.footer.RowGroups))}
	for _, c := range w.columns {
		metadata := c.endChunk(&w.out, &w.encoder)
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: metadata})
		group.TotalByteSize += metadata.TotalUncompressedSize
		group.TotalCompressedSize += metadata.TotalCompressedSize
	}
	w.footer.RowGroups = append(w.footer.RowGroups, group)
	w.footer.NumRows += group.NumRows
	w.groupRows, w.groupBytes, w.encoder.staged = 0, 0, 0
	w.encoder.stage.Free()
}

// Close writes the rest of the file. A writer that is given up needs no Close.
func (w *Writer) Close() (Stats, error) {
	w.endPages()
	w.endRowGroup()
	w.footer.Version = 1
	w.footer.CreatedBy = fmt.Sprintf("%s%s (build %s)", creator, buildinfo.Version, buildinfo.Commit)
	for range w.columns { // without an order, readers ignore a column's bounds
		w.footer.ColumnOrders = append(w.footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &w.footer)
	if err != nil {
		return Stats{}, err
	}
	w.out.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	return w.stats(), w.out.err
}
