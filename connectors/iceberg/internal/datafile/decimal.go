package datafile

import (
	"errors"
	"math/big"
	"math/bits"
	"strconv"
	"strings"
)

// maxPrecision is the most digits that an Iceberg decimal has.
const maxPrecision = 38

// ErrDigitsAfterPoint is the error for a number that a decimal field would have to round.
var ErrDigitsAfterPoint = errors.New("it has more digits after the point than the column")

var (
	errNotANumber     = errors.New("it is no number")
	errDigitsBefore   = errors.New("it has more digits before the point than the column")
	errDecimalIsEmpty = errors.New("a decimal needs at least one byte")
)

// uint128 is the magnitude of a decimal's unscaled number.
type uint128 struct{ high, low uint64 }

// timesTenPlus must not be called on a number of 38 digits.
func (u uint128) timesTenPlus(digit byte) uint128 {
	carry, low := bits.Mul64(u.low, 10)
	low, overflow := bits.Add64(low, uint64(digit), 0)
	return uint128{u.high*10 + carry + overflow, low}
}

func (u uint128) less(o uint128) bool { return u.high < o.high || u.high == o.high && u.low < o.low }

func (u uint128) negated() uint128 {
	low, borrow := bits.Sub64(0, u.low, 0)
	return uint128{-u.high - borrow, low}
}

var powersOfTen = func() (powers [maxPrecision + 1]uint128) {
	powers[0].low = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1].timesTenPlus(0)
	}
	return powers
}()

// AppendUnscaled adds a decimal that is given as big-endian two's complement with a scale. It fails unless the field holds it exactly.
func (f *Field) AppendUnscaled(dst Row, unscaled []byte, scale int) (Row, error) {
	if len(unscaled) == 0 {
		return dst, errDecimalIsEmpty
	}
	if scale != f.Scale || len(unscaled) > 16 {
		n := new(big.Int).SetBytes(unscaled)
		if Cell(unscaled).isNegative() {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
		}
		return f.appendDecimalText(dst, n.String()+"e"+strconv.Itoa(-scale))
	}
	sign := uint64(int64(int8(unscaled[0])) >> 7)
	n := uint128{sign, sign}
	for _, b := range unscaled {
		n = uint128{n.high<<8 | n.low>>56, n.low<<8 | uint64(b)}
	}
	if sign != 0 {
		n = n.negated()
	}
	if !n.less(powersOfTen[f.Precision]) {
		return dst, errDigitsBefore
	}
	return dst.AppendDecimal(unscaled), nil
}

// appendDecimalText takes digits with an optional sign, point and exponent.
func (f *Field) appendDecimalText(dst Row, text string) (Row, error) {
	negative := strings.HasPrefix(text, "-")
	if negative || strings.HasPrefix(text, "+") {
		text = text[1:]
	}
	exponent := int64(0)
	if at := max(strings.IndexByte(text, 'e'), strings.IndexByte(text, 'E')); at >= 0 {
		parsed, err := strconv.ParseInt(text[at+1:], 10, 32)
		if err != nil {
			return dst, errNotANumber
		}
		text, exponent = text[:at], parsed
	}
	whole, fraction, _ := strings.Cut(text, ".")
	n, err := f.unscaled(whole, fraction, exponent)
	if err != nil {
		return dst, err
	}
	if negative {
		n = n.negated()
	}
	var encoded [16]byte
	for i := range 8 {
		encoded[7-i], encoded[15-i] = byte(n.high>>(8*i)), byte(n.low>>(8*i))
	}
	return dst.AppendDecimal(encoded[:]), nil
}

func (f *Field) unscaled(whole, fraction string, exponent int64) (n uint128, err error) {
	if whole == "" && fraction == "" {
		return n, errNotANumber
	}
	wanted := int64(len(whole)+f.Scale) + exponent // how many of the digits, and then of zeros, make the unscaled number
	limit := powersOfTen[f.Precision-1]
	for _, digits := range [...]string{whole, fraction} {
		for i := range len(digits) {
			digit := digits[i] - '0'
			switch {
			case digit > 9:
				return n, errNotANumber
			case wanted <= 0 && digit != 0:
				return n, ErrDigitsAfterPoint
			case wanted <= 0:
			case !n.less(limit):
				return n, errDigitsBefore
			default:
				n, wanted = n.timesTenPlus(digit), wanted-1
			}
		}
	}
	for ; wanted > 0 && n != (uint128{}); wanted-- {
		if !n.less(limit) {
			return n, errDigitsBefore
		}
		n = n.timesTenPlus(0)
	}
	return n, nil
}
