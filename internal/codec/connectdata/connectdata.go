// Package connectdata holds the operations on Connect's values and schemas that codecs, transforms and sinks
// share but that are not in the public API: narrowing numbers, detecting lost digits, and reporting a wrong type.
package connectdata

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// Integer returns n as a value of an integer type. If n does not fit, the value wraps around.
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

// IsLongInteger reports whether v was read from a JSON integer that is too long for int64.
// Such a value is a float, and its literal keeps the digits.
func IsLongInteger(v connect.Value) bool {
	return v.Type().IsFloat() && v.Literal() != "" && !strings.ContainsAny(v.Literal(), ".eE")
}

// InField adds the name of a field to an error.
func InField(name string, err error) error { return fmt.Errorf("field %q: %w", name, err) }

// SchemaType returns the type that a schema for v has. It differs from v's own for a uint64, whose schema is int64.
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

// RoundsAsDouble reports whether v is a JSON number that loses digits as a float64.
func RoundsAsDouble(v connect.Value) bool {
	const exactDigits = 15
	if v.Type() != connect.TypeFloat64 || len(v.Literal()) <= exactDigits && !strings.ContainsAny(v.Literal(), "eE") {
		return false
	}
	// Many programs write a double with up to 17 digits and not in its shortest form, and such a text loses nothing.
	written := significantDigits(v.Literal())
	if written == significantDigits(strconv.FormatFloat(v.Float(), 'e', -1, 64)) {
		return false
	}
	return len(written) > 17 || written != significantDigits(strconv.FormatFloat(v.Float(), 'e', len(written)-1, 64))
}

func significantDigits(number string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
}
