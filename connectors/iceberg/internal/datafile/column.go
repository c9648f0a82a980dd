package datafile

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/parquet-go/parquet-go/format"
)

// column collects the values of one primitive field for a [Writer].
type column struct {
	field    *Field
	path     []string
	physical format.Type
	// width is the size of a value in bytes, or 0 if each starts with its length.
	width                        int
	maxDefinition, maxRepetition byte

	page  page
	chunk chunk
	// total covers the row groups that have ended.
	total columnTotals
}

// page holds the entries that are not encoded yet. An entry is a value or a null.
type page struct {
	// definitions is empty until there is a null.
	definitions, repetitions []byte
	// values are in Parquet's plain encoding, but a boolean takes a byte.
	values       []byte
	count, nulls int
}

func newColumn(f *Field, path []string, maxDefinition, maxRepetition byte) *column {
	c := &column{field: f, path: path, maxDefinition: maxDefinition, maxRepetition: maxRepetition}
	c.physical, c.width = physicalType(f)
	return c
}

func (c *column) addNull(definition, repetition byte) {
	p := &c.page
	if p.nulls == 0 {
		for range p.count {
			p.definitions = append(p.definitions, c.maxDefinition)
		}
	}
	p.nulls++
	p.definitions = append(p.definitions, definition)
	if c.maxRepetition > 0 {
		p.repetitions = append(p.repetitions, repetition)
	}
}

func (c *column) add(cell Cell, repetition byte) (fits bool) {
	p := &c.page
	p.count++
	if p.nulls > 0 {
		p.definitions = append(p.definitions, c.maxDefinition)
	}
	if c.maxRepetition > 0 {
		p.repetitions = append(p.repetitions, repetition)
	}
	switch c.physical {
	case format.ByteArray:
		value := p.extend(4 + len(cell))
		binary.LittleEndian.PutUint32(value, uint32(len(cell)))
		copy(value[4:], cell)
		return true
	case format.Float:
		p.values = binary.LittleEndian.AppendUint32(p.values, math.Float32bits(float32(cell.Float())))
		return true
	case format.Double:
		p.values = binary.LittleEndian.AppendUint64(p.values, math.Float64bits(cell.Float()))
	case format.Int64:
		binary.LittleEndian.PutUint64(p.extend(8), uint64(cell.Int()))
	case format.Int32:
		binary.LittleEndian.PutUint32(p.extend(4), uint32(cell.Int()))
	case format.Boolean:
		p.values = append(p.values, cell[0])
	default:
		if c.field.Kind != Decimal {
			p.values = append(p.values, cell...)
			return len(cell) == c.width
		}
		p.values = appendSignExtended(p.values, cell, c.width)
	}
	return len(cell) <= c.width
}

// extend adds room for a value. Unless the page must grow it stores no pointer, which is slow while the collector runs.
func (p *page) extend(size int) []byte {
	start := len(p.values)
	if start+size > cap(p.values) {
		p.values = append(make([]byte, 0, 2*start+size), p.values...)
	}
	p.values = p.values[:start+size]
	return p.values[start:]
}

func appendSignExtended(dst []byte, number Cell, width int) []byte {
	for range width - len(number) {
		dst = append(dst, byte(int8(number[0])>>7))
	}
	return append(dst, number...)
}

// nextValue splits off the first plain value, with its length if it has one.
func (c *column) nextValue(values []byte) (first, rest []byte) {
	size := c.width
	if size == 0 {
		size = 4 + int(binary.LittleEndian.Uint32(values))
	}
	return values[:size], values[size:]
}

// bounds are the least and the greatest of some values, leaving out NaN. Both are nil if there are none.
type bounds struct{ lower, upper Cell }

// widen keeps copies, so other may share memory with a page.
func (b *bounds) widen(f *Field, other bounds) {
	if other.lower == nil {
		return
	}
	if b.lower == nil || f.Compare(other.lower, b.lower) < 0 {
		b.lower = bytes.Clone(other.lower)
	}
	if f.Compare(other.upper, b.upper) > 0 {
		b.upper = bytes.Clone(other.upper)
	}
}

// boundsOf takes plain values, and also counts their NaNs.
func (c *column) boundsOf(values []byte) (_ bounds, nans int64) {
	switch {
	case len(values) == 0:
		return bounds{}, 0
	case c.field.Kind.isFloat():
		return c.floatBounds(values)
	case c.physical == format.ByteArray, c.physical == format.FixedLenByteArray:
		return c.bytesBounds(values), 0
	}
	lower, upper := int64(math.MaxInt64), int64(math.MinInt64)
	for ; len(values) > 0; values = values[c.width:] {
		var v int64
		switch c.width {
		case 8:
			v = int64(binary.LittleEndian.Uint64(values))
		case 4:
			v = int64(int32(binary.LittleEndian.Uint32(values)))
		default:
			v = int64(values[0])
		}
		lower, upper = min(lower, v), max(upper, v)
	}
	return boundsIn(Row(nil).AppendInt(lower).AppendInt(upper)), 0
}

func boundsIn(pair Row) bounds { return bounds{pair.Cell(0), pair.Cell(1)} }

func (c *column) floatBounds(values []byte) (_ bounds, nans int64) {
	lower, upper := math.Inf(1), math.Inf(-1)
	for ; len(values) > 0; values = values[c.width:] {
		v := float64(math.Float32frombits(binary.LittleEndian.Uint32(values)))
		if c.width == 8 {
			v = math.Float64frombits(binary.LittleEndian.Uint64(values))
		}
		if math.IsNaN(v) {
			nans++
		} else {
			lower, upper = min(lower, v), max(upper, v)
		}
	}
	if lower > upper {
		return bounds{}, nans
	}
	return boundsIn(Row(nil).AppendFloat(lower).AppendFloat(upper)), nans
}

func (c *column) bytesBounds(values []byte) bounds {
	signed := c.field.Kind == Decimal
	less := func(a, b Cell) bool {
		if signed && a.isNegative() != b.isNegative() {
			return a.isNegative()
		}
		return string(a) < string(b)
	}
	var b bounds
	for len(values) > 0 {
		var value []byte
		value, values = c.nextValue(values)
		if c.width == 0 {
			value = value[4:]
		}
		switch {
		case b.lower == nil:
			b = bounds{value, value}
		case less(b.upper, value):
			b.upper = value
		case less(value, b.lower):
			b.lower = value
		}
	}
	if signed {
		return boundsIn(Row(nil).AppendDecimal(b.lower).AppendDecimal(b.upper))
	}
	return b
}
