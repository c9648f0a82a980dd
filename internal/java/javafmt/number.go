package javafmt

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/internal/java/biginteger"
)

// AppendDouble appends what Double.toString returns since JDK 19.
func AppendDouble(dst []byte, v float64) []byte { return appendFloating(dst, v, 64) }

// AppendFloat appends what Float.toString returns since JDK 19.
func AppendFloat(dst []byte, v float32) []byte { return appendFloating(dst, float64(v), 32) }

func appendFloating(dst []byte, v float64, bits int) []byte {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return append(dst, "NaN"...)
	case math.IsInf(v, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(v, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-3 || size >= 1e7):
		return appendScientific(dst, v, bits)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, v, 'f', -1, bits)
	if bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}

func appendScientific(dst []byte, v float64, bits int) []byte {
	var buf [32]byte
	text := strconv.AppendFloat(buf[:0], v, 'e', -1, bits)
	if bytes.IndexByte(text, '.') < 0 {
		// Java takes the nearest two digits: 4.9E-324, not 5.0E-324.
		text = strconv.AppendFloat(buf[:0], v, 'e', 1, bits)
	}
	e := bytes.IndexByte(text, 'e')
	dst = append(append(dst, text[:e]...), 'E')
	if text[e+1] == '-' {
		dst = append(dst, '-')
	}
	return append(dst, bytes.TrimLeft(text[e+2:], "0")...)
}

// AppendDecimal appends what BigDecimal.toString returns. unscaled is
// big-endian two's complement, and zero if it is empty.
func AppendDecimal(dst, unscaled []byte, scale int) []byte {
	var buf [48]byte
	digits := appendUnscaled(buf[:0], unscaled)
	if digits[0] == '-' {
		dst = append(dst, '-')
		digits = digits[1:]
	}
	point := len(digits) - scale
	switch {
	case scale == 0:
		return append(dst, digits...)
	case scale > 0 && point > 0:
		return append(append(append(dst, digits[:point]...), '.'), digits[point:]...)
	case scale > 0 && point > -6:
		return append(append(dst, "0.00000"[:2-point]...), digits...)
	}
	dst = append(dst, digits[0])
	if len(digits) > 1 {
		dst = append(append(dst, '.'), digits[1:]...)
	}
	dst = append(dst, 'E')
	if point > 1 {
		dst = append(dst, '+')
	}
	return strconv.AppendInt(dst, int64(point-1), 10)
}

// AppendPlainDecimal appends what BigDecimal.toPlainString returns, which has no exponent.
func AppendPlainDecimal(dst, unscaled []byte, scale int) []byte {
	var buf [48]byte
	digits := appendUnscaled(buf[:0], unscaled)
	if digits[0] == '-' {
		dst = append(dst, '-')
		digits = digits[1:]
	}
	switch point := len(digits) - scale; {
	case scale <= 0 && digits[0] == '0':
		return append(dst, '0')
	case scale <= 0:
		return AppendZeros(append(dst, digits...), -scale)
	case point > 0:
		return append(append(append(dst, digits[:point]...), '.'), digits[point:]...)
	default:
		return append(AppendZeros(append(dst, "0."...), -point), digits...)
	}
}

// AppendPadded appends n with zeros before it, up to width digits.
func AppendPadded(dst []byte, n int64, width int) []byte {
	if n < 0 {
		dst = append(dst, '-')
		n = -n
	}
	for rest := n / 10; width > 1; width, rest = width-1, rest/10 {
		if rest == 0 {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, n, 10)
}

// AppendZeros appends count digits 0.
func AppendZeros(dst []byte, count int) []byte {
	for range count {
		dst = append(dst, '0')
	}
	return dst
}

func appendUnscaled(dst, unscaled []byte) []byte {
	if len(unscaled) > 8 {
		return append(dst, biginteger.FromBytes(unscaled).String()...)
	}
	return strconv.AppendInt(dst, smallInteger(unscaled), 10)
}

// smallInteger reads at most eight bytes of two's complement.
func smallInteger(encoded []byte) (n int64) {
	if len(encoded) > 0 && encoded[0] >= 0x80 {
		n = -1
	}
	for _, b := range encoded {
		n = n<<8 | int64(b)
	}
	return n
}

var floatingText = regexp.MustCompile(
	`^[+-]?(?:NaN|Infinity|(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|0[xX](?:[[:xdigit:]]+\.?[[:xdigit:]]*|\.[[:xdigit:]]+)[pP][+-]?\d+)[fFdD]?)$`)

// ParseFloating is Double.parseDouble for 64 bits, and Float.parseFloat for 32.
func ParseFloating(text string, bits int) (v float64, ok bool) {
	text = Trim(text)
	if !floatingText.MatchString(text) {
		return 0, false
	}
	if strings.HasSuffix(text, "NaN") {
		return math.NaN(), true
	}
	v, _ = strconv.ParseFloat(strings.TrimRight(text, "fFdD"), bits) // out of range is infinite in Java too
	return v, true
}

// Trim is String.trim, which removes control characters too.
func Trim(text string) string { return strings.TrimFunc(text, func(c rune) bool { return c <= ' ' }) }
