package charset

import "testing"

func TestEncodeAndFit(t *testing.T) {
	for _, c := range []struct{ name, text, stored, fitted string }{
		{"latin1", "a€中", "a\x80?", "a€?"},
		{"ascii", "aé", "a?", "a?"},
		{"swe7", "ä", "{", "ä"},
		{"gbk", "a中😀", "a\xd6\xd0?", "a中?"},
		{"gb18030", "😀", "\x94\x39\xfc\x36", "😀"},
		{"sjis", "ｱソ", "\xb1\x83\x5c", "ｱソ"},
		{"ujis", "あ丂", "\xa4\xa2\x8f\xb0\xa1", "あ丂"},
		{"big5", "卅", "\xa4\xca", "卅"}, // The server writes the higher of its two codes.
		{"utf8mb3", "é😀", "é?", "é?"},
		{"utf8mb4", "😀", "😀", "😀"},
		{"ucs2", "a😀", "\x00a\x00?", "a?"},
		{"utf16le", "😀", "\x3d\xd8\x00\xde", "😀"},
		{"utf32", "a", "\x00\x00\x00a", "a"},
	} {
		set, _ := ByName(c.name)
		if stored, fitted := set.Encode(c.text), set.Fit(c.text); string(stored) != c.stored || fitted != c.fitted {
			t.Errorf("%s in %s is stored as %+q and reads %s", c.text, c.name, stored, fitted)
		}
	}
}
