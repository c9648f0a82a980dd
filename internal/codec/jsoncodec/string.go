package jsoncodec

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

const (
	upperHex = "0123456789ABCDEF"
	// shortEscapes has the letter of each control character that has one.
	shortEscapes = "        btn fr                  "
)

// AppendString appends s as a JSON string with Java's escapes. A byte that is
// not UTF-8 becomes U+FFFD. It may write to dst's spare capacity beyond its result.
func AppendString(dst []byte, s string) []byte {
	dst = append(slices.Grow(dst, len(s)+2), '"')
	for i := 0; i < len(s); {
		// Eight bytes are copied at once, and those before the first special one are kept.
		var word uint64
		if i+8 <= len(s) {
			word = wordAt(s, i)
		} else {
			word = lastWord(s, i)
		}
		special := specialBytes(word)
		dst = binary.LittleEndian.AppendUint64(dst, word)
		if special == 0 {
			i += 8
			continue
		}
		plain := bits.TrailingZeros64(special) / 8
		dst = dst[:len(dst)-8+plain]
		i += plain
		if i >= len(s) {
			break
		}
		if s[i] == '"' {
			dst = append(dst, '\\', '"')
			i++
			continue
		}
		size := unescapedSize(s, i)
		if size > 0 {
			dst = append(dst, s[i:i+size]...)
		} else {
			dst, size = appendEscaped(dst, s[i:])
		}
		i += size
	}
	return append(dst, '"')
}

// appendEscaped writes the first character of s, and returns its size in s.
func appendEscaped(dst []byte, s string) (out []byte, size int) {
	switch r, size := utf8.DecodeRuneInString(s); {
	case r == '"' || r == '\\':
		return append(dst, '\\', s[0]), size
	case r < ' ' && shortEscapes[r] != ' ':
		return append(dst, '\\', shortEscapes[r]), size
	case r < ' ':
		return appendCodeUnit(dst, r), size
	case r > 0xFFFF:
		high, low := utf16.EncodeRune(r)
		return appendCodeUnit(appendCodeUnit(dst, high), low), size
	case len(s) >= 3 && s[0] == 0xED && s[1]&0xE0 == 0xA0 && s[2]&0xC0 == 0x80: // half a surrogate pair, as appendRune stores it
		return appendCodeUnit(dst, 0xD000|rune(s[1]&0x3F)<<6|rune(s[2]&0x3F)), 3
	default:
		return utf8.AppendRune(dst, utf8.RuneError), size
	}
}

func appendCodeUnit(dst []byte, unit rune) []byte {
	return append(dst, '\\', 'u', upperHex[unit>>12&15], upperHex[unit>>8&15], upperHex[unit>>4&15], upperHex[unit&15])
}

// appendRune appends r in UTF-8. Half a surrogate pair is not valid there, but gets three bytes by the
// same rule, so that [AppendString] can write the original escape again, as Java does.
func appendRune(dst []byte, r rune) []byte {
	if utf16.IsSurrogate(r) {
		return append(dst, 0xED, 0x80|byte(r>>6&0x3F), 0x80|byte(r&0x3F))
	}
	return utf8.AppendRune(dst, r)
}

// unescapedSize returns the length of the run of two- and three-byte characters
// at i. Java escapes the longer ones.
func unescapedSize(s string, i int) int {
	end := i
	for end < len(s) && s[end] >= utf8.RuneSelf {
		_, size := utf8.DecodeRuneInString(s[end:])
		if size != 2 && size != 3 {
			break
		}
		end += size
	}
	return end - i
}

// plainEnd returns the position, from i on, of the first quote, backslash,
// control character or byte beyond ASCII, or len(s). It tests eight at a time.
func plainEnd(s string, i int) int {
	for ; i+8 <= len(s); i += 8 {
		if special := specialBytes(wordAt(s, i)); special != 0 {
			return i + bits.TrailingZeros64(special)/8
		}
	}
	for i < len(s) && s[i]-' ' < utf8.RuneSelf-' ' && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i
}

// specialBytes sets the high bit of the first byte that plainEnd stops at, and perhaps of later ones.
func specialBytes(word uint64) uint64 {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	return (word | (word - ones*' ') | (word ^ ones*'"' - ones) | (word ^ ones*'\\' - ones)) & highBits
}

func wordAt(s string, i int) uint64 { return binary.LittleEndian.Uint64(asBytes(s[i : i+8])) }

// lastWord is wordAt for fewer than eight bytes, which it pads with zeros.
func lastWord(s string, i int) (word uint64) {
	if len(s) >= 8 {
		return wordAt(s, len(s)-8) >> (8 * uint(i+8-len(s)) & 63)
	}
	for j := len(s) - 1; j >= i; j-- {
		word = word<<8 | uint64(s[j])
	}
	return word
}

// asText and asBytes share memory, which must not change afterwards.
func asText(b []byte) string  { return unsafe.String(unsafe.SliceData(b), len(b)) }
func asBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
