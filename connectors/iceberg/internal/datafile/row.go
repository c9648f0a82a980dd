// Package datafile holds the rows of an Iceberg table as bytes, and writes and reads them as Parquet files.
//
// A [Row] is built value by value, in the order of its [Schema]'s fields. It holds no pointer, so it can be
// kept in any buffer or on disk. A [Writer] turns rows into a file and its [Stats], and a [Reader] gives them back.
package datafile

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// Row is a run of cells. Each is its length plus one as a varint, and then its bytes. A length of 0 stands for null.
// Cells that are missing at the end are null.
//
// Equal values have equal bytes, and a value keeps its bytes when int becomes long, when float becomes
// double, and when a decimal gains precision. The format is never stored beyond the life of a task.
type Row []byte

// Cell is one value of a row. It is nil for null.
//
//   - A boolean, an integer, a date, a time, a timestamp or a decimal's unscaled number is big-endian
//     two's complement in the fewest bytes. Dates and times count in the unit of their Iceberg type.
//   - A float or a double is the 8 bytes of a double.
//   - A string, a UUID, a fixed or a binary is its bytes.
//   - A struct is a [Row] of its fields, a list is a row of its elements, and a map is a row of keys and values in turn.
type Cell []byte

// AppendNull adds a null.
func (r Row) AppendNull() Row { return append(r, 0) }

// AppendBool adds a boolean.
func (r Row) AppendBool(v bool) Row {
	if v {
		return append(r, 2, 1)
	}
	return append(r, 2, 0)
}

// AppendInt adds an int, a long, a date, a time, a timestamp, or a decimal's unscaled number.
func (r Row) AppendInt(v int64) Row {
	size := bits.Len64(uint64(v^v>>63))/8 + 1
	r = binary.BigEndian.AppendUint64(append(r, byte(size+1)), uint64(v)<<(64-8*size))
	return r[:len(r)-8+size]
}

// AppendDecimal adds a decimal's unscaled number, given as big-endian two's complement of at least one byte.
func (r Row) AppendDecimal(unscaled []byte) Row {
	for len(unscaled) > 1 && unscaled[0] == byte(int8(unscaled[1])>>7) {
		unscaled = unscaled[1:]
	}
	return r.AppendBytes(unscaled)
}

// AppendFloat adds a float or a double.
func (r Row) AppendFloat(v float64) Row {
	return binary.BigEndian.AppendUint64(append(r, 9), math.Float64bits(v))
}

// AppendString adds a string, which must be UTF-8.
func (r Row) AppendString(v string) Row { return append(r.appendLength(len(v)), v...) }

// AppendBytes adds a binary, a fixed, a UUID, or a string's bytes. A nil v is empty, not null.
func (r Row) AppendBytes(v []byte) Row { return append(r.appendLength(len(v)), v...) }

// AppendCell adds a cell of another row.
func (r Row) AppendCell(c Cell) Row {
	if c == nil {
		return r.AppendNull()
	}
	return r.AppendBytes(c)
}

func (r Row) appendLength(n int) Row { return binary.AppendUvarint(r, uint64(n)+1) }

// Begin starts a cell whose length is not known yet, such as a struct. Append its content, and then pass mark to [Row.End].
func (r Row) Begin() (_ Row, mark int) { return append(r, 0), len(r) }

// End completes the cell that [Row.Begin] started.
func (r Row) End(mark int) Row {
	size := len(r) - mark - 1
	if size < 0x7f {
		r[mark] = byte(size + 1)
		return r
	}
	var buffer [binary.MaxVarintLen64]byte
	length := Row(buffer[:0]).appendLength(size)
	r = append(r, length[1:]...)
	copy(r[mark+len(length):], r[mark+1:])
	copy(r[mark:], length)
	return r
}

// Next splits off the first cell, which shares the row's memory.
func (r Row) Next() (first Cell, rest Row) {
	if len(r) == 0 {
		return nil, r
	}
	start, end := 1, int(r[0])
	switch {
	case end == 0:
		return nil, r[1:]
	case end >= 0x80:
		length, n := binary.Uvarint(r)
		start, end = n, n+int(length)-1
	}
	return Cell(r[start:end:end]), r[end:]
}

// Cell returns the cell at a position. It steps over the cells before it.
func (r Row) Cell(position int) Cell {
	cell, r := r.Next()
	for range position {
		cell, r = r.Next()
	}
	return cell
}

// At follows the positions that [Schema.Find] gives, through structs. A field of a null struct is null.
func (r Row) At(path []int) Cell {
	for _, position := range path {
		r = Row(r.Cell(position))
	}
	return Cell(r)
}

// Split fills cells with the row's first cells.
func (r Row) Split(cells []Cell) {
	for i := range cells {
		cells[i], r = r.Next()
	}
}

// Int returns the number in a cell that is not null and has at most 8 bytes.
func (c Cell) Int() int64 {
	v := int64(int8(c[0]))
	for _, b := range c[1:] {
		v = v<<8 | int64(b)
	}
	return v
}

// Bool returns the content of a boolean cell that is not null.
func (c Cell) Bool() bool { return c[0] != 0 }

// Float returns the content of a float or double cell that is not null.
func (c Cell) Float() float64 { return math.Float64frombits(binary.BigEndian.Uint64(c)) }

func (c Cell) isNegative() bool { return int8(c[0]) < 0 }
