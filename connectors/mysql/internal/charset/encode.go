package charset

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/packed"
)

// Fit returns text as it reads after being stored: a character that c lacks becomes "?".
func (c *Charset) Fit(text string) string {
	if c.keeps != nil && isASCII([]byte(text)) {
		return text
	}
	return c.Decode(c.Encode(text))
}

// Encode returns the bytes that the server stores for text. It is slow, and meant for short texts, such as labels.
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
	switch code := writtenAs[c.name][r]; {
	case code != "":
		return append(dst, code...)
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

// codeTables caches, for each legacy charset, the code of each character.
var codeTables sync.Map

func (c *Charset) codes() map[rune]string {
	if known, found := codeTables.Load(c); found {
		return known.(map[rune]string)
	}
	codes := c.lowestCodes(neverWritten[c.name])
	codeTables.Store(c, codes)
	return codes
}

// lowestCodes maps each character to the lowest code that decodes to it, leaving out the codes in except.
func (c *Charset) lowestCodes(except []idRange) map[rune]string {
	codes := map[rune]string{}
	c.eachCode(func(code []byte, r rune) {
		n := int(packed.BigEndian(code))
		if codes[r] == "" && !slices.ContainsFunc(except, func(r idRange) bool { return r.first <= n && n <= r.last }) {
			codes[r] = string(code)
		}
	})
	return codes
}

// eachCode visits the characters of up to three bytes, in order.
func (c *Charset) eachCode(visit func(code []byte, r rune)) {
	tryCode := func(code ...byte) {
		if r, size := c.next(code); r != noChar && size == len(code) {
			visit(code, r)
		}
	}
	for code := range 1 << 8 {
		tryCode(byte(code))
	}
	for code := 0x8000; code <= 0xffff && c.maxBytes > 1; code++ {
		tryCode(byte(code>>8), byte(code))
	}
	const thirdPlane = 0x8f // of EUC-JP
	for code := 0xa1a1; code <= 0xfefe && c.maxBytes == 3; code++ {
		tryCode(thirdPlane, byte(code>>8), byte(code))
	}
}
