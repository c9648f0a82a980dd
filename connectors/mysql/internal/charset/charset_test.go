package charset

import (
	"math/rand/v2"
	"testing"
	"unicode/utf8"
)

func TestAppend(t *testing.T) {
	for _, c := range []struct {
		name, stored, want string
		intact             bool
	}{
		{"latin1", "\x80\x81\xe9", "€\u0081é", true},
		{"GBK", "a\xd6\xd0", "a中", true},
		{"gbk", "a\xd6", "a\ufffd", false},
		{"gb18030", "\x94\x39\xfc\x36", "😀", true},
		{"sjis", "\xb1\x83\x5c", "ｱソ", true},
		{"swe7", "{", "ä", true},
		{"utf8", "é", "é", true},
		{"utf8mb4", "a\xed\xa0\x80b", "a\ufffdb", false},
		{"utf8mb4", "\ufffd", "\ufffd", true},
		{"utf16", "\xd8\x3d\xde\x00", "😀", true},
		{"utf16le", "\x3d\xd8a\x00", "\ufffda", false},
		{"utf32", "\x00\x11\x00\x00", "\ufffd", false},
	} {
		set, ok := ByName(c.name)
		if !ok {
			t.Fatalf("%s is unknown", c.name)
		}
		if got, intact := set.Append(nil, []byte(c.stored)); string(got) != c.want || intact != c.intact {
			t.Errorf("%+q in %s: got %+q, %v", c.stored, c.name, got, intact)
		}
	}
}

func TestAnyBytesBecomeUTF8AndTheShortcutAgrees(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range all {
		for range 500 {
			stored, limit := make([]byte, random.IntN(7)), 128<<random.IntN(2)
			for i := range stored {
				stored[i] = byte(random.IntN(limit))
			}
			if got, _ := c.Append(nil, stored); !utf8.Valid(got) || c.Decode(stored) != string(got) {
				t.Fatalf("%x in %s: Append gives %+q, and Decode %+q", stored, c.name, got, c.Decode(stored))
			}
		}
	}
}

func TestByCollation(t *testing.T) {
	for id, want := range map[int]string{8: "latin1", 33: "utf8mb3", 63: "binary", 255: "utf8mb4", 1024 + 8: "latin1", 2304: "utf8mb4", 0: "", 1024: ""} {
		var got string
		if set, ok := ByCollation(id); ok {
			got = set.Name()
		}
		if got != want {
			t.Errorf("collation %d is of %q, want %q", id, got, want)
		}
	}
}
