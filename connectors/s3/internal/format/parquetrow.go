package format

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

// A Parquet row waits as its size in four bytes, and then its leaves. A leaf is
// a varint that holds its column and whether a value follows, a byte for each of
// the two levels, and the value: a varint, which for bytes is their count.
const rowSizeBytes = 4

// levels are Parquet's repetition and definition levels.
type levels struct{ repetition, definition byte }

func (p *parquetPlan) appendRow(dst []byte, v connect.Value) ([]byte, error) {
	row, err := p.root.appendLeaves(binary.LittleEndian.AppendUint32(dst, 0), v, levels{})
	if err != nil {
		return dst, err
	}
	binary.LittleEndian.PutUint32(row[len(dst):], uint32(len(row)-len(dst)-rowSizeBytes))
	return row, nil
}

func (s *shape) appendLeaves(dst []byte, v connect.Value, at levels) (_ []byte, err error) {
	switch t := v.Type(); {
	case t == connect.TypeNull && s.optional:
		return s.appendAbsent(dst, at), nil
	case t == connect.TypeNull:
		return dst, fmt.Errorf("the required field %q is null", s.name)
	case t == connect.TypeUint64:
		return dst, connectdata.InField(s.name, connect.ErrUint64)
	case t != s.schema.Type || t == connect.TypeStruct && len(v.Struct().Values) != len(s.children):
		return dst, fmt.Errorf("the field %q holds a %s that its schema does not describe", s.name, t)
	case s.optional:
		at.definition++
	}
	switch v.Type() {
	case connect.TypeStruct:
		for i, field := range v.Struct().Values {
			if dst, err = s.children[i].appendLeaves(dst, field, at); err != nil {
				break
			}
		}
		return dst, err
	case connect.TypeArray, connect.TypeMap:
		return s.appendEntries(dst, v.Elements(), at)
	}
	return appendScalar(append(binary.AppendUvarint(dst, uint64(s.first)<<1|1), at.repetition, at.definition), v), nil
}

func (s *shape) appendEntries(dst []byte, elements []connect.Value, at levels) (_ []byte, err error) {
	if len(elements) == 0 {
		return s.appendAbsent(dst, at), nil
	}
	at.definition++
	for i, element := range elements {
		if i == len(s.children) {
			at.repetition = s.repetition
		}
		if dst, err = s.children[i%len(s.children)].appendLeaves(dst, element, at); err != nil {
			break
		}
	}
	return dst, err
}

func (s *shape) appendAbsent(dst []byte, at levels) []byte {
	for column := s.first; column < s.end; column++ {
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

// parquetRowReader reads back what appendRow wrote.
type parquetRowReader struct {
	plan *parquetPlan
	in   *bufio.Reader
	rows [rowsAtOnce]parquet.Row
	data [rowsAtOnce][]byte
}

// read returns n rows, which are good until the next call.
func (r *parquetRowReader) read(n int) ([]parquet.Row, error) {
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
		r.rows[i] = r.plan.parseRow(r.rows[i][:0], r.data[i])
	}
	return r.rows[:n], nil
}

func (p *parquetPlan) parseRow(row parquet.Row, data []byte) parquet.Row {
	for len(data) > 0 {
		head, size := binary.Uvarint(data)
		column, at := int(head>>1), levels{data[size], data[size+1]}
		var v parquet.Value
		data = data[size+2:]
		if head&1 == 1 {
			v, data = parseScalar(p.kinds[column], data)
		}
		row = append(row, v.Level(int(at.repetition), int(at.definition), column))
	}
	if p.repeats {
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
