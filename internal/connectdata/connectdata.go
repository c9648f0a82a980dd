// Package connectdata is what codecs, transforms and sinks all need to know of
// Connect's values and schemas, beyond the public API.
package connectdata

import (
	"fmt"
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

// Misfit is the error for a value whose type is not that of its schema.
func Misfit(v connect.Value, want connect.Type) error {
	if v.Type() == connect.TypeUint64 && want == connect.TypeInt64 {
		return connect.ErrUint64
	}
	return fmt.Errorf("the value is %s, but its schema says %s", v.Type(), want)
}
