package column

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

func (o *Options) decimalCodec(c *tabledef.Column) codec {
	mode, precision, scale := o.decimals, c.Length, max(c.Scale, 0)
	if precision <= 0 {
		precision = 10
	}
	read := func(d *Decoder, cell []byte) (connect.Value, error) {
		text, ok := packed.AppendDecimal(d.scratch[:0], cell, precision, scale)
		d.keep(text)
		if !ok {
			return connect.Value{}, errUnreadable
		}
		return mode.value(d, text)
	}
	return codec{
		schema: mode.schema(precision, scale),
		bind: func(w wire) reader {
			return readerIf(w.typ == wireDecimal && w.length == precision && w.scale == scale, read)
		},
		text: func(d *Decoder, cell []byte) (connect.Value, error) {
			for len(cell) > 1 && cell[0] == '0' && cell[1] != '.' { // ZEROFILL
				cell = cell[1:]
			}
			if fractionDigits(cell) != scale {
				return connect.Value{}, errUnreadable
			}
			return mode.value(d, cell)
		},
		literal: func(d *Decoder, text string) connect.Value {
			return orNull(mode.literal(d, numberLiteral(text), scale))
		},
	}
}

// fractionDigits returns -1 for anything but a plain number.
func fractionDigits(number []byte) (count int) {
	digits, _ := cutMinus(number)
	for i, c := range digits {
		if c == '.' && count == 0 {
			count = len(digits) - i - 1
		} else if c-'0' > 9 {
			return -1
		}
	}
	return count
}

func (mode decimalMode) schema(precision, scale int) *connect.Schema {
	switch mode {
	case decimalDouble:
		return plain(connect.TypeFloat64)
	case decimalString:
		return plain(connect.TypeString)
	}
	return logical(connect.TypeBytes, connect.LogicalDecimal,
		connect.Parameter{Name: "scale", Value: strconv.Itoa(scale)},
		connect.Parameter{Name: "connect.decimal.precision", Value: strconv.Itoa(precision)})
}

// value converts plain text that has exactly the column's fraction digits.
func (mode decimalMode) value(d *Decoder, text []byte) (connect.Value, error) {
	switch mode {
	case decimalString:
		return d.Arena.String(text), nil
	case decimalDouble:
		return parseFloat(text, 64, connect.TypeFloat64)
	}
	var n wideInt
	if !n.setDigits(text) {
		return connect.Value{}, errUnreadable
	}
	return n.value(d), nil
}

// decimalLiteral keeps the exponent short, since all its digits are computed.
var decimalLiteral = regexp.MustCompile(`^[-+]?\d*\.?\d*([eE][-+]?\d{1,3})?$`)

// literal converts any number, rounding halves away from zero.
func (mode decimalMode) literal(d *Decoder, number string, scale int) (connect.Value, error) {
	var exact big.Rat
	if !decimalLiteral.MatchString(number) {
		return connect.Value{}, errUnreadable
	}
	if _, ok := exact.SetString(number); !ok {
		return connect.Value{}, errUnreadable
	}
	exact.SetString(exact.FloatString(scale)) // a second pass drops the sign of -0.00
	return mode.value(d, []byte(exact.FloatString(scale)))
}

// wideInt is a two's complement number, lowest word first, with room for the 65
// digits of a DECIMAL.
type wideInt [4]uint64

// setDigits reads a number and ignores its point.
func (n *wideInt) setDigits(text []byte) bool {
	const maxLength, fullWord = 75, 1e18
	digits, negative := cutMinus(text)
	var word, weight uint64 = 0, 1
	for _, c := range digits {
		if c == '.' {
			continue
		}
		if c-'0' > 9 {
			return false
		}
		word, weight = word*10+uint64(c-'0'), weight*10
		if weight == fullWord {
			n.multiplyAdd(weight, word)
			word, weight = 0, 1
		}
	}
	n.multiplyAdd(weight, word)
	if negative {
		*n = wideInt{^n[0], ^n[1], ^n[2], ^n[3]}
		n.multiplyAdd(1, 1)
	}
	return 0 < len(digits) && len(digits) <= maxLength
}

func (n *wideInt) multiplyAdd(factor, carry uint64) {
	for i := range n {
		high, low := bits.Mul64(n[i], factor)
		n[i], carry = bits.Add64(low, carry, 0)
		carry += high
	}
}

// value returns the shortest big-endian form, which Connect's Decimal holds.
func (n *wideInt) value(d *Decoder) connect.Value {
	sign := uint64(int64(n[3]) >> 63)
	var bigEndian [32]byte
	size := 1
	for i, word := range n {
		binary.BigEndian.PutUint64(bigEndian[24-8*i:], word)
		if word != sign {
			size = 8*i + bits.Len64(word^sign)/8 + 1
		}
	}
	return d.Arena.Bytes(bigEndian[32-size:])
}

func floatCodec(c *tabledef.Column) codec {
	stored, storedBits, typ := wireDouble, 64, connect.TypeFloat64
	if c.Type == tabledef.Float {
		stored, storedBits = wireFloat, 32
	}
	// Debezium widens FLOAT(M,D) and FLOAT4.
	isWidened := c.JDBCType != tabledef.JDBCReal && (c.Scale != tabledef.Unset || strings.HasPrefix(c.TypeName, "FLOAT4"))
	if c.Type == tabledef.Float && !isWidened {
		typ = connect.TypeFloat32
	}
	read := reader(func(_ *Decoder, cell []byte) (connect.Value, error) {
		if stored == wireFloat {
			return floatValue(typ, float64(math.Float32frombits(binary.LittleEndian.Uint32(cell)))), nil
		}
		return floatValue(typ, math.Float64frombits(binary.LittleEndian.Uint64(cell))), nil
	})
	return codec{
		schema:   plain(typ),
		selectAs: "%s * 1e0", // The server prints every digit only of a plain DOUBLE.
		bind:     func(w wire) reader { return readerIf(w.typ == stored, read) },
		text:     func(_ *Decoder, cell []byte) (connect.Value, error) { return parseFloat(cell, storedBits, typ) },
		literal: func(_ *Decoder, text string) connect.Value {
			return orNull(parseFloat([]byte(numberLiteral(text)), 64, typ))
		},
	}
}

func parseFloat(text []byte, bitSize int, typ connect.Type) (connect.Value, error) {
	f, err := strconv.ParseFloat(view(text), bitSize)
	if err != nil {
		return connect.Value{}, errUnreadable
	}
	return floatValue(typ, f), nil
}

func floatValue(typ connect.Type, f float64) connect.Value {
	if typ == connect.TypeFloat32 {
		return connect.Float32(float32(f))
	}
	return connect.Float64(f)
}
