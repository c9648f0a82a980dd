package records

import (
	"encoding/base64"
	"errors"
	"math"
	"strconv"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/internal/codec/valuetext"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
)

var (
	errRange    = errors.New("it is out of the type's range")
	errFraction = errors.New("it has a fraction")
	errDigits   = errors.New("it has more digits than the type keeps")
)

func (e *Encoder) appendPrimitive(dst datafile.Row, f *datafile.Field, schema *connect.Schema, v connect.Value) (datafile.Row, error) {
	switch {
	case f.Kind == datafile.String:
		return e.appendString(dst, schema, v)
	case v.Type() == connect.TypeString:
		return appendParsed(dst, f, v.Text())
	case v.Type() == connect.TypeBoolean && f.Kind == datafile.Boolean:
		return dst.AppendBool(v.Bool()), nil
	case f.Kind == datafile.Date, f.Kind == datafile.Time, f.Kind.IsTimestamp():
		return e.appendTime(dst, f, schema, v)
	case v.Type() == connect.TypeBytes && !isDecimal(schema):
		return appendBytes(dst, f, v.Bytes())
	case !isNumber(schema, v):
		return dst, wrongType(schema, v)
	}
	switch f.Kind {
	case datafile.Int, datafile.Long:
		n, err := e.wholeNumber(schema, v)
		if err == nil && f.Kind == datafile.Int && n != int64(int32(n)) {
			err = errRange
		}
		return dst.AppendInt(n), err
	case datafile.Float, datafile.Double:
		return e.appendFloat(dst, f, schema, v)
	case datafile.Decimal:
		if scale, ok := schema.DecimalScale(); ok {
			return f.AppendUnscaled(dst, v.Bytes(), scale)
		}
		return f.AppendText(dst, e.numberText(schema, v))
	}
	return dst, wrongType(schema, v)
}

func isDecimal(schema *connect.Schema) bool {
	return schema != nil && schema.Name == connect.LogicalDecimal
}

// isInstant reports whether Java holds values of the schema as dates, and so takes them for no number.
func isInstant(schema *connect.Schema) bool {
	return schema != nil && (schema.Name == connect.LogicalDate || schema.Name == connect.LogicalTime || schema.Name == connect.LogicalTimestamp)
}

func isNumber(schema *connect.Schema, v connect.Value) bool {
	t := v.Type()
	return t.IsInteger() && !isInstant(schema) || t.IsFloat() || t == connect.TypeUint64 || t == connect.TypeBytes && isDecimal(schema)
}

// numberText returns all the digits of a number. The text is valid until the next call.
func (e *Encoder) numberText(schema *connect.Schema, v connect.Value) string {
	switch t := v.Type(); {
	case t.IsFloat() && v.Literal() != "":
		return v.Literal()
	case t == connect.TypeUint64:
		e.text = strconv.AppendUint(e.text[:0], v.Uint(), 10)
	default:
		e.text = valuetext.AppendJava(e.text[:0], schema, v)
	}
	return unsafe.String(unsafe.SliceData(e.text), len(e.text))
}

// wholeDigits reads a number's text exactly. It takes 2.0 and 1e3, and refuses 2.75.
var wholeDigits = &datafile.Field{Kind: datafile.Decimal, Precision: 38}

func (e *Encoder) wholeNumber(schema *connect.Schema, v connect.Value) (int64, error) {
	switch {
	case v.Type().IsInteger():
		return v.Int(), nil
	case v.Type() == connect.TypeUint64:
		return 0, connect.ErrUint64
	}
	var buffer [24]byte
	row, err := wholeDigits.AppendText(buffer[:0], e.numberText(schema, v))
	switch {
	case errors.Is(err, datafile.ErrDigitsAfterPoint):
		return 0, errFraction
	case err != nil || len(row.Cell(0)) > 8:
		return 0, errRange
	}
	return row.Cell(0).Int(), nil
}

func (e *Encoder) appendFloat(dst datafile.Row, f *datafile.Field, schema *connect.Schema, v connect.Value) (datafile.Row, error) {
	if v.Type().IsFloat() {
		n, literal := v.Float(), v.Literal()
		fits := f.Kind == datafile.Double || float64(float32(n)) == n || math.IsNaN(n)
		if fits && (literal == "" || len(literal) <= doubleDigits && isNormal(n)) {
			return dst.AppendFloat(n), nil
		}
	}
	return appendFloatText(dst, f, e.numberText(schema, v))
}

// A double keeps any number of up to doubleDigits digits, unless it is very small or very large.
const doubleDigits = 15

func isNormal(n float64) bool { return 1e-300 < math.Abs(n) && math.Abs(n) < 1e300 }

// appendFloatText takes the nearest float or double, if that gives the text's digits again.
func appendFloatText(dst datafile.Row, f *datafile.Field, text string) (datafile.Row, error) {
	bits := 64
	if f.Kind == datafile.Float {
		bits = 32
	}
	n, err := strconv.ParseFloat(text, bits)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return dst, errRange
	case err != nil:
		return dst, errors.New("it is no number")
	case math.IsNaN(n) || math.IsInf(n, 0) || keepsDigits(n, bits, text):
		return dst.AppendFloat(n), nil
	}
	return dst, errDigits
}

func keepsDigits(n float64, bits int, text string) bool {
	var givenBuffer, keptBuffer [40]byte
	given := significantDigits(append(givenBuffer[:0], text...))
	for _, precision := range [...]int{-1, len(given) - 1} { // the shortest form, and one as long as the text, which C's printf gives
		if string(significantDigits(strconv.AppendFloat(keptBuffer[:0], n, 'e', precision, bits))) == string(given) {
			return true
		}
	}
	return false
}

// significantDigits overwrites number.
func significantDigits(number []byte) []byte {
	digits, length := number[:0], 0
	for _, c := range number {
		if c == 'e' || c == 'E' {
			break
		}
		if '1' <= c && c <= '9' || c == '0' && len(digits) > 0 {
			digits = append(digits, c)
			if c != '0' {
				length = len(digits)
			}
		}
	}
	return digits[:length]
}

func appendParsed(dst datafile.Row, f *datafile.Field, text string) (datafile.Row, error) {
	switch f.Kind {
	case datafile.Float, datafile.Double:
		return appendFloatText(dst, f, text)
	case datafile.Binary, datafile.Fixed:
		decoded, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			decoded, err = base64.RawStdEncoding.DecodeString(text)
		}
		if err != nil {
			return dst, errors.New("it is text that is not Base64")
		}
		return appendBytes(dst, f, decoded)
	}
	return f.AppendText(dst, text)
}

func appendBytes(dst datafile.Row, f *datafile.Field, value []byte) (datafile.Row, error) {
	switch {
	case f.Kind != datafile.Binary && f.Kind != datafile.Fixed && f.Kind != datafile.UUID:
		return dst, errors.New("it is of type BYTES")
	case f.Kind != datafile.Binary && len(value) != f.Length:
		return dst, errors.New("it has another length")
	}
	return dst.AppendBytes(value), nil
}

func (e *Encoder) appendString(dst datafile.Row, schema *connect.Schema, v connect.Value) (_ datafile.Row, err error) {
	switch t := v.Type(); {
	case t == connect.TypeString && utf8.ValidString(v.Text()):
		return dst.AppendString(v.Text()), nil
	case t == connect.TypeString:
		return dst, errors.New("it is not UTF-8")
	case t == connect.TypeBoolean:
		return dst.AppendString(strconv.FormatBool(v.Bool())), nil
	case t == connect.TypeFloat64 && v.Literal() != "" && !isWhole(v.Literal()) && keepsDigits(v.Float(), 64, v.Literal()):
		e.text = javafmt.AppendDouble(e.text[:0], v.Float())
	case isNumber(schema, v):
		return dst.AppendString(e.numberText(schema, v)), nil
	case t == connect.TypeArray, hasMembers(v):
		e.text, err = e.json.Append(e.text[:0], schema, v)
	default:
		return dst, wrongType(schema, v)
	}
	return dst.AppendBytes(e.text), err
}

func keyText(key connect.Value) string {
	if key.Type() == connect.TypeString {
		return key.Text()
	}
	return string(valuetext.AppendJava(nil, nil, key))
}

// appendTime takes a number in the unit that its schema names. Any other counts days for a date, and otherwise milliseconds.
func (e *Encoder) appendTime(dst datafile.Row, f *datafile.Field, schema *connect.Schema, v connect.Value) (datafile.Row, error) {
	if !v.Type().IsInteger() && !isNumber(schema, v) {
		return dst, wrongType(schema, v)
	}
	n, err := e.wholeNumber(schema, v)
	if err != nil {
		return dst, err
	}
	var name string
	if schema != nil {
		name = schema.Name
	}
	ticks := max(connect.TimestampTicks(name), connect.TimeTicks(name))
	inDays := name == connect.LogicalDate || name == connect.DebeziumDate || ticks == 0 && f.Kind == datafile.Date
	switch {
	case inDays && n != int64(int32(n)):
		return dst, errRange
	case inDays:
		return f.AppendTime(dst, time.Unix(n*24*3600, 0))
	case ticks == 0:
		ticks = 1000
	}
	return f.AppendTime(dst, time.Unix(n/ticks, n%ticks*(int64(time.Second)/ticks)))
}
