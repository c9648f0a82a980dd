package packed

// A decimal is stored in groups of nine digits, counted outwards from the point.
const (
	groupDigits = 9
	groupBytes  = 4
	// maxDigits is what nine groups hold. JSON's decimals may exceed a column's 65.
	maxDigits = 81
)

func digitsSize(digits int) int {
	const partialGroupBytes = "\x00\x01\x01\x02\x02\x03\x03\x04\x04" // by the number of digits
	return digits/groupDigits*groupBytes + int(partialGroupBytes[digits%groupDigits])
}

// DecimalSize returns the bytes that a DECIMAL(precision, scale) takes, or 0 if
// there is no such type.
func DecimalSize(precision, scale int) int {
	if scale < 0 || scale > precision || precision > maxDigits {
		return 0
	}
	return digitsSize(precision-scale) + digitsSize(scale)
}

// AppendDecimal appends a stored decimal as plain text with scale fraction digits.
func AppendDecimal(dst, stored []byte, precision, scale int) (text []byte, ok bool) {
	if len(stored) == 0 || len(stored) != DecimalSize(precision, scale) {
		return dst, false
	}
	r := groupReader{rest: stored, signBit: 0x80}
	if stored[0]&0x80 == 0 { // A negative number has all its bits inverted.
		r.invert = 0xff
	}
	// Write a sign and all leading zeros, and remove at the end those that are not needed.
	start := len(dst)
	dst = append(dst, "-0"...)
	whole := precision - scale
	dst = r.appendGroup(dst, whole%groupDigits)
	for range whole / groupDigits {
		dst = r.appendGroup(dst, groupDigits)
	}
	first := start + 1
	for first < len(dst)-1 && dst[first] == '0' {
		first++
	}
	if scale > 0 {
		dst = append(dst, '.')
	}
	for ; scale > 0; scale -= groupDigits {
		dst = r.appendGroup(dst, min(scale, groupDigits))
	}
	if r.invert != 0 && r.nonZero {
		start++
	}
	return append(dst[:start], dst[first:]...), !r.overflow
}

type groupReader struct {
	rest              []byte
	invert, signBit   byte
	nonZero, overflow bool
}

func (r *groupReader) appendGroup(dst []byte, digits int) []byte {
	size := digitsSize(digits)
	var n uint32
	for _, c := range r.rest[:size] {
		n = n<<8 | uint32(c^r.invert^r.signBit)
		r.signBit = 0
	}
	r.rest = r.rest[size:]
	r.nonZero = r.nonZero || n != 0
	r.overflow = r.overflow || n >= Pow10(digits)
	return appendDigits(dst, n, digits)
}

// Pow10 returns 10 to the power of n, which is from 0 to 9.
func Pow10(n int) uint32 { return powersOfTen[n] }

var powersOfTen = [...]uint32{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}
