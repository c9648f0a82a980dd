package verify

import (
	"bytes"
	"encoding/json"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/internal/table"
)

// nullText stands for NULL. No value has this text, since it is not UTF-8.
const nullText = "\xff"

// canonical returns one text for all the ways in which a column's value may have landed:
// from a snapshot or the binlog, and before or after the column was widened.
func canonical(value json.RawMessage, f *table.Field, to table.Encoding) string {
	if table.IsNull(value) {
		return nullText
	}
	content := table.TextOf(value)
	switch {
	case value[0] == 't':
		content = "1"
	case value[0] == 'f':
		content = "0"
	case f.Column == nil:
	case f.MayWrap():
		content = table.Unwrap(canonicalNumber(content))
	case f.Column.SQLType.Name == "json" && value[0] == '"':
		return canonicalJSON(content)
	case f.Column.SQLType.Name == "timestamp" && value[0] == '"':
		return canonicalInstant(content)
	case f.Column.SQLType.Precision > 0 && f.Form == table.Plain && f.Kind != table.Double:
		content = canonicalNumber(content)
	}
	if factor := f.FactorTo(to); factor > 1 {
		if count, ok := new(big.Int).SetString(content, 10); ok {
			return count.Mul(count, big.NewInt(factor)).String()
		}
	}
	if to.Kind != table.Double {
		return content
	}
	number, err := strconv.ParseFloat(content, 64)
	if err != nil {
		return content
	}
	return strconv.FormatFloat(number, 'g', -1, 64)
}

func trimFraction(number string) string {
	if !strings.Contains(number, ".") {
		return number
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
}

// canonicalInstant keeps the offset from UTC that a transform may have put after the fraction.
func canonicalInstant(moment string) string {
	if sign := strings.LastIndexAny(moment, "+-"); sign > len(time.DateOnly) {
		return trimFraction(moment[:sign]) + moment[sign:]
	}
	return trimFraction(strings.TrimSuffix(moment, "Z"))
}

func canonicalNumber(number string) string {
	_, exponent, scientific := strings.Cut(strings.ToLower(number), "e")
	// A DECIMAL has at most 30 places, and a double's exponent three digits.
	if exact := new(big.Rat); scientific && len(exponent) <= 4 {
		if _, ok := exact.SetString(number); ok {
			places, _ := exact.FloatPrec()
			number = exact.FloatString(places)
		}
	}
	return trimFraction(number)
}

// canonicalJSON undoes the differences in spaces, escapes and numbers between the server's text and the binlog's.
func canonicalJSON(document string) string {
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	var out bytes.Buffer
	for decoder.More() || decoder.InputOffset() < int64(len(strings.TrimRight(document, " \n"))) {
		switch token, err := decoder.Token(); token := token.(type) {
		case json.Number:
			out.WriteString(canonicalNumber(string(token)))
		case string:
			out.WriteString(strconv.Quote(token))
		case json.Delim:
			out.WriteString(token.String())
		case bool:
			out.WriteString(strconv.FormatBool(token))
		default:
			if err != nil {
				return document
			}
			out.WriteString("null")
		}
		out.WriteByte(' ')
	}
	return out.String()
}
