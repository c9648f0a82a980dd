package files

import (
	"fmt"
	"io"
	"os"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/parquet"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
)

// rowVisitor takes a row of a Parquet or Avro object, which is valid until it returns.
type rowVisitor = func(schema *connect.Schema, row connect.Value) error

// lineWriter gives the rows of Parquet and Avro objects the form that JsonFormat would, with decimals as exact numbers.
// It is for one goroutine at a time.
type lineWriter struct{ encoder *jsoncodec.Encoder }

func newLineWriter() *lineWriter {
	return &lineWriter{jsoncodec.NewEncoder(jsoncodec.Options{NumericDecimals: true})}
}

func (w *lineWriter) append(dst []byte, schema *connect.Schema, row connect.Value) ([]byte, error) {
	return w.encoder.Append(dst, schema, row)
}

// each passes every row on as a line.
func (w *lineWriter) each(visit func(line []byte) error) rowVisitor {
	var line []byte
	return func(schema *connect.Schema, row connect.Value) (err error) {
		line, err = w.append(line[:0], schema, row)
		if err != nil {
			return err
		}
		return visit(line)
	}
}

// readParquet keeps the object on disk while it reads it, since its schema is at the end and its columns lie apart.
func readParquet(body io.Reader, visit rowVisitor) error {
	file, err := os.CreateTemp("", "millrace-parquet-")
	if err != nil {
		return fmt.Errorf("point TMPDIR at a folder with room for it: %w", err)
	}
	defer file.Close()
	_ = os.Remove(file.Name()) // so that a kill leaves nothing behind
	size, err := io.Copy(file, body)
	if err != nil {
		return err
	}
	return parquet.Read(file, size, visit)
}
