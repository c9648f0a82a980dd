// Package avroname makes names valid for Avro, as Debezium does.
package avroname

import (
	"fmt"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/connect"
)

// Mode is the value of schema.name.adjustment.mode or field.name.adjustment.mode.
type Mode string

// The modes.
const (
	Unchanged   Mode = "none"
	Underscores Mode = "avro"
	Escapes     Mode = "avro_unicode"
)

// Define declares a setting for the mode.
func (m *Mode) Define(d *connect.ConfigDef, setting, doc string) {
	connect.Enum(d, m, setting, doc, Unchanged, Underscores, Escapes).Default(string(Unchanged))
}

// Schema adjusts a schema's name, which keeps its dots.
func (m Mode) Schema(name string) string { return m.adjust(name, true) }

// Field adjusts a field's name.
func (m Mode) Field(name string) string { return m.adjust(name, false) }

func (m Mode) adjust(name string, keepDots bool) string {
	if m == Unchanged {
		return name
	}
	var out []byte
	for i, c := range utf16.Encode([]rune(name)) {
		letter, digit := 'a' <= c|0x20 && c|0x20 <= 'z', '0' <= c && c <= '9'
		switch {
		case letter || i > 0 && (digit || c == '.' && keepDots):
			out = append(out, byte(c))
		case m == Escapes && c <= 0xff: // Debezium's escapes do not all have four digits.
			out = fmt.Appendf(out, "_u00%x", c)
		case m == Escapes:
			out = fmt.Appendf(out, "_u%x", c)
		case i == 0 && unicode.IsDigit(rune(c)):
			out = utf8.AppendRune(append(out, '_'), rune(c))
		default:
			out = append(out, '_')
		}
	}
	return string(out)
}
