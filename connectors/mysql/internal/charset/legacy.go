package charset

import (
	"slices"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
)

// run maps count consecutive codes, starting at code, to the runes starting at first.
type run struct {
	code  uint32
	first rune
	count uint32
}

// legacy is a character set that is not a form of Unicode: the nearest standard
// encoding, corrected where MySQL's mapping departs from it.
type legacy struct {
	standard    transform.Transformer // holds no state
	corrections []run
	sizeOf      func(text []byte) int
	// short holds the characters of one and two bytes, by code.
	short func() []uint16
}

func newLegacy(name string, standard encoding.Encoding, maxBytes int, sizeOf func([]byte) int, ids []idRange) *Charset {
	l := &legacy{standard: standard.NewDecoder().Transformer, corrections: corrections[name], sizeOf: sizeOf}
	l.short = sync.OnceValue(func() []uint16 { return l.tabulate(min(maxBytes, 2)) })
	c := &Charset{name: name, maxBytes: maxBytes, next: l.next, collations: ids}
	if len(l.corrections) == 0 || l.corrections[0].code >= utf8.RuneSelf {
		c.keeps = isASCII
	}
	return c
}

func (l *legacy) next(text []byte) (rune, int) {
	size := l.sizeOf(text)
	if size > len(text) {
		return noChar, len(text)
	}
	if size <= 2 {
		if r := l.short()[packed.BigEndian(text[:size])]; r != utf8.RuneError {
			return rune(r), size
		}
	}
	return l.lookUp(text[:size]), size
}

func (l *legacy) tabulate(size int) []uint16 {
	table := make([]uint16, 1<<(8*size))
	for code := range table {
		char := []byte{byte(code >> 8), byte(code)}
		if code <= 0xff {
			char = char[1:]
		}
		table[code] = utf8.RuneError
		if r := l.lookUp(char); r != noChar && r <= 0xffff {
			table[code] = uint16(r)
		}
	}
	return table
}

func (l *legacy) lookUp(char []byte) rune {
	code := uint32(packed.BigEndian(char))
	i, found := slices.BinarySearchFunc(l.corrections, code, func(r run, code uint32) int {
		switch {
		case code < r.code:
			return 1
		case code-r.code >= r.count:
			return -1
		}
		return 0
	})
	if found {
		return l.corrections[i].first + rune(code-l.corrections[i].code)
	}
	return standardRune(l.standard, char)
}

// outputs saves an allocation for each character, as a buffer escapes through Transform.
var outputs = sync.Pool{New: func() any { return new([16]byte) }}

func standardRune(standard transform.Transformer, char []byte) rune {
	out := outputs.Get().(*[16]byte)
	defer outputs.Put(out)
	n, _, err := standard.Transform(out[:], char, true)
	r, size := utf8.DecodeRune(out[:n])
	if err != nil || size != n || r == utf8.RuneError {
		return noChar
	}
	return r
}

func sizeOne([]byte) int { return 1 }

func sizeDouble(text []byte) int {
	if text[0] > 0x80 {
		return 2
	}
	return 1
}

func sizeShiftJIS(text []byte) int {
	if 0xa0 <= text[0] && text[0] <= 0xdf {
		return 1
	}
	return sizeDouble(text)
}

func sizeEUCJP(text []byte) int {
	if text[0] == 0x8f {
		return 3
	}
	return sizeDouble(text)
}

func sizeGB18030(text []byte) int {
	if text[0] > 0x80 && len(text) > 1 && '0' <= text[1] && text[1] <= '9' {
		return 4
	}
	return sizeDouble(text)
}
