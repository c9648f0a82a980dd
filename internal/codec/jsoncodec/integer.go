package jsoncodec

import (
	"encoding/binary"
	"math/bits"
)

const zeroDigits = 0x3030303030303030

// appendInt is strconv.AppendInt in base ten. It works out eight digits at a time, in place.
func appendInt(dst []byte, n int64) []byte {
	size := uint64(n)
	if n < 0 {
		dst, size = append(dst, '-'), -size
	}
	lead, groups := size, 0
	if size >= 1e16 {
		lead, groups = size/1e16, 2
	} else if size >= 1e8 {
		lead, groups = size/1e8, 1
	}
	digits := eightDigits(lead)
	unused := bits.TrailingZeros64(digits|1<<56) &^ 7
	dst = binary.LittleEndian.AppendUint64(dst, (digits|zeroDigits)>>unused)
	dst = dst[:len(dst)-unused/8]
	if groups == 2 {
		dst = binary.LittleEndian.AppendUint64(dst, eightDigits(size/1e8%1e8)|zeroDigits)
	}
	if groups > 0 {
		dst = binary.LittleEndian.AppendUint64(dst, eightDigits(size%1e8)|zeroDigits)
	}
	return dst
}

// eightDigits puts each digit of n, which is below 1e8, in a byte, the first in the lowest. It
// halves all groups of digits at once, dividing by 100 and by 10 with a multiplication.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x0000007F0000007F
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000F000F000F000F
	return tens | (twos-10*tens)<<8
}
