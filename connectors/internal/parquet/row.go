package parquet

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
)

// An encoded row is its size in four bytes, followed by its leaves. Each leaf has:
//   - a varint with the column's number, shifted left by a bit that says whether a value follows;
//   - a byte each for the repetition level and the definition level;
//   - the value as a varint. For text and bytes that is their length, and they follow.
const rowSizeBytes = 4

// levels are Parquet's repetition and definition levels.
type levels struct{ repetition, definition byte }

// AppendRow appends v as a row for [Writer.WriteRowGroup]. After an error it returns dst as it was.
func (s *Schema) AppendRow(dst []byte, v connect.Value) ([]byte, error) {
	row, err := s.root.appendLeaves(binary.LittleEndian.AppendUint32(dst, 0), v, levels{})
	if err != nil {
		return dst, err
	}
	binary.LittleEndian.PutUint32(row[len(dst):], uint32(len(row)-len(dst)-rowSizeBytes))
	return row, nil
}

func (f *field) appendLeaves(dst []byte, v connect.Value, at levels) (_ []byte, err error) {
	switch t := v.Type(); {
	case t == connect.TypeNull && f.optional:
		return f.appendAbsent(dst, at), nil
	case t == connect.TypeNull:
		return dst, fmt.Errorf("the required field %q is null", f.name)
	case t == connect.TypeUint64:
		return dst, connectdata.InField(f.name, connect.ErrUint64)
	case t != f.schema.Type || t == connect.TypeStruct && len(v.Struct().Values) != len(f.children):
		return dst, fmt.Errorf("the field %q holds a %s that its schema does not describe", f.name, t)
	case f.optional:
		at.definition++
	}
	switch v.Type() {
	case connect.TypeStruct:
		for i, value := range v.Struct().Values {
			dst, err = f.children[i].appendLeaves(dst, value, at)
			if err != nil {
				break
			}
		}
		return dst, err
	case connect.TypeArray, connect.TypeMap:
		return f.appendEntries(dst, v.Elements(), at)
	}
	dst = binary.AppendUvarint(dst, uint64(f.first)<<1|1)
	dst = append(dst, at.repetition, at.definition)
	return appendScalar(dst, v), nil
}

func (f *field) appendEntries(dst []byte, elements []connect.Value, at levels) (_ []byte, err error) {
	if len(elements) == 0 {
		return f.appendAbsent(dst, at), nil
	}
	at.definition++
	for i, element := range elements {
		if i == len(f.children) {
			at.repetition = f.repetition
		}
		dst, err = f.children[i%len(f.children)].appendLeaves(dst, element, at)
		if err != nil {
			break
		}
	}
	return dst, err
}

func (f *field) appendAbsent(dst []byte, at levels) []byte {
	for column := f.first; column < f.end; column++ {
		dst = append(binary.AppendUvarint(dst, uint64(column)<<1), at.repetition, at.definition)
	}
	return dst
}

func appendScalar(dst []byte, v connect.Value) []byte {
	switch v.Type() {
	case connect.TypeString:
		return append(binary.AppendVarint(dst, int64(len(v.Text()))), v.Text()...)
	case connect.TypeBytes:
		return append(binary.AppendVarint(dst, int64(len(v.Bytes()))), v.Bytes()...)
	case connect.TypeFloat32, connect.TypeFloat64:
		return binary.AppendVarint(dst, int64(math.Float64bits(v.Float())))
	case connect.TypeBoolean:
		if v.Bool() {
			return binary.AppendVarint(dst, 1)
		}
		return binary.AppendVarint(dst, 0)
	}
	return binary.AppendVarint(dst, v.Int())
}

// rowReader reads back what AppendRow wrote.
type rowReader struct {
	schema *Schema
	in     *bufio.Reader
	rows   [rowsPerCall]parquet.Row
	data   [rowsPerCall][]byte
}

// read returns n rows, which are valid until the next call.
func (r *rowReader) read(n int) ([]parquet.Row, error) {
	for i := range n {
		data := slices.Grow(r.data[i][:0], rowSizeBytes)[:rowSizeBytes]
		if _, err := io.ReadFull(r.in, data); err != nil {
			return nil, err
		}
		size := int(binary.LittleEndian.Uint32(data))
		r.data[i] = slices.Grow(data[:0], size)[:size]
		if _, err := io.ReadFull(r.in, r.data[i]); err != nil {
			return nil, err
		}
		r.rows[i] = r.schema.parseRow(r.rows[i][:0], r.data[i])
	}
	return r.rows[:n], nil
}

func (s *Schema) parseRow(row parquet.Row, data []byte) parquet.Row {
	for len(data) > 0 {
		head, size := binary.Uvarint(data)
		column := int(head >> 1)
		at := levels{data[size], data[size+1]}
		var v parquet.Value
		data = data[size+2:]
		if head&1 == 1 {
			v, data = parseScalar(s.kinds[column], data)
		}
		row = append(row, v.Level(int(at.repetition), int(at.definition), column))
	}
	if s.repeats {
		slices.SortStableFunc(row, func(a, b parquet.Value) int { return cmp.Compare(a.Column(), b.Column()) })
	}
	return row
}

func parseScalar(kind parquet.Kind, data []byte) (v parquet.Value, rest []byte) {
	n, size := binary.Varint(data)
	rest = data[size:]
	switch kind {
	case parquet.ByteArray:
		return parquet.ByteArrayValue(rest[:n]), rest[n:]
	case parquet.Boolean:
		return parquet.BooleanValue(n == 1), rest
	case parquet.Int32:
		return parquet.Int32Value(int32(n)), rest
	case parquet.Float:
		return parquet.FloatValue(float32(math.Float64frombits(uint64(n)))), rest
	case parquet.Double:
		return parquet.DoubleValue(math.Float64frombits(uint64(n))), rest
	}
	return parquet.Int64Value(n), rest
}
