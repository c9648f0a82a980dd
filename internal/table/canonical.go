package table

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
)

// NullText stands for NULL among canonical texts. No value has this text, since it is not UTF-8.
const NullText = "\xff"

// The patterns by which both Go and the views' SQL tell the forms of a value apart.
const (
	IntegerPattern     = `^-?[0-9]{1,19}$`
	PlainNumberPattern = `^-?[0-9]+([.][0-9]+)?$`
	NumberPattern      = `^-?[0-9]+([.][0-9]+)?([eE][-+]?[0-9]{1,3})?$`
	// Base64Pattern holds only together with a length that is a multiple of 4.
	Base64Pattern = `^[A-Za-z0-9+/]*={0,2}$`
)

var (
	plainNumberText = regexp.MustCompile(PlainNumberPattern)
	numberText      = regexp.MustCompile(NumberPattern)
)

// Canonical returns one text for all the forms in which a value may have landed, as the views show it in a column of a type.
// That is MySQL's own text without the last zeros of a fraction, with a TIMESTAMP in UTC, a BIT as a number and bytes in hex.
// If the type cannot hold the value, Canonical returns it as it landed, and false.
func (f *Field) Canonical(value json.RawMessage, to Type) (text string, ok bool) {
	if IsNull(value) {
		return NullText, true
	}
	text, ok = f.mysqlText(TextOf(value))
	if ok {
		text, ok = to.Convert(text, f.Type)
	}
	if !ok {
		return TextOf(value), false
	}
	return text, true
}

// mysqlText undoes the form that a value has landed in.
func (f *Field) mysqlText(landed string) (string, bool) {
	switch kind := f.Type.Kind; {
	case kind.HasDate():
		return f.dateTimeText(landed)
	case kind == AsTime:
		return f.timeText(landed)
	case kind == AsBinary:
		content, err := f.decodeBytes(landed)
		return hex.EncodeToString(content), err == nil
	case !kind.IsNumber():
		return landed, true
	case landed == "true":
		return "1", true
	case landed == "false":
		return "0", true
	case f.HoldsBits():
		content, err := base64.StdEncoding.DecodeString(landed)
		slices.Reverse(content)
		return new(big.Int).SetBytes(content).String(), err == nil && len(content) > 0
	case f.MayBeBase64Decimal() && (f.PrefersBase64() || !plainNumberText.MatchString(landed)):
		unscaled, err := base64.StdEncoding.DecodeString(landed)
		if err == nil && len(unscaled) > 0 {
			return string(javafmt.AppendPlainDecimal(nil, unscaled, f.Column.SQLType.Scale)), true
		}
	}
	if f.MayWrap() {
		return Unwrap(landed), true
	}
	return landed, true
}

// HoldsBits reports whether the field has a BIT column as bytes, the lowest first.
func (f *Field) HoldsBits() bool {
	return f.Column != nil && f.Column.SQLType.Name == "bit" && f.Kind == Text
}

// MayBeBase64Decimal reports whether a value may be an unscaled number in base64, under today's settings or earlier ones.
func (f *Field) MayBeBase64Decimal() bool {
	return f.Column != nil && f.Type.Kind.IsNumber() && (f.Column.SQLType.Name == "decimal" || f.Column.Schema.Name == connect.LogicalDecimal)
}

// PrefersBase64 decides about a value such as 1234, which is base64 as well as a number.
func (f *Field) PrefersBase64() bool { return f.Form == Base64Decimal }

func (f *Field) decodeBytes(landed string) ([]byte, error) {
	switch f.Column.BytesAs {
	case connect.BytesAsHex:
		return hex.DecodeString(landed)
	case connect.BytesAsBase64URL:
		return base64.URLEncoding.DecodeString(landed)
	}
	return base64.StdEncoding.DecodeString(landed)
}

// Convert takes MySQL's text of a value of another type, and changes it as an ALTER TABLE would.
func (t Type) Convert(text string, from Type) (string, bool) {
	if from.Kind == AsBinary && t.Kind != AsBinary {
		content, _ := hex.DecodeString(text)
		text = string(content)
	}
	switch {
	case t.Kind == AsBinary && from.Kind != AsBinary:
		return hex.EncodeToString([]byte(text)), true
	case t.Kind == AsJSON, t.Kind.IsNested():
		return canonicalJSON(text), true
	case t.Kind == AsFloat, t.Kind == AsDouble:
		bits := 64
		if from.Kind == AsFloat && t.Kind == AsDouble {
			bits = 32
		}
		number, err := strconv.ParseFloat(text, bits)
		return strconv.FormatFloat(number, 'g', -1, 64), err == nil && numberText.MatchString(text)
	case t.Kind.IsNumber():
		return t.exactNumber(text)
	case t.Kind.HasDate():
		return t.dateTime(text)
	}
	return text, true
}

// exactNumber rounds a number to the type's scale, and fails if it is out of range.
func (t Type) exactNumber(text string) (string, bool) {
	_, notSmall := strconv.ParseInt(text, 10, 32)
	if notSmall == nil && t.Kind != AsBoolean && len(text) <= t.wholeDigits() {
		return text, true
	}
	if t.holdsAsWritten(text) {
		return trimFraction(text), true
	}
	if !numberText.MatchString(text) {
		return "", false
	}
	exact, _ := new(big.Rat).SetString(text)
	rounded := trimFraction(exact.FloatString(t.Scale))
	if rounded == "-0" {
		rounded = "0"
	}
	switch t.Kind {
	case AsBoolean:
		return rounded, rounded == "0" || rounded == "1"
	case AsInt:
		_, err := strconv.ParseInt(rounded, 10, 32)
		return rounded, err == nil
	case AsBigInt:
		_, err := strconv.ParseInt(rounded, 10, 64)
		return rounded, err == nil
	}
	whole, _, _ := strings.Cut(strings.TrimLeft(rounded, "-0"), ".")
	return rounded, len(whole) <= t.wholeDigits()
}

// holdsAsWritten reports whether a text is a number of at least 1, or at most -1, that needs no rounding and is well within the type's range.
func (t Type) holdsAsWritten(text string) bool {
	whole, fraction, hasPoint := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	isDigits := func(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
	return isDigits(whole) && whole[0] != '0' && len(whole) < t.wholeDigits() && (!hasPoint || isDigits(fraction)) && len(fraction) <= t.Scale
}

func trimFraction(number string) string {
	if !strings.Contains(number, ".") {
		return number
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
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
