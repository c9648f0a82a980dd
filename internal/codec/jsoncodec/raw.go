package jsoncodec

import (
	"math/bits"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// invalid is returned in place of a position if the text is not JSON, or is not canonical. Canonical JSON is
// exactly what the encoder writes, so it can be copied to the output without being decoded.
const invalid = -1

// Lookup reads the value under a path of object keys in the text of a raw JSON
// value, and gives what a lookup in the decoded maps would. An object or array
// comes back as raw JSON. Only a string with an escape in it is allocated; the
// result otherwise shares raw.
func Lookup(raw []byte, path []string) (connect.Value, bool) {
	text := asText(raw)
	for _, key := range path {
		text = member(text, key)
		if text == "" {
			return connect.Value{}, false
		}
	}
	if isContainer(text) {
		return connect.RawJSON(asBytes(text)), true
	}
	s := scanner{text: text}
	v, err := s.scalar()
	return v, err == nil
}

// SplitObject visits the members of an object. It gives up, and returns false, unless the text is canonical JSON without escapes in its names.
// A value is a part of raw.
func SplitObject(raw []byte, visit func(name string, value []byte)) bool {
	s := string(raw)
	for i, separator := 0, byte('{'); at(s, i) == separator && at(s, i+1) == '"'; separator = ',' {
		colon := canonicalStringEnd(s, i+1)
		if at(s, colon) != ':' || strings.Contains(s[i:colon], `\`) {
			return false
		}
		end := canonicalEnd(s, colon+1, 1)
		if end == invalid {
			return false
		}
		visit(s[i+2:colon-1], raw[colon+1:end:end])
		if s[end:] == "}" || s[end:] == "}\n" {
			return true
		}
		i = end
	}
	return false
}

func isContainer(text string) bool { return text != "" && (text[0] == '{' || text[0] == '[') }

// member returns the text of the last value under key, or "".
func member(object, key string) (value string) {
	if at(object, 0) != '{' {
		return ""
	}
	if plainEnd(key, 0) < len(key) {
		var buf [128]byte
		quoted := AppendString(buf[:0], key)
		key = asText(quoted[1 : len(quoted)-1])
	}
	if start := searchMember(object, key); start != invalid {
		return object[start:max(start, canonicalEnd(object, start, 1))]
	}
	for i := 1; at(object, i) == '"'; {
		colon := canonicalStringEnd(object, i)
		if colon == invalid {
			return ""
		}
		end := canonicalEnd(object, colon+1, 1)
		if end == invalid {
			return ""
		}
		if object[i+1:colon-1] == key {
			value = object[colon+1 : end]
		}
		i = end + 1
	}
	return value
}

// searchMember finds the last value under key by a text search, without parsing the other members.
// It returns invalid if it cannot be sure of the result.
//
// A quote after a comma or a brace either opens a name or closes a string. One that closes a string is
// followed by punctuation, so keys that start with punctuation are not searched for. The name cannot
// belong to a nested object if no brace opens before it, or if none closes after it.
func searchMember(object, key string) (start int) {
	if key == "" || strings.IndexByte(",:]}", key[0]) >= 0 {
		return invalid
	}
	start = invalid
	for end := 0; ; {
		found := strings.Index(object[end:], key)
		if found < 0 {
			break
		}
		i := end + found
		end = i + 1
		if before := at(object, i-2); (before == ',' || before == '{') && object[i-1] == '"' && strings.HasPrefix(object[i+len(key):], `":`) {
			start = i + len(key) + 2
		}
	}
	if start == invalid || start >= len(object) ||
		strings.IndexByte(object[1:start], '{') >= 0 && strings.IndexByte(object[start:len(object)-1], '}') >= 0 {
		return invalid
	}
	return start
}

// at returns the byte at i, or 0 outside s.
func at(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

// canonicalEnd returns the end of the value at i if it is canonical JSON, and otherwise invalid.
func canonicalEnd(s string, i, depth int) int {
	switch c := at(s, i); c {
	case '"':
		return canonicalStringEnd(s, i)
	case '{', '[':
		return canonicalContainerEnd(s, i, depth+1)
	case 't':
		return wordEnd(s, i, "true")
	case 'f':
		return wordEnd(s, i, "false")
	case 'n':
		return wordEnd(s, i, "null")
	}
	end, _ := numberEnd(s, i)
	if end == invalid || hasLeadingZero(s[i:end]) {
		return invalid
	}
	return end
}

func hasLeadingZero(number string) bool {
	if number[0] == '-' {
		number = number[1:]
	}
	return len(number) > 1 && number[0] == '0' && number[1]-'0' < 10
}

func canonicalContainerEnd(s string, i, depth int) int {
	isObject := s[i] == '{'
	closer := closerOf(s[i])
	if depth > maxNesting {
		return invalid
	}
	if at(s, i+1) == closer {
		return i + 2
	}
	for {
		if isObject {
			if at(s, i+1) != '"' {
				return invalid
			}
			i = canonicalStringEnd(s, i+1)
			if at(s, i) != ':' {
				return invalid
			}
		}
		i = canonicalEnd(s, i+1, depth)
		if at(s, i) == closer {
			return i + 1
		}
		if at(s, i) != ',' {
			return invalid
		}
	}
}

func canonicalStringEnd(s string, i int) int {
	for i++; ; {
		var special uint64
		for ; i+8 <= len(s); i += 8 { // This is plainEnd inlined, since most strings are short.
			special = specialBytes(wordAt(s, i))
			if special != 0 {
				break
			}
		}
		if special != 0 {
			i += bits.TrailingZeros64(special) / 8
		} else {
			i = plainEnd(s, i)
		}
		var size int
		switch at(s, i) {
		case '"':
			return i + 1
		case '\\':
			size = 2
			if at(s, i+1) != '"' {
				size = canonicalEscapeSize(s[i:])
			}
		default:
			size = unescapedSize(s, i)
		}
		if size == 0 {
			return invalid
		}
		i += size
	}
}

func canonicalEscapeSize(s string) int {
	switch at(s, 1) {
	case '"', '\\', 'b', 't', 'n', 'f', 'r':
		return 2
	}
	unit, ok := codeUnit(s)
	escaped := unit < ' ' && shortEscapes[unit] == ' ' || 0xD800 <= unit && unit <= 0xDFFF
	if ok && escaped && !strings.ContainsAny(s[2:6], "abcdef") {
		return 6
	}
	return 0
}

func wordEnd(s string, i int, word string) int {
	if strings.HasPrefix(s[i:], word) {
		return i + len(word)
	}
	return invalid
}

// numberEnd also reports whether the number has neither fraction nor exponent.
func numberEnd(s string, start int) (end int, whole bool) {
	end = start
	if at(s, end) == '-' {
		end++
	}
	end = digitsEnd(s, end)
	wholeEnd := end
	if at(s, end) == '.' {
		end = digitsEnd(s, end+1)
	}
	if at(s, end)|0x20 == 'e' {
		end++
		if at(s, end) == '+' || at(s, end) == '-' {
			end++
		}
		end = digitsEnd(s, end)
	}
	if end-start > maxNumberLength {
		return invalid, false
	}
	return end, end == wholeEnd
}

func digitsEnd(s string, start int) int {
	end := start
	for at(s, end)-'0' < 10 {
		end++
	}
	if end == start {
		return invalid
	}
	return end
}
