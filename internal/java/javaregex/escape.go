package javaregex

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

const (
	wordCharacter = `[0-9A-Z_a-z]`
	wordBoundary  = `(?<=` + wordCharacter + `)(?!` + wordCharacter + `)|(?<!` + wordCharacter + `)(?=` + wordCharacter + `)`
)

// escape reads what follows a backslash outside a class.
func (t *translator) escape() string {
	switch {
	case t.accept("A"), t.accept("G"):
		return `\A`
	case t.accept("z"):
		return `\z`
	case t.accept("Z"):
		return t.endOfLastLine()
	case t.accept("b"):
		return "(?:" + wordBoundary + ")"
	case t.accept("B"):
		return "(?!" + wordBoundary + ")"
	case t.accept("R"):
		return `(?:\r\n|` + shorthandSet('v').String() + ")"
	case t.accept("X"):
		return `\X`
	case t.accept("k<"):
		name := t.until('>')
		if _, ok := t.groupByName[name]; !ok {
			t.fail(fmt.Sprintf("no earlier group is named %q", name))
		}
		return t.backReference(t.groupByName[name])
	case len(t.rest) > 0 && '1' <= t.rest[0] && t.rest[0] <= '9':
		group := int(t.next() - '0')
		for len(t.rest) > 0 && isDecimalDigit(t.rest[0]) && group*10+int(t.rest[0]-'0') <= t.groups {
			group = group*10 + int(t.next()-'0')
		}
		return t.backReference(group)
	}
	if set, ok := t.escapedSet(); ok {
		return set.String()
	}
	r := t.escapedRune()
	return t.folded(runeSet{{r, r}}).String()
}

// escapedSet reads an escape such as \d or \p{L}, if one comes next.
func (t *translator) escapedSet() (set runeSet, ok bool) {
	if len(t.rest) == 0 || !strings.ContainsRune("dDhHsSvVwWpP", t.rest[0]) {
		return nil, false
	}
	letter := t.next()
	set = shorthandSet(unicode.ToLower(letter))
	if set == nil {
		name := string(t.next())
		if name == "{" {
			name = t.until('}')
		}
		set = propertySet(name)
		if set == nil {
			t.fail(fmt.Sprintf(`\p{%s} is unknown or not supported; list the characters instead`, name))
		}
		set = t.folded(set)
	}
	if unicode.IsUpper(letter) {
		return set.negated(), true
	}
	return set, true
}

func (t *translator) escapedRune() rune {
	r := t.next()
	switch control := strings.IndexRune("tnrfae", r); {
	case control >= 0:
		return rune("\t\n\r\f\a\x1b"[control])
	case r == 'c' && len(t.rest) > 0:
		return t.next() ^ 0x40
	case r == '0':
		return t.octal()
	case r == 'x' && t.accept("{"):
		return t.hex(t.until('}'))
	case r == 'x':
		return t.hex(string([]rune{t.next(), t.next()}))
	case r == 'u':
		unit := t.codeUnit()
		if utf16.IsSurrogate(unit) && t.accept(`\u`) {
			return utf16.DecodeRune(unit, t.codeUnit())
		}
		return unit
	case r == endOfPattern:
		t.fail("it ends in a backslash")
	case isASCIILetter(r) || isDecimalDigit(r):
		t.fail(fmt.Sprintf(`\%c is unknown or not supported here`, r))
	}
	return r
}

func (t *translator) codeUnit() rune {
	return t.hex(string([]rune{t.next(), t.next(), t.next(), t.next()}))
}

func (t *translator) hex(digits string) rune {
	n, err := strconv.ParseUint(digits, 16, 32)
	if err != nil || n > unicode.MaxRune {
		t.fail(`a hexadecimal escape looks like \x41, \x{41} or \u0041`)
	}
	return rune(n)
}

func (t *translator) octal() (r rune) {
	digits := 0
	for ; digits < 3 && r < 0o40 && len(t.rest) > 0 && '0' <= t.rest[0] && t.rest[0] <= '7'; digits++ {
		r = r*8 + t.next() - '0'
	}
	if digits == 0 {
		t.fail(`\0 must be followed by octal digits`)
	}
	return r
}

// class reads what follows an opening bracket. && intersects its operands, which is done by
// collecting the characters that any operand excludes.
func (t *translator) class() runeSet {
	t.enterNested()
	negated := t.accept("^")
	var excluded, operand runeSet
	hasOperand := false
	endOperand := func() {
		if hasOperand {
			excluded = excluded.union(operand.negated())
		}
		operand = nil
		hasOperand = false
	}
	for first := true; ; first = false {
		switch r := t.peek(); {
		case r == endOfPattern:
			t.fail("a [ is never closed")
			return nil
		case !first && t.accept("]"):
			t.depth--
			endOperand()
			if negated {
				return excluded
			}
			return excluded.negated()
		case t.accept("&&"):
			endOperand()
		default:
			operand = operand.union(t.classMember())
			hasOperand = true
		}
	}
}

func (t *translator) classMember() runeSet {
	first := t.next()
	switch first {
	case '[':
		return t.class()
	case '\\':
		if set, ok := t.escapedSet(); ok {
			return set
		}
		first = t.escapedRune()
	}
	last := first
	if t.peek() == '-' && len(t.rest) > 1 && t.rest[1] != ']' && t.rest[1] != '[' {
		t.next()
		last = t.next()
		if last == '\\' {
			last = t.escapedRune()
		}
		if last < first {
			t.fail(fmt.Sprintf("the range %c-%c runs backwards", first, last))
		}
	}
	return t.folded(runeSet{{first, last}})
}

// folded adds the other letter cases that the flags ask for.
func (t *translator) folded(set runeSet) runeSet {
	if !t.has(flagFold) {
		return set
	}
	lastCased := rune(unicode.MaxASCII)
	if t.has(flagUnicodeFold) {
		lastCased = rune(unicode.CaseRanges[len(unicode.CaseRanges)-1].Hi)
	}
	var others runeSet
	for _, span := range set {
		for r := max(span.first, 'A'); r <= min(span.last, lastCased); r++ {
			for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
				if other <= lastCased {
					others = append(others, runeSpan{other, other})
				}
			}
		}
	}
	return set.union(others)
}
