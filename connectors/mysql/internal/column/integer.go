package column

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

var errNotBoolean = errors.New("the BOOL is neither 0 nor 1; set millrace.uniform.values=true, which makes its field a number")

func (o *Options) isBoolean(table string, c *tabledef.Column) (bool, error) {
	if c.TypeName != "TINYINT" && c.TypeName != "TINYINT UNSIGNED" {
		return c.JDBCType == tabledef.JDBCBoolean, nil
	}
	for _, converter := range o.booleans {
		if converter.checkLength && c.Length != 1 {
			continue
		}
		if found, err := converter.selector.Match(table + "." + c.Name); found || err != nil || len(converter.selector) == 0 {
			return true, err
		}
	}
	return false, nil
}

func (o *Options) integerCodec(c *tabledef.Column, boolean bool) codec {
	schema := o.integerSchema(c, boolean)
	f := integers{
		typ: schema.Type, exact: c.Type == tabledef.BigInt && c.Unsigned && o.unsigned == unsignedExact,
		declaredBool: c.JDBCType == tabledef.JDBCBoolean,
	}
	stored := [...]wireType{wireTiny, wireShort, wireInt24, wireLong, wireLongLong}[c.Type-tabledef.TinyInt]
	spareBits := uint(64 - 8*wireTypes[stored].size)
	if c.Unsigned {
		spareBits = 0
	}
	read := reader(func(d *Decoder, cell []byte) (connect.Value, error) {
		return f.value(d, int64(packed.LittleEndian(cell)<<spareBits)>>spareBits)
	})
	return codec{
		schema: schema, literal: f.literal,
		bind: func(w wire) reader { return readerIf(w.typ == stored, read) },
		text: func(d *Decoder, cell []byte) (connect.Value, error) {
			n, err := parseInteger(cell)
			if err != nil {
				return connect.Value{}, err
			}
			return f.value(d, n)
		},
	}
}

func (o *Options) integerSchema(c *tabledef.Column, boolean bool) *connect.Schema {
	switch t := c.Type; {
	case boolean:
		return plain(connect.TypeBoolean)
	case t == tabledef.BigInt && c.Unsigned && o.unsigned == unsignedPrecise:
		return decimalPrecise.schema(20, 0)
	case t == tabledef.BigInt, t == tabledef.Int && c.Unsigned:
		return plain(connect.TypeInt64)
	case t == tabledef.Int, t == tabledef.MediumInt, t == tabledef.SmallInt && c.Unsigned:
		return plain(connect.TypeInt32)
	case t == tabledef.SmallInt, c.Unsigned, c.JDBCType == tabledef.JDBCSmallInt: // Before 3.7, Debezium's history gives TINYINT this code.
		return plain(connect.TypeInt16)
	}
	return plain(connect.TypeInt8)
}

// integers converts the values of one integer column.
type integers struct {
	typ connect.Type
	// exact keeps a BIGINT UNSIGNED from turning negative.
	exact bool
	// declaredBool means that the DDL made the field a boolean, and not a converter that the user chose.
	declaredBool bool
}

// value reads n as unsigned if the column is a BIGINT UNSIGNED.
func (f integers) value(d *Decoder, n int64) (connect.Value, error) {
	switch f.typ {
	case connect.TypeInt64:
		if f.exact {
			return connect.Uint64(uint64(n)), nil
		}
		return connect.Int64(n), nil
	case connect.TypeInt32:
		return connect.Int32(int32(n)), nil
	case connect.TypeInt16:
		return connect.Int16(int16(n)), nil
	case connect.TypeInt8:
		return connect.Int8(int8(n)), nil
	case connect.TypeBoolean:
		if f.declaredBool && uint64(n) > 1 {
			return connect.Bool(true), errNotBoolean
		}
		return connect.Bool(n != 0), nil
	}
	return (&wideInt{uint64(n)}).value(d), nil
}

func (f integers) literal(d *Decoder, text string) connect.Value {
	number := numberLiteral(text)
	if f.typ == connect.TypeBytes {
		return orNull(decimalPrecise.literal(d, number, 0))
	}
	if n, err := strconv.ParseUint(number, 10, 64); err == nil && f.exact {
		return connect.Uint64(n)
	}
	n, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		rounded, err := strconv.ParseFloat(number, 64)
		if err != nil {
			return connect.Value{}
		}
		n = roundAsJava(rounded)
	}
	v, _ := f.value(d, n) // Any default but 0 makes a boolean true, as in Debezium.
	return v
}

// parseInteger reads a number that MySQL printed. From 2^63 on it wraps.
func parseInteger(text []byte) (int64, error) {
	digits, negative := cutMinus(text)
	n, err := strconv.ParseUint(view(digits), 10, 64)
	if err != nil {
		return 0, errUnreadable
	}
	if negative {
		n = -n
	}
	return int64(n), nil
}

func cutMinus(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && text[0] == '-' {
		return text[1:], true
	}
	return text, false
}

func numberLiteral(text string) string {
	text = strings.TrimSpace(text)
	switch strings.ToLower(text) {
	case "true":
		return "1"
	case "false":
		return "0"
	}
	return text
}

// roundAsJava is Math.round, through which Debezium reads an integer's default.
func roundAsJava(f float64) int64 {
	switch whole := math.Floor(f); {
	case f >= math.MaxInt64:
		return math.MaxInt64
	case f <= math.MinInt64:
		return math.MinInt64
	case f-whole >= 0.5:
		return int64(whole) + 1
	default:
		return int64(whole)
	}
}

func yearCodec() codec {
	read := func(_ *Decoder, cell []byte) (connect.Value, error) {
		if cell[0] == 0 {
			return connect.Int32(0), nil
		}
		return connect.Int32(1900 + int32(cell[0])), nil
	}
	return codec{
		schema: logical(connect.TypeInt32, debezium.Year),
		bind:   func(w wire) reader { return readerIf(w.typ == wireYear, read) },
		text: func(_ *Decoder, cell []byte) (connect.Value, error) {
			n, err := parseInteger(cell)
			if len(cell) == 2 { // MariaDB still has YEAR(2)
				n = int64(AdjustYear(uint32(n)))
			}
			return connect.Int32(int32(n)), err
		},
		literal: func(_ *Decoder, text string) connect.Value {
			n, err := strconv.ParseUint(numberLiteral(text), 10, 16)
			return orNull(connect.Int32(int32(AdjustYear(uint32(n)))), err)
		},
	}
}

func bitCodec(c *tabledef.Column) codec {
	length := max(c.Length, 1)
	schema := plain(connect.TypeBoolean)
	if length > 1 {
		schema = logical(connect.TypeBytes, debezium.Bits, connect.Parameter{Name: debezium.LengthParameter, Value: strconv.Itoa(length)})
	}
	value := func(d *Decoder, bits uint64) connect.Value {
		if length == 1 {
			return connect.Bool(bits != 0)
		}
		lowestFirst := d.Arena.Buffer(bitmapSize(length))
		for i := range lowestFirst {
			lowestFirst[i] = byte(bits >> (8 * i))
		}
		return connect.Bytes(lowestFirst)
	}
	read := reader(func(d *Decoder, cell []byte) (connect.Value, error) { return value(d, packed.BigEndian(cell)), nil })
	return codec{
		schema: schema, text: read,
		bind: func(w wire) reader { return readerIf(w.typ == wireBit && w.length == length, read) },
		literal: func(d *Decoder, text string) connect.Value {
			if length == 1 {
				text = numberLiteral(text)
			}
			n, err := strconv.ParseUint("0"+text, 2, 64)
			if err != nil && length == 1 {
				return connect.Bool(false) // Debezium reads any other text as Java does a boolean.
			}
			return orNull(value(d, n), err)
		},
	}
}
