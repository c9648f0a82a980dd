//go:build servers

package pipeline_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// columnType is a type, with a source of values and the way to compare them.
type columnType struct {
	sql string
	// literal is a default, or "" if the type takes none.
	literal string
	value   func() string
	// selectAs is a format for the column's name. After normalize, which may be nil, MySQL's answer equals text of what landed.
	selectAs  string
	normalize func(stored string) string
	text      func(landed any) string
}

type random struct{ *rand.Rand }

func pick[T any](r random, choices ...T) T { return choices[r.IntN(len(choices))] }

func (r random) columnType() columnType {
	return pick(r, r.integer, r.integer, r.boolean, r.decimal, r.float, r.bits, r.text, r.bytes, r.labels,
		r.date, r.dateTime, r.timestamp, r.duration, r.document)()
}

func plain(landed any) string { return fmt.Sprint(landed) }

func integerOf(landed any) int64 {
	n, _ := landed.(json.Number).Int64()
	return n
}

func bytesOf(landed any) []byte {
	decoded, _ := base64.StdEncoding.DecodeString(landed.(string))
	return decoded
}

func (r random) integer() columnType {
	size, unsigned := pick(r, 0, 1, 2, 3, 4, 4, 4), r.IntN(2) == 0
	sql, spare := []string{"TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT"}[size], []int{56, 48, 40, 32, 0}[size]
	if unsigned {
		sql += pick(r, " UNSIGNED", " ZEROFILL")
	}
	value := func() string {
		bits := pick(r, 0, math.MaxUint64, math.MaxUint64-1, 1<<63, 1<<63-1, r.Uint64())
		if unsigned {
			return fmt.Sprint(bits >> spare)
		}
		return fmt.Sprint(int64(bits) >> spare)
	}
	return columnType{sql: sql, literal: value(), value: value, selectAs: "%s + 0", text: plain}
}

func (r random) boolean() columnType {
	return columnType{
		sql: pick(r, "BOOL", "BIT(1)"), literal: "1", value: func() string { return pick(r, "0", "1") }, selectAs: "%s + 0",
		text: func(landed any) string { return strings.NewReplacer("true", "1", "false", "0").Replace(plain(landed)) },
	}
}

func (r random) digits(count int) string {
	digits := make([]byte, count)
	for i := range digits {
		digits[i] = pick(r, '0', '9', '9', byte('0'+r.IntN(10)))
	}
	return string(digits)
}

func (r random) decimal() columnType {
	precision := pick(r, 1, 65, 1+r.IntN(65))
	scale := r.IntN(min(precision, 30) + 1)
	value := func() string {
		return "'" + pick(r, "0", "-0") + r.digits(precision-scale) + "." + r.digits(scale) + "'"
	}
	return columnType{
		sql: fmt.Sprintf("DECIMAL(%d,%d)", precision, scale), literal: value(), value: value, selectAs: "%s",
		text: func(landed any) string {
			twosComplement := bytesOf(landed)
			unscaled := new(big.Int).SetBytes(twosComplement)
			if twosComplement[0] >= 0x80 {
				unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(twosComplement))))
			}
			return new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
		},
	}
}

func (r random) float() columnType {
	sql, bitSize := pick(r, "FLOAT", "FLOAT", "REAL", "DOUBLE", "FLOAT(12,3)", "DOUBLE(20,5)"), 64
	if sql == "FLOAT" {
		bitSize = 32
	}
	// Both sides become the stored number's shortest text.
	shortest := func(text string) string {
		f, err := strconv.ParseFloat(text, bitSize)
		return fmt.Sprint(f, err)
	}
	return columnType{
		sql: sql, literal: "1.5", selectAs: "%s * 1e0", normalize: shortest, text: func(landed any) string { return shortest(plain(landed)) },
		value: func() string {
			return pick(r, "16777215", "1234567.891", "3.402823466e38", "1e-45", "-1.7976931348623157e308", "5e-324",
				fmt.Sprintf("%.17e", r.NormFloat64()*math.Pow10(r.IntN(40)-20)))
		},
	}
}

func (r random) bits() columnType {
	width := pick(r, 2, 64, 2+r.IntN(63))
	return columnType{
		sql: fmt.Sprintf("BIT(%d)", width), literal: "b'10'", selectAs: "%s + 0",
		value: func() string { return fmt.Sprint(pick(r, 0, math.MaxUint64, r.Uint64()) >> (64 - width)) },
		text: func(landed any) string {
			lowestFirst := bytesOf(landed)
			slices.Reverse(lowestFirst)
			return new(big.Int).SetBytes(lowestFirst).String()
		},
	}
}

func (r random) letters() string {
	var text []rune
	for range r.IntN(9) {
		text = append(text, pick(r, []rune("aZ 0\"'\\/<?\x00\t\né€ßЖ中あ\u2028😀")...))
	}
	return string(text)
}

func (r random) text() columnType {
	c := columnType{
		sql: pick(r, "CHAR(9)", "VARCHAR(300)", "TEXT"), selectAs: "%s", text: plain,
		value: func() string { return fmt.Sprintf("_utf8mb4 X'%x'", r.letters()) },
	}
	if c.sql != "TEXT" {
		c.literal = "'default'"
	}
	c.sql += " CHARSET " + pick(r, "utf8mb4", "utf8mb4", "utf8mb3", "latin1", "gbk", "gb18030", "utf16", "cp1251", "sjis")
	return c
}

func (r random) bytes() columnType {
	return columnType{
		sql: pick(r, "BINARY(9)", "VARBINARY(9)", "BLOB"), selectAs: "HEX(%s)",
		value: func() string { return fmt.Sprintf("X'%016x%s'", pick(r, 0, r.Uint64()), pick(r, "", "00", "20")) },
		text:  func(landed any) string { return fmt.Sprintf("%X", bytesOf(landed)) },
	}
}

func (r random) labels() columnType {
	kind, values := "ENUM", 7
	if r.IntN(2) == 0 {
		kind, values = "SET", 1<<6
	}
	return columnType{
		sql: kind + `('😀', '😎', 'why?', 'it''s', 'a\\b', '中🍎') COLLATE utf8mb4_bin`, literal: "'why?'",
		value: func() string { return fmt.Sprint(r.IntN(values)) }, selectAs: "%s", text: plain,
	}
}

func (r random) day() string {
	return pick(r, "0000-00-00", "0000-03-04", "0001-01-01", "0069-12-31", "0099-12-31", "1582-10-10", "1969-12-31", "9999-12-31",
		fmt.Sprintf("%04d-%02d-%02d", r.IntN(10000), 1+r.IntN(12), 1+r.IntN(28)))
}

// zeroAsNull is the one way in which a landed value differs from MySQL's.
func zeroAsNull(stored string) string {
	if strings.HasPrefix(stored, "0000-00-00") {
		return servers.Null
	}
	return stored
}

func (r random) date() columnType {
	if r.IntN(4) == 0 {
		return columnType{sql: "YEAR", literal: "2000", value: func() string { return pick(r, "0", "1901", "2155") }, selectAs: "%s + 0", text: plain}
	}
	return columnType{
		sql: "DATE", literal: pick(r, "'2000-01-01'", "'0000-00-00'"), value: func() string { return "'" + r.day() + "'" },
		selectAs: "%s", normalize: zeroAsNull,
		text: func(landed any) string { return time.Unix(integerOf(landed)*86400, 0).UTC().Format(time.DateOnly) },
	}
}

// fraction returns a precision, and the layout that prints so many digits of a second.
func (r random) fraction() (digits int, layout string) {
	digits = r.IntN(7)
	return digits, strings.TrimSuffix("."+strings.Repeat("0", digits), ".")
}

func (r random) dateTime() columnType {
	digits, layout := r.fraction()
	return columnType{
		sql: fmt.Sprintf("DATETIME(%d)", digits), literal: fmt.Sprintf("CURRENT_TIMESTAMP(%d)", digits), selectAs: "%s", normalize: zeroAsNull,
		value: func() string {
			if day := r.day(); day != "0000-00-00" {
				return fmt.Sprintf("'%s %s.%s'", day, pick(r, "00:00:00", "23:59:59"), r.digits(digits))
			}
			return "0"
		},
		text: func(landed any) string {
			if digits > 3 {
				return time.UnixMicro(integerOf(landed)).UTC().Format(time.DateTime + layout)
			}
			return time.UnixMilli(integerOf(landed)).UTC().Format(time.DateTime + layout)
		},
	}
}

func (r random) timestamp() columnType {
	digits, layout := r.fraction()
	return columnType{
		sql: fmt.Sprintf("TIMESTAMP(%d)", digits), literal: fmt.Sprintf("CURRENT_TIMESTAMP(%d)", digits), selectAs: "%s", normalize: zeroAsNull,
		value: func() string {
			return pick(r, "0", fmt.Sprintf("FROM_UNIXTIME(%d.%s0)", pick(r, 1, math.MaxInt32, 1+r.IntN(math.MaxInt32)), r.digits(digits)))
		},
		text: func(landed any) string {
			instant, _ := time.Parse(time.RFC3339Nano, plain(landed))
			return instant.Format(time.DateTime + layout)
		},
	}
}

func (r random) duration() columnType {
	digits, _ := r.fraction()
	return columnType{
		sql: fmt.Sprintf("TIME(%d)", digits), literal: "'01:02:03'", text: plain,
		selectAs: "CAST(TIME_TO_SEC(%[1]s) * 1000000 + MICROSECOND(%[1]s) * IF(%[1]s < TIME '00:00:00', -1, 1) AS SIGNED)",
		value: func() string {
			return fmt.Sprintf("'%s%s.%s'", pick(r, "", "-"), pick(r, "00:00:00", "24:00:00", "838:59:58"), r.digits(digits))
		},
	}
}

func (r random) document() columnType {
	return columnType{
		sql: "JSON", selectAs: "%s", normalize: normalizeJSON, text: func(landed any) string { return normalizeJSON(plain(landed)) },
		value: func() string {
			member := func() string {
				return pick(r, "18446744073709551615", "-9223372036854775808", "4294967295", "0.1e0", "1e-300", "12345678901234567890.123456789",
					"NULL", "TRUE", "DATE '0001-01-01'", "X'cafe'", fmt.Sprintf("_utf8mb4 X'%x'", r.letters()))
			}
			return pick(r, "'null'", fmt.Sprintf("JSON_OBJECT('b', %s, 'a', JSON_ARRAY(%s, %s))", member(), member(), member()))
		},
	}
}

// normalizeJSON gives a document one spelling. A number of more than 30 digits is a double that is written out in full.
func normalizeJSON(document string) string {
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	var tokens []string
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		if number, isNumber := token.(json.Number); isNumber && (len(number) > 30 || strings.Contains(plain(number), "e")) {
			token, _ = number.Float64()
		}
		tokens = append(tokens, fmt.Sprintf("%#v", token))
	}
	return strings.Join(tokens, " ")
}
