package charset

import (
	"encoding/binary"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/simplifiedchinese"
)

// Fit returns text as it reads after being stored: a character that c lacks becomes "?".
func (c *Charset) Fit(text string) string {
	if c.keeps != nil && isASCII([]byte(text)) {
		return text
	}
	return c.Decode(c.Encode(text))
}

// Encode returns the bytes that the server stores for text. It suits short texts, such as labels.
func (c *Charset) Encode(text string) []byte {
	var out []byte
	for _, r := range text {
		if r > 0xffff && c.maxBytes < 4 {
			r = '?'
		}
		out = c.appendRune(out, r)
	}
	return out
}

func (c *Charset) appendRune(dst []byte, r rune) []byte {
	switch {
	case strings.HasPrefix(c.name, "utf8"), r < utf8.RuneSelf && c.keeps != nil:
		return utf8.AppendRune(dst, r)
	case c.name == "utf32":
		return binary.BigEndian.AppendUint32(dst, uint32(r))
	case c.name == "ucs2", strings.HasPrefix(c.name, "utf16"):
		var order binary.AppendByteOrder = binary.BigEndian
		if c.name == "utf16le" {
			order = binary.LittleEndian
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			dst = order.AppendUint16(dst, unit)
		}
		return dst
	}
	if code, found := c.codes()[r]; found {
		return append(dst, code...)
	}
	if c.name == "gb18030" { // It has four bytes for every other character.
		if code, err := simplifiedchinese.GB18030.NewEncoder().String(string(r)); err == nil {
			return append(dst, code...)
		}
	}
	return append(dst, '?')
}

// codeTables holds, for each legacy charset that has been asked, the lowest code of each character.
var codeTables sync.Map

func (c *Charset) codes() map[rune]string {
	if known, found := codeTables.Load(c); found {
		return known.(map[rune]string)
	}
	codes := map[rune]string{}
	note := func(code ...byte) {
		if r, size := c.next(code); r != noChar && size == len(code) && codes[r] == "" {
			codes[r] = string(code)
		}
	}
	for code := range 1 << 8 {
		note(byte(code))
	}
	for code := 0x8000; code <= 0xffff && c.maxBytes > 1; code++ {
		note(byte(code>>8), byte(code))
	}
	const thirdPlane = 0x8f // of EUC-JP
	for code := 0xa1a1; code <= 0xfefe && c.maxBytes == 3; code++ {
		note(thirdPlane, byte(code>>8), byte(code))
	}
	codeTables.Store(c, codes)
	return codes
}
