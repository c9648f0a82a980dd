package ddl

import (
	"strconv"
	"strings"
)

type tokenKind uint8

const (
	tokEnd    tokenKind = iota
	tokWord             // a keyword or a bare name
	tokName             // a quoted name
	tokString           // a quoted string
	tokNumber
	tokHex
	tokBits
	tokSymbol   // any other single byte
	tokUnclosed // a quote or comment that never ends
)

type token struct {
	text  string
	start int
	kind  tokenKind
	// versioned is set inside a /*! ... */ comment.
	versioned bool
}

func (t token) end() int { return t.start + len(t.text) }

// is reports whether t is the given keyword or symbol.
func (t token) is(text string) bool {
	return len(t.text) == len(text) && strings.EqualFold(t.text, text)
}

func (t token) isAny(texts ...string) bool {
	for _, text := range texts {
		if t.is(text) {
			return true
		}
	}
	return false
}

type lexer struct {
	sql       string
	ctx       Context
	pos       int
	versioned bool
	// nameEnd is where the last name ended, and dotEnd where a dot after it did:
	// in db.1e2, neither .1e2 nor 1e2 is a number.
	nameEnd, dotEnd int
}

func newLexer(sql string, ctx Context) lexer {
	return lexer{sql: sql, ctx: ctx, nameEnd: -1, dotEnd: -1}
}

func (l *lexer) next() token {
	l.skipBlanks()
	kind, size := l.measure(l.sql[l.pos:])
	t := token{kind: kind, text: l.sql[l.pos : l.pos+size], start: l.pos, versioned: l.versioned}
	l.pos += size
	if kind == tokWord || kind == tokName {
		l.nameEnd = l.pos
	} else if t.text == "." && t.start == l.nameEnd {
		l.dotEnd = l.pos
	}
	return t
}

func (l *lexer) measure(s string) (tokenKind, int) {
	switch {
	case s == "":
		return tokEnd, 0
	case strings.HasPrefix(s, "/*"):
		return tokUnclosed, len(s)
	case s[0] == '`', s[0] == '"' && l.ctx.SQLMode&ANSIQuotes != 0:
		return measureQuoted(s, tokName, false)
	case s[0] == '\'', s[0] == '"':
		return measureQuoted(s, tokString, l.ctx.SQLMode&NoBackslashEscapes == 0)
	case l.pos == l.dotEnd && isWordByte(s[0]):
		return tokWord, span(s, isWordByte)
	case isDigit(s[0]), s[0] == '.' && len(s) > 1 && isDigit(s[1]) && l.pos != l.nameEnd:
		return measureNumber(s)
	case len(s) > 1 && s[1] == '\'' && s[0]|0x20 == 'x':
		kind, size := measureQuoted(s[1:], tokHex, false)
		return kind, size + 1
	case len(s) > 1 && s[1] == '\'' && s[0]|0x20 == 'b':
		kind, size := measureQuoted(s[1:], tokBits, false)
		return kind, size + 1
	case isWordByte(s[0]):
		return tokWord, span(s, isWordByte)
	}
	return tokSymbol, 1
}

func measureQuoted(s string, kind tokenKind, backslashes bool) (tokenKind, int) {
	for i := 1; i < len(s); i++ {
		switch {
		case s[i] == '\\' && backslashes, s[i] == s[0] && i+1 < len(s) && s[i+1] == s[0]:
			i++
		case s[i] == s[0]:
			return kind, i + 1
		}
	}
	return tokUnclosed, len(s)
}

// measureNumber also finds names, since those may begin with digits.
func measureNumber(s string) (tokenKind, int) {
	word := span(s, isWordByte)
	if word > 2 && s[:2] == "0x" && span(s[2:], isHexDigit) == word-2 {
		return tokHex, word
	}
	if word > 2 && s[:2] == "0b" && strings.Trim(s[2:word], "01") == "" {
		return tokBits, word
	}
	n := span(s, isDigit)
	if strings.HasPrefix(s[n:], ".") {
		n += 1 + span(s[n+1:], isDigit)
	}
	if exponent := measureExponent(s[n:]); exponent > 0 {
		return tokNumber, n + exponent
	}
	if word > n {
		return tokWord, word
	}
	return tokNumber, n
}

func measureExponent(s string) int {
	if len(s) < 2 || s[0]|0x20 != 'e' {
		return 0
	}
	n := 1
	if s[1] == '+' || s[1] == '-' {
		n++
	}
	if digits := span(s[n:], isDigit); digits > 0 {
		return n + digits
	}
	return 0
}

func (l *lexer) skipBlanks() {
	for l.pos < len(l.sql) {
		switch s := l.sql[l.pos:]; {
		case s[0] <= ' ':
			l.pos++
		case s[0] == '#', strings.HasPrefix(s, "--") && (len(s) == 2 || s[2] <= ' '):
			l.pos += span(s, func(c byte) bool { return c != '\n' })
		case l.versioned && strings.HasPrefix(s, "*/"):
			l.pos += len("*/")
			l.versioned = false
		case strings.HasPrefix(s, "/*"):
			if !l.skipComment(s) {
				return
			}
		default:
			return
		}
	}
}

// skipComment skips a comment. Of a /*! ... */ comment whose content the server runs, it skips only the opening.
func (l *lexer) skipComment(s string) (closed bool) {
	if opening := l.versionOpening(s); opening > 0 {
		l.pos += opening
		l.versioned = true
		return true
	}
	end := strings.Index(s[2:], "*/")
	if end >= 0 {
		l.pos += end + len("/**/")
	}
	return end >= 0
}

// versionOpening returns the size of /*!80023 or the like, if the server runs
// what follows it.
func (l *lexer) versionOpening(s string) int {
	n := len("/*!")
	onlyMariaDB := l.ctx.MariaDB && strings.HasPrefix(s, "/*M!")
	if onlyMariaDB {
		n++
	} else if !strings.HasPrefix(s, "/*!") {
		return 0
	}
	digits := min(span(s[n:], isDigit), 6)
	if digits < 5 {
		return n
	}
	version, _ := strconv.Atoi(s[n : n+digits])
	onlyMySQL := !onlyMariaDB && 50700 <= version && version <= 99999
	if l.ctx.Version != 0 && version > l.ctx.Version || l.ctx.MariaDB && onlyMySQL {
		return 0
	}
	return n + digits
}

func span(s string, in func(byte) bool) int {
	n := 0
	for n < len(s) && in(s[n]) {
		n++
	}
	return n
}

func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isHexDigit(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }

func isWordByte(c byte) bool {
	return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c == '$' || c >= 0x80
}
