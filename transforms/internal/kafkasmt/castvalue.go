package kafkasmt

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/connectdata"
	"github.com/millrace-cdc/millrace/internal/codec/valuetext"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
)

// The errors for a value that Java would cast to a wrong one.
var (
	ErrCastRange   = errors.New("the number is beyond the range of the type that it is cast to; choose a wider one, or string, in spec")
	ErrCastBoolean = errors.New("the text is neither true nor false; cast it to a number first, or leave it as text")
)

// caster converts between primitive types. As in Java, it cuts off a fraction and rounds to a
// float. Unlike Java, it refuses a value that is out of the new type's range.
type caster struct{ text []byte }

func (c *caster) cast(arena *connect.Arena, schema *connect.Schema, v connect.Value, to connect.Type) (connect.Value, error) {
	switch from := v.Type(); {
	case from == connect.TypeNull, from == connect.TypeString && to == connect.TypeString:
		return v, nil
	case connectdata.SchemaType(v) > connect.TypeBytes: // an array, map or struct, which cannot be cast
	case to == connect.TypeString:
		c.text = valuetext.AppendHeader(c.text[:0], schema, v)
		return arena.String(c.text), nil
	case from == connect.TypeString:
		return parseAs(v.Text(), to)
	case from == connect.TypeBoolean && v.Bool():
		return fromInteger(1, to)
	case from == connect.TypeBoolean:
		return fromInteger(0, to)
	case from.IsInteger():
		return fromInteger(v.Int(), to)
	case from == connect.TypeUint64:
		return fromUnsigned(v.Uint(), to)
	case from.IsFloat() && !to.IsFloat() && v.Literal() != "" && !strings.ContainsAny(v.Literal(), "eE"):
		return fromDecimal(v.Literal(), to) // The JSON text may have more digits than the float.
	case from.IsFloat():
		return fromFloat(v.Float(), to)
	default:
		if scale, ok := schema.DecimalScale(); ok {
			c.text = javafmt.AppendPlainDecimal(c.text[:0], v.Bytes(), scale)
			return fromDecimal(arena.String(c.text).Text(), to)
		}
	}
	return v, fmt.Errorf("%s cannot be cast to %s; correct spec", v.Type(), to)
}

func parseAs(text string, to connect.Type) (connect.Value, error) {
	switch to {
	case connect.TypeBoolean:
		if isTrue := strings.EqualFold(text, "true"); isTrue || strings.EqualFold(text, "false") {
			return connect.Bool(isTrue), nil
		}
		return connect.Value{}, ErrCastBoolean
	case connect.TypeFloat32, connect.TypeFloat64:
		if f, ok := javafmt.ParseFloating(text, floatBits(to)); ok && (!math.IsInf(f, 0) || strings.Contains(text, "Infinity")) {
			return floatOf(f, to), nil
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

func floatOf(f float64, typ connect.Type) connect.Value {
	if typ == connect.TypeFloat32 {
		return connect.Float32(float32(f))
	}
	return connect.Float64(f)
}

func fromInteger(n int64, to connect.Type) (connect.Value, error) {
	switch to {
	case connect.TypeFloat32:
		return connect.Float32(float32(n)), nil
	case connect.TypeFloat64:
		return connect.Float64(float64(n)), nil
	case connect.TypeBoolean:
		return connect.Bool(n != 0), nil
	}
	v, fits := connectdata.Integer(to, n)
	if !fits {
		return v, ErrCastRange
	}
	return v, nil
}

func fromUnsigned(n uint64, to connect.Type) (connect.Value, error) {
	switch {
	case to == connect.TypeBoolean:
		return connect.Bool(true), nil
	case to.IsFloat():
		return fromDecimal(strconv.FormatUint(n, 10), to)
	}
	return connect.Value{}, fmt.Errorf("cast it to string in spec, since %w", connect.ErrUint64)
}

func fromFloat(f float64, to connect.Type) (connect.Value, error) {
	switch v := floatOf(f, to); {
	case to.IsFloat() && math.IsInf(v.Float(), 0) == math.IsInf(f, 0):
		return v, nil
	case to == connect.TypeBoolean:
		return connect.Bool(math.Abs(f) >= 1), nil
	case to.IsInteger() && -1<<63 <= f && f < 1<<63:
		return fromInteger(int64(f), to)
	}
	return connect.Value{}, ErrCastRange
}

// fromDecimal casts the text of a decimal number, which must have no exponent.
func fromDecimal(text string, to connect.Type) (connect.Value, error) {
	if to.IsFloat() {
		if f, err := strconv.ParseFloat(text, floatBits(to)); err == nil {
			return floatOf(f, to), nil
		}
		return connect.Value{}, ErrCastRange
	}
	whole, _, _ := strings.Cut(text, ".")
	n, err := strconv.ParseInt(whole, 10, 64) // Out of range, n is the nearest int64, which is enough for a boolean.
	if err != nil && to != connect.TypeBoolean {
		return connect.Value{}, ErrCastRange
	}
	return fromInteger(n, to)
}
