package javafmt

import (
	"encoding/binary"
	"math/big"
	"slices"
	"unicode/utf16"

	"github.com/millrace-cdc/millrace/internal/java/biginteger"
)

// StringHash is String.hashCode.
func StringHash(s string) (hash uint32) {
	for _, c := range s {
		if utf16.RuneLen(c) == 2 {
			high, low := utf16.EncodeRune(c)
			hash = 31*hash + uint32(high)
			c = low
		}
		hash = 31*hash + uint32(c)
	}
	return hash
}

// LongHash is Long.hashCode.
func LongHash(n uint64) uint32 { return uint32(n ^ n>>32) }

// ByteBufferHash is ByteBuffer.hashCode.
func ByteBufferHash(data []byte) uint32 {
	hash := uint32(1)
	for _, b := range slices.Backward(data) {
		hash = 31*hash + uint32(int8(b))
	}
	return hash
}

// DecimalHash is BigDecimal.hashCode. unscaled is as for [AppendDecimal].
func DecimalHash(unscaled []byte, scale int) uint32 {
	var small [8]byte
	magnitude := small[:]
	if len(unscaled) <= len(small) {
		n := smallInteger(unscaled)
		binary.BigEndian.PutUint64(magnitude, uint64(max(n, -n)))
	} else {
		magnitude = new(big.Int).Abs(biginteger.FromBytes(unscaled)).FillBytes(make([]byte, (len(unscaled)+3)/4*4))
	}
	var hash uint32
	for ; len(magnitude) > 0; magnitude = magnitude[4:] {
		hash = 31*hash + binary.BigEndian.Uint32(magnitude)
	}
	if len(unscaled) > 0 && unscaled[0] >= 0x80 {
		hash = -hash
	}
	return 31*hash + uint32(scale)
}
