package cell

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
)

// appendJSON writes a document as a SELECT prints it. From the binlog it comes without spaces,
// with capitals in its escapes, and with every binary digit of a large or small double.
func (*Reader) appendJSON(dst datafile.Row, value string) (datafile.Row, bool) {
	if value[0] != '"' {
		return dst, false
	}
	// The document is unquoted at the end of dst, printed after that, and then moved to its place.
	start := len(dst)
	unquoted := jsoncodec.AppendUnquoted(dst, value)
	printed := appendPrinted(unquoted, unquoted[start:])
	dst, mark := datafile.Row(printed[:start]).Begin()
	return append(dst, printed[len(unquoted):]...).End(mark), len(unquoted) > start
}

func appendPrinted(dst, document []byte) []byte {
	for i := 0; i < len(document); {
		end := i + 1
		switch c := document[i]; {
		case c == '"':
			dst, end = appendPrintedString(dst, document, i)
		case c == ',' || c == ':':
			dst = append(dst, c, ' ')
		case c-'0' < 10:
			for end < len(document) && isOfNumber(document[end]) {
				end++
			}
			dst = appendPrintedNumber(dst, document[i:end])
		case c != ' ':
			dst = append(dst, c)
		}
		i = end
	}
	return dst
}

func isOfNumber(c byte) bool { return c-'0' < 10 || c == '.' || c == 'e' || c == '-' || c == '+' }

func appendPrintedString(dst, document []byte, start int) (_ []byte, end int) {
	shift, escaped := len(dst)-start, false
	for end = start + 1; end < len(document) && document[end] != '"'; end++ {
		if document[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	end = min(end+1, len(document))
	dst = append(dst, document[start:end]...)
	for i := start; escaped && i+5 < end; i++ {
		if document[i] != '\\' {
			continue
		}
		if document[i+1] == 'u' {
			dst[shift+i+5] |= 0x20 // Only control characters are escaped so, and only their last digit can be a letter.
		}
		i++
	}
	return dst, end
}

// appendPrintedNumber shortens a number that has exactly the digits of a double, if it has too many to be anything else.
func appendPrintedNumber(dst, number []byte) []byte {
	const longestInteger = len("18446744073709551615")
	if len(number) <= longestInteger {
		return append(dst, number...)
	}
	_, fraction, _ := bytes.Cut(number, []byte("."))
	v, err := strconv.ParseFloat(string(number), 64)
	switch {
	case err != nil, bytes.HasSuffix(fraction, []byte("0")), strconv.FormatFloat(v, 'f', len(fraction), 64) != string(number):
		return append(dst, number...)
	case v < 1e-15, v >= 1e15 && v == math.Trunc(v):
		return append(dst, strings.Replace(strconv.FormatFloat(v, 'e', -1, 64), "+", "", 1)...)
	}
	return strconv.AppendFloat(dst, v, 'f', -1, 64)
}
