package table

import (
	"strconv"

	"github.com/millrace-cdc/millrace/connect"
)

// Debezium writes a BIGINT UNSIGNED from 2^63 on as a negative number: the value minus 2^64. So does this source under
// bigint.unsigned.handling.mode=long. Any file or full table may hold such wrapped numbers, whatever the config
// says today. The column has no negative values of its own, so every reader can unwrap them without loss.

// UnsignedBigInt is the encoding that holds a BIGINT UNSIGNED.
var UnsignedBigInt = Encoding{Kind: Decimal, Precision: 20}

func isUnsignedBigInt(c *connect.Column) bool {
	return c != nil && c.SQLType.Unsigned && c.SQLType.Name == "bigint"
}

// MayWrap reports whether a negative number in the field stands for one from 2^63 on. f may be nil.
func (f *Field) MayWrap() bool {
	return f != nil && isUnsignedBigInt(f.Column) && f.Type.Kind == AsDecimal
}

// Unwrap returns the BIGINT UNSIGNED that a number stands for.
func Unwrap(number string) string {
	if number == "" || number[0] != '-' {
		return number
	}
	if wrapped, err := strconv.ParseInt(number, 10, 64); err == nil {
		return strconv.FormatUint(uint64(wrapped), 10)
	}
	return number
}
