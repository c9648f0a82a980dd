package incremental

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"sync"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

var decimalNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?\d{1,65}(\.\d{1,30})?$`) })

// keyText returns the text of a key's value, which is given as a JSON number or as MySQL's text for it.
func keyText(c *tabledef.Column, value json.RawMessage) (text string, err error) {
	switch {
	case value[0] == '"':
		err = json.Unmarshal(value, &text)
		return text, err
	case value[0] == '{' && c.Type.IsBinary():
		return hexBytes(value)
	case value[0] != '-' && (value[0] < '0' || value[0] > '9'):
		return "", errors.New("is neither a number nor a string")
	}
	return string(value), nil
}

// literals turns a key's text into two SQL expressions: one to compare the column with, and one whose result looks like the column's.
func literals(c *tabledef.Column, text string) (compared, selected string, err error) {
	if c.Type.IsInteger() || c.Type == tabledef.Year || c.Type == tabledef.Bit {
		return integerLiterals(c, text)
	}
	quoted := fmt.Sprintf("_utf8mb4 X'%x'", text)
	if c.Type.IsBinary() {
		quoted = fmt.Sprintf("X'%x'", text)
	}
	cast := func(format string, args ...any) (string, string, error) {
		expression := fmt.Sprintf("CAST(%s AS %s)", quoted, fmt.Sprintf(format, args...))
		return expression, expression, nil
	}
	switch {
	case c.Type == tabledef.Decimal:
		if !decimalNumber().MatchString(text) {
			return "", "", errors.New("is no decimal number")
		}
		return cast("DECIMAL(%d, %d)", c.Length, max(c.Scale, 0))
	case c.Type == tabledef.Float, c.Type == tabledef.Double:
		return floatLiterals(c, text)
	case c.Type == tabledef.Date, c.Type >= tabledef.UUID:
		return cast("%s", c.Type)
	case c.Type == tabledef.Time:
		return cast("TIME(%d)", max(c.Length, 0))
	case c.Type == tabledef.DateTime, c.Type == tabledef.Timestamp:
		return cast("DATETIME(%d)", max(c.Length, 0))
	case c.Type == tabledef.Binary:
		return cast("BINARY(%d)", max(c.Length, 1, len(text)))
	case c.Type.IsBinary():
		return cast("BINARY")
	case c.Type.HasCharset():
		return quoted, fmt.Sprintf("CONVERT(%s USING %s)", quoted, cmp.Or(c.Charset, "utf8mb4")), nil
	}
	return "", "", fmt.Errorf("is of the type %s, by which no row can be found for sure; load the table with millrace reload", c.Type)
}

// floatLiterals writes the very number that the column would hold. The server compares a FLOAT as a DOUBLE, which 0.1 does not equal.
func floatLiterals(c *tabledef.Column, text string) (compared, selected string, _ error) {
	bits := 64
	if c.Type == tabledef.Float {
		bits = 32
	}
	number, err := strconv.ParseFloat(text, bits)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return "", "", fmt.Errorf("is no number that fits a %s", c.TypeName)
	}
	literal := strconv.FormatFloat(number, 'e', -1, 64)
	return literal, literal, nil
}

// hexBytes reads {"hex":"00ff"}, since a JSON string cannot hold every byte.
func hexBytes(value json.RawMessage) (string, error) {
	var given struct{ Hex *string }
	if json.Unmarshal(value, &given) == nil && given.Hex != nil {
		if content, err := hex.DecodeString(*given.Hex); err == nil {
			return string(content), nil
		}
	}
	return "", errors.New(`is not {"hex":"…"} with pairs of hex digits`)
}

var integerBits = map[tabledef.Type]int{
	tabledef.TinyInt: 8, tabledef.SmallInt: 16, tabledef.MediumInt: 24, tabledef.Int: 32, tabledef.BigInt: 64, tabledef.Year: 12,
}

func integerLiterals(c *tabledef.Column, text string) (compared, selected string, err error) {
	bits := cmp.Or(integerBits[c.Type], max(c.Length, 1)) // The length of a BIT is in bits.
	if c.Unsigned || !c.Type.IsInteger() {
		var n uint64
		n, err = strconv.ParseUint(text, 10, bits)
		compared = strconv.FormatUint(n, 10)
		if c.Type == tabledef.Bit {
			selected = fmt.Sprintf("X'%0*x'", (bits+7)/8*2, n)
		}
	} else {
		var n int64
		n, err = strconv.ParseInt(text, 10, bits)
		compared = strconv.FormatInt(n, 10)
	}
	if err != nil {
		return "", "", fmt.Errorf("is no whole number that fits a %s", c.TypeName)
	}
	return compared, cmp.Or(selected, compared), nil
}
