package transforms

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/connectdata"
	"github.com/millrace-cdc/millrace/internal/javafmt"
	"github.com/millrace-cdc/millrace/internal/valuetext"
)

// caster converts between primitive types as Java's casts and parsers do.
type caster struct{ text []byte }

func (c *caster) cast(arena *connect.Arena, schema *connect.Schema, v connect.Value, to connect.Type) (connect.Value, error) {
	switch from := v.Type(); {
	case from == connect.TypeNull, from == connect.TypeString && to == connect.TypeString:
		return v, nil
	case from == connect.TypeUint64 && to.IsInteger():
		return v, connect.ErrUint64
	case from == connect.TypeUint64 && to != connect.TypeString:
		return fromDecimal(strconv.FormatUint(v.Uint(), 10), to), nil
	case connectdata.SchemaType(v) > connect.TypeBytes:
	case to == connect.TypeString:
		c.text = valuetext.AppendHeader(c.text[:0], schema, v)
		return arena.String(c.text), nil
	case from == connect.TypeString:
		return parseAs(v.Text(), to)
	case from == connect.TypeBoolean && v.Bool():
		return fromInteger(1, to), nil
	case from == connect.TypeBoolean:
		return fromInteger(0, to), nil
	case from.IsInteger():
		return fromInteger(v.Int(), to), nil
	case connectdata.IsLongInteger(v):
		return fromDecimal(v.Literal(), to), nil
	case from.IsFloat():
		return fromFloat(v.Float(), to), nil
	default:
		if scale, ok := decimalScale(schema); ok {
			c.text = javafmt.AppendPlainDecimal(c.text[:0], v.Bytes(), scale)
			return fromDecimal(arena.String(c.text).Text(), to), nil
		}
	}
	return v, fmt.Errorf("%s cannot be cast to %s; correct spec", v.Type(), to)
}

func parseAs(text string, to connect.Type) (connect.Value, error) {
	switch to {
	case connect.TypeBoolean:
		return connect.Bool(strings.EqualFold(text, "true")), nil
	case connect.TypeFloat32, connect.TypeFloat64:
		if f, ok := javafmt.ParseFloating(text, floatBits(to)); ok {
			return fromFloat(f, to), nil
		}
	default:
		n, err := strconv.ParseInt(text, 10, 64)
		if v, fits := connectdata.Integer(to, n); err == nil && fits {
			return v, nil
		}
	}
	return connect.Value{}, fmt.Errorf("the text is not a number that %s holds; choose another type in spec", to)
}

func floatBits(t connect.Type) int {
	if t == connect.TypeFloat32 {
		return 32
	}
	return 64
}

// fromInteger wraps around where n does not fit.
func fromInteger(n int64, to connect.Type) connect.Value {
	switch to {
	case connect.TypeFloat32:
		return connect.Float32(float32(n))
	case connect.TypeFloat64:
		return connect.Float64(float64(n))
	case connect.TypeBoolean:
		return connect.Bool(n != 0)
	}
	v, _ := connectdata.Integer(to, n)
	return v
}

// fromFloat stops at the ends of int32 or int64, and narrower types wrap from there.
func fromFloat(f float64, to connect.Type) connect.Value {
	switch {
	case to == connect.TypeFloat32:
		return connect.Float32(float32(f))
	case to == connect.TypeFloat64:
		return connect.Float64(f)
	case math.IsNaN(f):
		return fromInteger(0, to)
	case to <= connect.TypeInt32:
		return fromInteger(int64(max(math.MinInt32, min(f, math.MaxInt32))), to)
	case f >= math.MaxInt64:
		return fromInteger(math.MaxInt64, to)
	default:
		return fromInteger(int64(max(f, math.MinInt64)), to)
	}
}

// fromDecimal takes digits with no exponent. An integer gets the low bits of the whole part.
func fromDecimal(text string, to connect.Type) connect.Value {
	if to.IsFloat() {
		f, _ := strconv.ParseFloat(text, floatBits(to)) // out of range is infinite in Java too
		return fromFloat(f, to)
	}
	whole, _, _ := strings.Cut(text, ".")
	digits, negative := strings.CutPrefix(whole, "-")
	var n int64
	for i := range len(digits) {
		n = 10*n + int64(digits[i]-'0')
	}
	if negative {
		n = -n
	}
	return fromInteger(n, to)
}
