package avroname_test

import (
	"testing"

	"github.com/millrace-cdc/millrace/internal/codec/avroname"
)

// The answers are those of Debezium 3.7's SchemaNameAdjuster.
func TestNamesAreDebeziums(t *testing.T) {
	const escaped = "_u416_u00e9_u4e2d_u009_ud83d_ude00"
	for name, want := range map[string][4]string{
		"1a_b.c-d": {"_1a_b.c_d", "_u0031a_u005fb.c_u002dd", "_1a_b_c_d", "_u0031a_u005fb_u002ec_u002dd"},
		"Жé中\t😀":   {"______", escaped, "______", escaped},
		".x":       {"_x", "_u002ex", "_x", "_u002ex"},
		"_9":       {"_9", "_u005f9", "_9", "_u005f9"},
		"٣a":       {"_٣a", "_u663a", "_٣a", "_u663a"},
	} {
		got := [4]string{
			avroname.Underscores.Schema(name), avroname.Escapes.Schema(name), avroname.Underscores.Field(name), avroname.Escapes.Field(name),
		}
		if got != want || avroname.Unchanged.Field(name) != name {
			t.Errorf("%q gives %q, want %q", name, got, want)
		}
	}
}
