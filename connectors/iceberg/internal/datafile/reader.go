package datafile

import (
	"fmt"
	"io"
	"slices"

	iceberggo "github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go"
)

// File is a Parquet file of any engine whose footer has been read.
type File struct {
	parquet *parquet.File
	in      io.ReaderAt
}

// Open reads a file's footer. It and each [Reader] call in for large ranges, so in needs no buffer.
func Open(in io.ReaderAt, size int64) (*File, error) {
	in, err := withTail(in, size)
	if err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(in, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.SkipMagicBytes(true))
	if err != nil {
		return nil, fmt.Errorf("cannot read it as Parquet: %w", err)
	}
	return &File{parquet: file, in: in}, nil
}

// Rows returns how many rows the file has.
func (f *File) Rows() int64 { return f.parquet.NumRows() }

// ReadOptions supply what a file lacks.
type ReadOptions struct {
	// Mapping is the table's name mapping, for a file without field ids.
	Mapping iceberggo.NameMapping
	// Constants are the file's identity partition values, by source field id. They win over initial defaults.
	Constants map[int]Cell
	// FirstRowID and Sequence are those of the file's manifest entry. If FirstRowID is set, they fill in
	// the top-level fields _row_id and _last_updated_sequence_number where those are null.
	FirstRowID *int64
	Sequence   int64
	// ReadAhead is how many bytes the reader fetches ahead, for all its columns together. The default is 8 MiB.
	ReadAhead int64
}

// Reader reads a file's rows in order. It holds a page and a range of bytes for each column that its schema names.
// It is for one goroutine at a time, and needs no Close.
type Reader struct {
	file    *File
	options ReadOptions
	fields  []readField
	columns []*columnReader
	// next is the position of the next row, and groupEnd that of the first row after the open row group.
	next, groupEnd int64
	nextGroup      int
	row            Row
	err            error
}

// readField is a wanted field with the file's columns that hold it.
type readField struct {
	field    *Field
	children []readField
	// columns is empty if the file lacks the field, whose value is then constant.
	columns  []*columnReader
	constant Cell
	// unwanted is a column that is read only to learn whether a struct is null.
	unwanted *columnReader
	// definition is the level from which the field is not null, and repetition that at which a list or a map repeats.
	definition, repetition byte
}

// NewReader returns the rows under a schema, which may be later than the file's and may name only some of its fields.
func (f *File) NewReader(schema *Schema, options ReadOptions) (r *Reader, err error) {
	r = &Reader{file: f, options: options}
	root := f.parquet.Root()
	hasIDs := slices.ContainsFunc(root.Columns(), func(c *parquet.Column) bool { return c.ID() != 0 })
	if hasIDs {
		options.Mapping = nil
	} else if options.Mapping == nil {
		return nil, fmt.Errorf("it has no field ids; set the table's property schema.name-mapping.default")
	}
	r.fields, err = r.bindFields(schema.Fields, root.Columns(), options.Mapping)
	return r, err
}

func (r *Reader) bindFields(fields []*Field, stored []*parquet.Column, mapping []iceberggo.MappedField) ([]readField, error) {
	bound := make([]readField, len(fields))
	for i, field := range fields {
		column, inner := storedColumn(field, stored, mapping)
		var err error
		bound[i], err = r.bind(field, column, inner)
		if err != nil {
			return nil, err
		}
	}
	return bound, nil
}

func storedColumn(field *Field, stored []*parquet.Column, mapping []iceberggo.MappedField) (*parquet.Column, []iceberggo.MappedField) {
	mapped := mappingOf(field, mapping)
	for _, column := range stored {
		if column.ID() == field.ID || slices.Contains(mapped.Names, column.Name()) {
			return column, mapped.Fields
		}
	}
	return nil, nil
}

func mappingOf(field *Field, mapping []iceberggo.MappedField) iceberggo.MappedField {
	for _, mapped := range mapping {
		if mapped.FieldID != nil && *mapped.FieldID == field.ID {
			return mapped
		}
	}
	return iceberggo.MappedField{}
}

func (r *Reader) bind(field *Field, stored *parquet.Column, mapping []iceberggo.MappedField) (f readField, err error) {
	f = readField{field: field, constant: field.InitialDefault}
	if stored == nil {
		if constant, ok := r.options.Constants[field.ID]; ok {
			f.constant = constant
		}
		return f, nil
	}
	f.definition, f.repetition = byte(stored.MaxDefinitionLevel()), byte(stored.MaxRepetitionLevel())
	first := len(r.columns)
	switch {
	case stored.Leaf() == field.Kind.IsNested():
		err = mismatch(field, stored)
	case stored.Leaf():
		err = r.addColumn(field, stored)
	case field.Kind == Struct:
		f.children, err = r.bindFields(field.Children, stored.Columns(), mapping)
		if err == nil && len(r.columns) == first {
			f.unwanted = r.addUnwanted(stored)
		}
	default:
		err = r.bindEntries(&f, stored, mapping)
	}
	f.columns = r.columns[first:]
	return f, err
}

// bindEntries also takes the lists of older writers, which have no level between the repeated column and the element.
func (r *Reader) bindEntries(f *readField, stored *parquet.Column, mapping []iceberggo.MappedField) error {
	if len(stored.Columns()) != 1 || !stored.Columns()[0].Repeated() {
		return mismatch(f.field, stored)
	}
	repeated := stored.Columns()[0]
	f.repetition = byte(repeated.MaxRepetitionLevel())
	members := repeated.Columns()
	if f.field.Kind == List && (len(members) != 1 || repeated.Name() == "array" || repeated.Name() == stored.Name()+"_tuple") {
		members = []*parquet.Column{repeated}
	}
	if len(members) != len(f.field.Children) {
		return mismatch(f.field, stored)
	}
	for i, child := range f.field.Children {
		bound, err := r.bind(child, members[i], mappingOf(child, mapping).Fields)
		if err != nil {
			return err
		}
		f.children = append(f.children, bound)
	}
	return nil
}

func (r *Reader) addColumn(field *Field, stored *parquet.Column) error {
	decode, err := newDecoder(field, stored)
	r.columns = append(r.columns, &columnReader{stored: stored, decode: decode, maxDefinition: byte(stored.MaxDefinitionLevel())})
	return err
}

func (r *Reader) addUnwanted(stored *parquet.Column) *columnReader {
	for !stored.Leaf() && len(stored.Columns()) > 0 {
		stored = stored.Columns()[0]
	}
	column := &columnReader{stored: stored, maxDefinition: byte(stored.MaxDefinitionLevel())}
	r.columns = append(r.columns, column)
	return column
}

func mismatch(field *Field, stored *parquet.Column) error {
	return fmt.Errorf("it holds column %s, which is a %s, as %s", field.Path, field.Type, stored.Type())
}
