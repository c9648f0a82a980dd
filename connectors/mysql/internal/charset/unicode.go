package charset

import (
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

func nextUTF8(text []byte) (rune, int) {
	r, size := utf8.DecodeRune(text)
	switch {
	case r != utf8.RuneError || size > 1:
		return r, size
	case len(text) >= 3 && text[0] == 0xed && text[1]&0xe0 == 0xa0 && !utf8.RuneStart(text[2]):
		return noChar, 3 // a surrogate, which MySQL stores as one character
	}
	return noChar, 1
}

func nextUTF16(order binary.ByteOrder) nextFunc {
	return func(text []byte) (rune, int) {
		if len(text) < 2 {
			return noChar, len(text)
		}
		r := rune(order.Uint16(text))
		if !utf16.IsSurrogate(r) {
			return r, 2
		}
		if len(text) >= 4 {
			r = utf16.DecodeRune(r, rune(order.Uint16(text[2:])))
			if r != utf8.RuneError {
				return r, 4
			}
		}
		return noChar, 2
	}
}

func nextUTF32(text []byte) (rune, int) {
	if len(text) < 4 {
		return noChar, len(text)
	}
	if r := rune(binary.BigEndian.Uint32(text)); utf8.ValidRune(r) {
		return r, 4
	}
	return noChar, 4
}
