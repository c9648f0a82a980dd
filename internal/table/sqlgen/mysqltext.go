package sqlgen

import (
	"fmt"
	"math"
	"math/big"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/internal/table"
)

// converter writes [table.Field.Canonical] in SQL, in two steps: from a landed text to MySQL's text, and from that to a
// column's type. The first step gives NULL only for NULL, so a NULL from the second shows a value that cannot be read.
// Its methods take texts that are names in the query.
type converter struct {
	sql   Dialect
	steps *steps
	// zone is the one in which TIMESTAMP columns are shown.
	zone javatime.Zone
	// files is nil unless the texts are from Parquet or Avro, in which bytes come in hex and decimals as numbers.
	files *filesTable
}

// unreadable is a text that no type but text accepts.
const unreadable = "'?'"

func (c *converter) let(expression string) string { return c.steps.let(expression) }

func (c *converter) matching(text, pattern string) string {
	return onlyIf(c.sql.matches(text, pattern), text)
}

// group returns what the pattern's first group matches, or an empty text. Hive gives NULL for a group that is optional.
func (c *converter) group(text, pattern string) string {
	return "regexp_extract(" + text + ", " + c.sql.literal(pattern) + ", 1)"
}

func orUnreadable(value, text string) string {
	return coalesce(value, onlyIf(text+" IS NOT NULL", unreadable))
}

// mysqlText undoes the form in which a field has landed, for a column of some type.
func (c *converter) mysqlText(text string, f *table.Field, to table.Type) string {
	switch kind := f.Type.Kind; {
	case kind.HasDate():
		text = c.dateTimeText(text, f)
	case kind == table.AsTime:
		text = c.timeText(text, f)
	case kind == table.AsBinary:
		text = orUnreadable(c.hexOf(text, f), text)
	case kind.IsNumber():
		text = c.numberText(text, f)
	}
	return c.alter(text, f.Type, to)
}

// alter changes MySQL's text where an ALTER TABLE between two types does.
func (c *converter) alter(text string, from, to table.Type) string {
	switch {
	case from.Kind == table.AsBinary && to.Kind != table.AsBinary:
		text = c.let(text)
		return orUnreadable(c.sql.textOfBytes(c.bytesOf(text)), text)
	case from.Kind != table.AsBinary && to.Kind == table.AsBinary:
		return "hex(" + c.sql.bytesOfText(text) + ")"
	case from.Kind == table.AsFloat && to.Kind == table.AsDouble:
		text = c.let(text)
		return coalesce(asText(cast(cast(c.sql.tryNumber(c.steps, text, to), "FLOAT"), "DOUBLE")), text)
	}
	return text
}

func (c *converter) bytesOf(hex string) string {
	return "unhex(" + onlyIf(hex+" <> "+unreadable, hex) + ")"
}

// hexOf gives NULL for a text that is not in the field's encoding.
func (c *converter) hexOf(text string, f *table.Field) string {
	switch {
	case c.files != nil && f.Schema.Type == connect.TypeBytes:
		return text
	case f.Type.Kind != table.AsBinary: // BytesAs does not concern decimals and bits.
	case f.Column.BytesAs == connect.BytesAsHex:
		return onlyIf(c.sql.matches(text, `^[0-9A-Fa-f]*$`)+" AND length("+text+") % 2 = 0", text)
	case f.Column.BytesAs == connect.BytesAsBase64URL:
		text = c.let("translate(" + text + ", '-_', '+/')")
	}
	return "hex(" + c.sql.bytesOfBase64(onlyIf(c.sql.matches(text, table.Base64Pattern)+" AND length("+text+") % 4 = 0", text)) + ")"
}

func (c *converter) numberText(text string, f *table.Field) string {
	switch {
	case f.Type.Kind == table.AsBoolean, f.Column != nil && f.Column.SQLType.Name == "tinyint":
		return fmt.Sprintf("CASE lower(%[1]s) WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE %[1]s END", text)
	case f.HoldsBits():
		return orUnreadable(c.numberOfBits(c.let(c.hexOf(text, f))), text)
	case c.files != nil && c.files.field(f.RowName).isUnscaled:
		landed := fileTypeOf(f.Schema)
		return orUnreadable(c.decimalOfHex(text, connect.SQLType{Precision: landed.precision, Scale: landed.scale}), text)
	case f.MayBeBase64Decimal() && c.files == nil:
		encoded := text
		if !f.PrefersBase64() {
			encoded = c.let(onlyIf("NOT "+c.sql.matches(text, table.PlainNumberPattern), text))
		}
		text = coalesce(c.decimalOfHex(c.let(c.hexOf(encoded, f)), f.Column.SQLType), text)
	}
	if !f.MayWrap() {
		return text
	}
	text = c.let(text)
	const twoTo64 = "CAST('18446744073709551616' AS DECIMAL(20,0))"
	return coalesce(c.sql.exactText(cast(c.matching(text, `^-[0-9]{1,19}$`), "DECIMAL(20,0)")+" + "+twoTo64), text)
}

func (c *converter) numberOfBits(hex string) string {
	padded := c.let(onlyIf("length("+hex+") BETWEEN 2 AND 16", "rpad("+hex+", 16, '0')"))
	var reversed []string
	for at := 15; at > 0; at -= 2 {
		reversed = append(reversed, substr(padded, at, 2))
	}
	return c.group(c.digitsOfHex(c.let(concat(reversed...)), 2, "0").text, `^0*([0-9]+)$`)
}

// decimalOfHex reads an unscaled number in two's complement.
func (c *converter) decimalOfHex(hex string, sqlType connect.SQLType) string {
	words := int(math.Ceil((float64(sqlType.Precision)*math.Log2(10) + 1) / wordBits))
	isNegative := substr(hex, 1, 1) + " >= '8'"
	// A negative number is the one with all bits inverted, plus one.
	magnitude := ifElse(isNegative, "translate("+hex+", '0123456789ABCDEF', 'FEDCBA9876543210')", hex)
	padded := c.let(onlyIf(fmt.Sprintf("length(%s) BETWEEN 2 AND %d", hex, words*wordDigits), fmt.Sprintf("lpad(%s, %d, '0')", magnitude, words*wordDigits)))
	digits := c.digitsOfHex(padded, words, ifElse(isNegative, "1", "0"))
	whole := digits.length - sqlType.Scale
	parts := []string{ifElse(isNegative, "'-'", "''"), c.group(substr(digits.text, 1, whole), `^0*([0-9]+)$`)}
	if sqlType.Scale > 0 {
		parts = append(parts, "'.'", substr(digits.text, whole+1, sqlType.Scale))
	}
	return concat(parts...)
}

// A number in hex is read in words, and summed in limbs of decimal digits. A word times a limb fits the engines' widest DECIMAL.
const (
	wordBits, wordDigits = 32, 8
	limbDigits           = 25
)

// paddedDigits is a number in decimal, with zeros before it up to a length.
type paddedDigits struct {
	text   string
	length int
}

// digitsOfHex returns the sum of a small number and a number of some words. No engine has a function for more than 64 bits.
func (c *converter) digitsOfHex(hex string, words int, plus string) paddedDigits {
	limb := new(big.Int).Exp(big.NewInt(10), big.NewInt(limbDigits), nil)
	weights := make([]*big.Int, words)
	for i := range weights {
		weights[i] = new(big.Int).Lsh(big.NewInt(1), uint(wordBits*(words-1-i)))
	}
	carry, lower := plus, []string{}
	for {
		terms := []string{cast(carry, "DECIMAL(13,0)")}
		for i, weight := range weights {
			part := new(big.Int)
			weight.QuoRem(weight, limb, part)
			if part.Sign() > 0 {
				word := cast(c.sql.numberOfHex(substr(hex, i*wordDigits+1, wordDigits)), "DECIMAL(10,0)")
				terms = append(terms, word+" * "+cast("'"+part.String()+"'", "DECIMAL(25,0)"))
			}
		}
		sum := c.let(fmt.Sprintf("lpad(%s, %d, '0')", c.sql.exactText(strings.Join(terms, " + ")), maxPrecision))
		if weights[0].Sign() == 0 {
			return paddedDigits{c.let(concat(append([]string{sum}, lower...)...)), maxPrecision + limbDigits*len(lower)}
		}
		carry = substr(sum, 1, maxPrecision-limbDigits)
		lower = append([]string{substr(sum, maxPrecision-limbDigits+1, limbDigits)}, lower...)
	}
}

// typed turns MySQL's text into a column's type. It gives NULL for a value that the type cannot hold.
func (c *converter) typed(text string, to table.Type) string {
	switch kind := to.Kind; {
	case kind == table.AsBoolean:
		return "CASE " + text + " WHEN '1' THEN true WHEN '0' THEN false END"
	case kind == table.AsLongDecimal:
		return c.matching(text, table.NumberPattern)
	case kind.IsNumber():
		return c.sql.tryNumber(c.steps, text, to)
	case kind == table.AsDate:
		return cast(substr(c.matching(text, validDateTime), 1, len("2006-01-02")), "DATE")
	case kind == table.AsTimestamp:
		return cast(c.fromUTC(text), "TIMESTAMP")
	case kind == table.AsDateTime:
		return cast(c.matching(text, validDateTime), "TIMESTAMP")
	case kind == table.AsTime:
		return c.group(c.matching(text, table.TimePattern), `^(-?[0-9]+:[0-9]{2}:[0-9]{2}(?:[.][0-9]*[1-9])?)`)
	case kind == table.AsBinary:
		return c.bytesOf(text)
	case kind.IsNested():
		return c.sql.nested(text, to)
	}
	return text
}
