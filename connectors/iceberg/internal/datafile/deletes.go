package datafile

import (
	"errors"
	"io"
	"sync"

	iceberggo "github.com/apache/iceberg-go"
)

// The field ids of a position delete file.
const (
	DeletePathID     = 2147483546
	DeletePositionID = 2147483545
)

var deleteSchema = sync.OnceValue(func() *Schema {
	schema, _ := NewSchema(iceberggo.NewSchema(0, // these types cannot fail
		iceberggo.NestedField{ID: DeletePathID, Name: "file_path", Type: iceberggo.StringType{}, Required: true},
		iceberggo.NestedField{ID: DeletePositionID, Name: "pos", Type: iceberggo.Int64Type{}, Required: true}))
	return schema
})

// DeleteWriter writes a position delete file of format version 2. Its bounds are whole, so that
// readers can tell which data files it concerns.
type DeleteWriter struct {
	file *Writer
	row  Row
}

// NewDeleteWriter takes the options of the table's data files.
func NewDeleteWriter(out io.Writer, options Options) *DeleteWriter {
	options.FullBounds = []int{DeletePathID, DeletePositionID}
	return &DeleteWriter{file: NewWriter(out, deleteSchema(), options)}
}

// Write adds a deleted row. The rows must come sorted by path, and then by position.
func (w *DeleteWriter) Write(path string, position int64) error {
	w.row = w.row[:0].AppendString(path).AppendInt(position)
	return w.file.Write(w.row)
}

// Close writes the rest of the file.
func (w *DeleteWriter) Close() (Stats, error) { return w.file.Close() }

// ReadDeletes visits the rows of a position delete file.
func (f *File) ReadDeletes(visit func(path string, position int64)) error {
	reader, err := f.NewReader(deleteSchema(), ReadOptions{})
	if err != nil {
		return err
	}
	var path string
	for {
		row, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		name, position := row.Cell(0), row.Cell(1)
		if name == nil || position == nil {
			return errors.New("it is no position delete file: a row lacks file_path or pos")
		}
		if path != string(name) {
			path = string(name)
		}
		visit(path, position.Int())
	}
}
