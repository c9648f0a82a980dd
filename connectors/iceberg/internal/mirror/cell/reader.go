package cell

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/internal/table"
)

// Reader makes the cells of one Iceberg field from the values of one field of the records. It is safe for concurrent use.
type Reader struct {
	from *table.Field
	to   *datafile.Field
	// fast is nil, or gives up on a value that is not in the usual form.
	fast fastPath
}

type fastPath func(r *Reader, dst datafile.Row, value string) (_ datafile.Row, ok bool)

// NewReader returns the reader for a pair of fields.
func NewReader(from *table.Field, to *datafile.Field) *Reader {
	return &Reader{from: from, to: to, fast: fastPathOf(from, to)}
}

// Append adds the cell for a value in canonical JSON. If the field cannot hold it, Append adds a null and returns false.
func (r *Reader) Append(dst datafile.Row, value string) (_ datafile.Row, ok bool) {
	if value[0] == 'n' {
		return dst.AppendNull(), true
	}
	if r.fast != nil {
		if longer, ok := r.fast(r, dst, value); ok {
			return longer, true
		}
	}
	if longer, ok := r.appendCanonical(dst, value); ok {
		return longer, true
	}
	// Only time.precision.mode=structured does not write a zero date as null itself.
	return dst.AppendNull(), r.from.Type.Kind.HasDate() && isZeroDate(value)
}

func (r *Reader) appendCanonical(dst datafile.Row, value string) (_ datafile.Row, ok bool) {
	target := typeOf(r.to)
	if r.from.Type.Kind.IsNumber() && r.to.Kind == datafile.String {
		target = r.from.Type // This drops the last zeros of a fraction, as a stored number's text does.
	}
	text, ok := r.from.Canonical([]byte(value), target)
	if !ok {
		return dst, false
	}
	return appendText(dst, r.to, text)
}

func isZeroDate(structured string) bool {
	var date struct{ Year, Month, Day int }
	return json.Unmarshal([]byte(structured), &date) == nil && date.Year == 0 && date.Month == 0 && date.Day == 0
}

func fastPathOf(from *table.Field, to *datafile.Field) fastPath {
	kind, target := from.Type.Kind, typeOf(to).Kind
	switch {
	case kind == table.AsJSON && target == table.AsText && from.Column.CompactJSON:
		return (*Reader).appendJSON
	case (kind == table.AsText || kind == table.AsJSON) && target == table.AsText:
		return (*Reader).appendString
	case kind == table.AsTime && target == table.AsText:
		return (*Reader).appendTimeCount
	case kind.IsSpatial() && target == table.AsBinary:
		return (*Reader).appendGeometry
	case from.HoldsBits() && (target == table.AsBigInt || target == table.AsDecimal && to.Scale == 0 && to.Precision >= 19):
		return (*Reader).appendBits
	case from.HoldsBits():
		return nil
	case from.PrefersBase64() && from.MayBeBase64Decimal() && target == table.AsDecimal:
		return (*Reader).appendBase64Decimal
	case from.PrefersBase64():
		return nil
	case kind == table.AsInt && target == table.AsBigInt:
		return (*Reader).appendNumber
	case kind != target:
		return nil
	case kind == table.AsBoolean:
		return (*Reader).appendBool
	case kind.IsNumber():
		return (*Reader).appendNumber
	case kind.HasDate() && from.Layout == nil:
		return (*Reader).appendDateTime
	case kind == table.AsBinary && from.Column.BytesAs == connect.BytesAsBase64:
		return (*Reader).appendBase64
	}
	return nil
}

// unquoted returns what is between a string's quotes, escapes included, and any other value as it is.
func unquoted(value string) string {
	if value[0] == '"' {
		return value[1 : len(value)-1]
	}
	return value
}

func (*Reader) appendString(dst datafile.Row, value string) (datafile.Row, bool) {
	if value[0] != '"' || !strings.Contains(value, `\`) {
		return dst.AppendString(unquoted(value)), true
	}
	dst, mark := dst.Begin()
	return datafile.Row(jsoncodec.AppendUnquoted(dst, value)).End(mark), true
}

func (*Reader) appendBool(dst datafile.Row, value string) (datafile.Row, bool) {
	return dst.AppendBool(value == "true"), value == "true" || value == "false"
}

func (r *Reader) appendNumber(dst datafile.Row, value string) (datafile.Row, bool) {
	text := unquoted(value)
	// A string with another character may be base64, and a negative number may stand for one from 2^63 on.
	if text == "" || value[0] == '"' && !isPlainNumber(text) || text[0] == '-' && r.from.MayWrap() {
		return dst, false
	}
	dst, err := r.to.AppendText(dst, text)
	return dst, err == nil
}

func isPlainNumber(text string) bool {
	for i := range len(text) {
		if c := text[i]; c-'0' > 9 && c != '.' && c != '-' {
			return false
		}
	}
	return true
}

func appendDecoded(dst []byte, value string) (_ []byte, ok bool) {
	dst, err := base64.StdEncoding.AppendDecode(dst, []byte(unquoted(value)))
	return dst, err == nil
}

func (*Reader) appendBase64(dst datafile.Row, value string) (datafile.Row, bool) {
	dst, mark := dst.Begin()
	dst, ok := appendDecoded(dst, value)
	return dst.End(mark), ok
}

func (r *Reader) appendBase64Decimal(dst datafile.Row, value string) (datafile.Row, bool) {
	var buffer [24]byte
	unscaled, ok := appendDecoded(buffer[:0], value)
	if !ok {
		return dst, false
	}
	dst, err := r.to.AppendUnscaled(dst, unscaled, r.from.Column.SQLType.Scale)
	return dst, err == nil
}

func (*Reader) appendBits(dst datafile.Row, value string) (datafile.Row, bool) {
	var buffer [12]byte
	bits, ok := appendDecoded(buffer[:0], value)
	n := int64(binary.LittleEndian.Uint64(buffer[:]))
	return dst.AppendInt(n), ok && len(bits) > 0 && len(bits) <= 8 && n >= 0
}

// appendGeometry writes what a SELECT returns: the SRID in four bytes, and then the WKB.
func (*Reader) appendGeometry(dst datafile.Row, value string) (datafile.Row, bool) {
	var buffer [4]jsoncodec.Member
	members, _ := jsoncodec.AppendMembers(buffer[:0], value)
	var srid int64
	var wkb string
	for _, m := range members {
		switch m.Name {
		case `"srid"`:
			srid, _ = strconv.ParseInt(m.Value, 10, 64) // An SRID of 0 is written as null.
		case `"wkb"`:
			wkb = m.Value
		}
	}
	if !strings.HasPrefix(wkb, `"`) {
		return dst, false
	}
	dst, mark := dst.Begin()
	dst, ok := appendDecoded(binary.LittleEndian.AppendUint32(dst, uint32(srid)), wkb)
	return dst.End(mark), ok
}
