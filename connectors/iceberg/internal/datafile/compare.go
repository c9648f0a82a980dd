package datafile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
)

// Compare orders two cells of a primitive field as Iceberg does, with null first and NaN last.
func (f *Field) Compare(a, b Cell) int {
	switch {
	case a == nil && b == nil:
		return 0
	case a == nil:
		return -1
	case b == nil:
		return 1
	case f.Kind.isWholeNumber():
		return cmp.Or(cmp.Compare(signedLength(a), signedLength(b)), bytes.Compare(a, b))
	case f.Kind.isFloat():
		return cmp.Compare(orderedBits(a.Float()), orderedBits(b.Float()))
	}
	return bytes.Compare(a, b)
}

// AppendSortKey adds bytes that order as [Field.Compare] does. No key is a prefix of another, so the keys
// of several fields can be joined. A key stays the same when the field's type is widened.
func (f *Field) AppendSortKey(dst []byte, c Cell) []byte {
	switch {
	case c == nil:
		return append(dst, 0)
	case f.Kind.isWholeNumber():
		return append(append(dst, byte(0x80+signedLength(c))), c...)
	case f.Kind.isFloat():
		return binary.BigEndian.AppendUint64(append(dst, 1), orderedBits(c.Float()))
	}
	dst = append(dst, 1)
	for zero := bytes.IndexByte(c, 0); zero >= 0; zero = bytes.IndexByte(c, 0) {
		dst, c = append(append(dst, c[:zero]...), 0, 0xff), c[zero+1:]
	}
	return append(append(dst, c...), 0, 0)
}

// signedLength orders numbers of different lengths, since each has the fewest bytes.
func signedLength(c Cell) int {
	if c.isNegative() {
		return -len(c)
	}
	return len(c)
}

func orderedBits(v float64) uint64 {
	switch {
	case math.IsNaN(v):
		return math.MaxUint64
	case math.Signbit(v):
		return ^math.Float64bits(v)
	}
	return math.Float64bits(v) | 1<<63
}
