// Package connectdata is what codecs, transforms and sinks all need to know of
// Connect's values and schemas, beyond the public API.
package connectdata

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// Integer returns n as a value of an integer type. It wraps around unless it fits.
func Integer(typ connect.Type, n int64) (_ connect.Value, fits bool) {
	switch typ {
	case connect.TypeInt8:
		return connect.Int8(int8(n)), n == int64(int8(n))
	case connect.TypeInt16:
		return connect.Int16(int16(n)), n == int64(int16(n))
	case connect.TypeInt32:
		return connect.Int32(int32(n)), n == int64(int32(n))
	default:
		return connect.Int64(n), true
	}
}

// IsLongInteger reports whether v is a JSON integer that was too long for int64,
// and so is a float with its digits in the literal.
func IsLongInteger(v connect.Value) bool {
	return v.Type().IsFloat() && v.Literal() != "" && !strings.ContainsAny(v.Literal(), ".eE")
}

// InField says which field an error is about.
func InField(name string, err error) error { return fmt.Errorf("field %q: %w", name, err) }

// SchemaType returns the type of the schemas that v fits.
func SchemaType(v connect.Value) connect.Type {
	if v.Type() == connect.TypeUint64 {
		return connect.TypeInt64
	}
	return v.Type()
}

// TypeMismatch is the error for a value whose type is not that of its schema.
func TypeMismatch(v connect.Value, want connect.Type) error {
	if v.Type() == connect.TypeUint64 && want == connect.TypeInt64 {
		return connect.ErrUint64
	}
	return fmt.Errorf("the value is %s, but its schema says %s", v.Type(), want)
}

// RoundsAsDouble reports whether v is a JSON number whose float64 would be written as another number.
func RoundsAsDouble(v connect.Value) bool {
	const exactDigits = 15
	if v.Type() != connect.TypeFloat64 || len(v.Literal()) <= exactDigits && !strings.ContainsAny(v.Literal(), "eE") {
		return false
	}
	// Seventeen digits are how many programs write a double, so they count as its spelling too.
	written := significantDigits(v.Literal())
	return written != significantDigits(strconv.FormatFloat(v.Float(), 'e', -1, 64)) &&
		(len(written) > 17 || written != significantDigits(strconv.FormatFloat(v.Float(), 'e', len(written)-1, 64)))
}

func significantDigits(number string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
}
