package jsoncodec

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/connect"
)

// scanner reads the tokens of one JSON text. Its errors give positions and never
// content, which may be private.
type scanner struct {
	text  string
	pos   int
	depth int
	// arena holds unescaped strings. If it is nil, the heap does.
	arena *connect.Arena
}

func (s *scanner) expected(what string) error {
	return fmt.Errorf("invalid JSON at byte %d: expected %s", s.pos, what)
}

// peek skips white space, and returns the next byte or 0.
func (s *scanner) peek() byte {
	for ; s.pos < len(s.text); s.pos++ {
		if c := s.text[s.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *scanner) accept(text string) bool {
	if !strings.HasPrefix(s.text[s.pos:], text) {
		return false
	}
	s.pos += len(text)
	return true
}

func (s *scanner) atEnd() bool {
	s.peek()
	return s.pos == len(s.text)
}

// each reads the array or object at pos, and calls visit to read each element or member.
func (s *scanner) each(visit func() error) error {
	closer := closerOf(s.text[s.pos])
	if s.depth >= maxNesting {
		return errTooDeep
	}
	s.pos++
	if s.peek() == closer {
		s.pos++
		return nil
	}
	s.depth++
	for {
		if err := visit(); err != nil {
			return err
		}
		switch s.peek() {
		case ',':
			s.pos++
		case closer:
			s.pos++
			s.depth--
			return nil
		default:
			return s.expected("a comma or " + string(closer))
		}
	}
}

// closerOf returns ] for [ and } for {. In ASCII each closing bracket is two after its opening one.
func closerOf(opener byte) byte { return opener + 2 }

var errTooDeep = fmt.Errorf("the JSON nests deeper than the limit of %d levels", maxNesting)

// key reads a member's name and its colon.
func (s *scanner) key() (string, error) {
	if text, start := s.text, s.pos+1; at(text, start-1) == '"' { // The usual name has no escape, and no space around it.
		if end := plainEnd(text, start); at(text, end) == '"' && at(text, end+1) == ':' {
			s.pos = end + 2
			return text[start:end], nil
		}
	}
	if s.peek() != '"' {
		return "", s.expected("a quoted name")
	}
	name, err := s.quoted()
	if err != nil {
		return "", err
	}
	if s.peek() != ':' {
		return "", s.expected("a colon")
	}
	s.pos++
	return name, nil
}

// skip checks one value and returns its text.
func (s *scanner) skip() (text string, err error) {
	first, start := s.peek(), s.pos
	if end := canonicalEnd(s.text, start, s.depth); end != invalid {
		s.pos = end
		return s.text[start:end], nil
	}
	err = s.skipSlowly(first)
	return s.text[start:s.pos], err
}

func (s *scanner) skipSlowly(first byte) error {
	if first != '{' && first != '[' {
		_, err := s.scalar()
		return err
	}
	return s.each(func() error {
		if first == '{' {
			if _, err := s.key(); err != nil {
				return err
			}
		}
		return s.skipSlowly(s.peek())
	})
}

// scalar reads a string, a boolean, null, or a number along with its literal.
func (s *scanner) scalar() (connect.Value, error) {
	switch c := s.peek(); {
	case c == '"':
		text, err := s.quoted()
		return connect.String(text), err
	case c == 't' && s.accept("true"), c == 'f' && s.accept("false"):
		return connect.Bool(c == 't'), nil
	case c == 'n' && s.accept("null"):
		return connect.Value{}, nil
	}
	if n, end := plainInteger(s.text, s.pos); end != invalid {
		literal := s.text[s.pos:end]
		s.pos = end
		return connect.Int64(n).WithLiteral(literal), nil
	}
	end, whole := numberEnd(s.text, s.pos)
	if end == invalid {
		return connect.Value{}, s.expected(fmt.Sprintf("a value (a number may have %d characters)", maxNumberLength))
	}
	literal := s.text[s.pos:end]
	s.pos = end
	for hasLeadingZero(literal) { // not JSON, but Java reads it
		literal = strings.Replace(literal, "0", "", 1)
	}
	if whole {
		if n, ok := parseInt64(literal); ok {
			return connect.Int64(n).WithLiteral(literal), nil
		}
	}
	f, _ := strconv.ParseFloat(literal, 64) // out of range is infinite, and the literal keeps the digits
	return connect.Float64(f).WithLiteral(literal), nil
}

// plainInteger reads the usual number in one pass: one of up to 18 digits, with no sign, leading zero, fraction or exponent.
func plainInteger(s string, start int) (n int64, end int) {
	for end = start; end < len(s) && s[end]-'0' < 10; end++ {
		n = n*10 + int64(s[end]-'0')
	}
	if next, digits := at(s, end), end-start; digits == 0 || digits > 18 || digits > 1 && s[start] == '0' || next == '.' || next|0x20 == 'e' {
		return 0, invalid
	}
	return n, end
}

// parseInt64 reads a valid JSON integer. Unlike strconv it allocates no error.
func parseInt64(literal string) (n int64, ok bool) {
	digits, negative := strings.CutPrefix(literal, "-")
	if len(digits) > 19 {
		return 0, false
	}
	var size uint64
	for i := range len(digits) {
		size = size*10 + uint64(digits[i]-'0')
	}
	if negative {
		return -int64(size), size <= 1<<63
	}
	return int64(size), size < 1<<63
}

// quoted reads the string at pos. One without escapes shares the text.
func (s *scanner) quoted() (string, error) {
	text, start, escaped := s.text, s.pos+1, false
	end := plainEnd(text, start)
	for at(text, end) != '"' {
		if isEscapedQuote(text, end) {
			end, escaped = plainEnd(text, end+2), true
			continue
		}
		s.pos = end
		r, size := utf8.DecodeRuneInString(text[end:])
		switch {
		case r == '\\':
			_, size = readEscape(text[end:])
			if size == 0 {
				return "", s.expected("a valid escape")
			}
			escaped = true
		case size == 0 || r < ' ':
			return "", s.expected("a closing quote")
		case size == 1:
			return "", s.expected("UTF-8")
		}
		end = plainEnd(text, end+size)
	}
	s.pos = end + 1
	if escaped {
		return s.unescape(text[start:end]), nil
	}
	return text[start:end], nil
}

// isEscapedQuote finds by far the most common escape, since strings often hold JSON.
func isEscapedQuote(s string, i int) bool { return at(s, i) == '\\' && at(s, i+1) == '"' }

func (s *scanner) unescape(content string) string {
	var out []byte
	if s.arena != nil {
		out = s.arena.Buffer(len(content))[:0]
	} else {
		out = make([]byte, 0, len(content))
	}
	return asText(appendUnescaped(out, content))
}

// appendUnescaped may write to dst's spare capacity beyond its result.
func appendUnescaped(dst []byte, content string) []byte {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	dst = slices.Grow(dst, len(content))
	for i := 0; i < len(content); {
		switch {
		case isEscapedQuote(content, i):
			dst, i = append(dst, '"'), i+2
		case content[i] == '\\':
			r, size := readEscape(content[i:])
			dst, i = appendRune(dst, r), i+size
		case i+8 <= len(content): // Eight bytes are copied at once, and those before the first backslash are kept.
			word := wordAt(content, i)
			zeroed := word ^ ones*'\\'
			plain := bits.TrailingZeros64((zeroed-ones)&^zeroed&highBits) / 8
			dst, i = binary.LittleEndian.AppendUint64(dst, word)[:len(dst)+plain], i+plain
		default:
			dst, i = append(dst, content[i]), i+1
		}
	}
	return dst
}

// readEscape reads the escape that s starts with. Its size is 0 if it is invalid.
func readEscape(s string) (r rune, size int) {
	switch c := at(s, 1); c {
	case '"', '\\', '/':
		return rune(c), 2
	case 'b', 't', 'n', 'f', 'r':
		return rune(strings.IndexByte(shortEscapes, c)), 2
	}
	unit, ok := codeUnit(s)
	if !ok {
		return 0, 0
	}
	if low, ok := codeUnit(s[6:]); ok {
		if pair := utf16.DecodeRune(unit, low); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return unit, 6
}

// codeUnit reads \u and four hexadecimal digits.
func codeUnit(s string) (unit rune, ok bool) {
	if len(s) < 6 || s[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(n), err == nil
}
