package javaregex

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// regexFlags has one bit for each of flagLetters.
type regexFlags uint8

const (
	flagFold regexFlags = 1 << iota
	flagUnixLines
	flagMultiline
	flagDotAll
	flagUnicodeFold
	flagComments

	flagLetters = "idmsux"
)

const (
	endOfPattern    = rune(-1)
	maxRegexNesting = 200
)

// translator rewrites a Java pattern for regexp2. The two dialects look alike
// and differ in details, so it spells out every set of characters, applies the
// flags itself and gives every group a plain number.
type translator struct {
	rest        []rune
	flags       regexFlags
	depth       int
	groups      int
	groupByName map[string]int
	err         error
}

func newTranslator(pattern string, flags regexFlags) *translator {
	return &translator{rest: expandQuotes([]rune(pattern)), flags: flags, groupByName: map[string]int{}}
}

// expandQuotes turns each character within \Q and \E into an escape.
func expandQuotes(pattern []rune) (expanded []rune) {
	quoting := false
	for i := 0; i < len(pattern); i++ {
		escape := pattern[i] == '\\' && i+1 < len(pattern)
		switch {
		case escape && (quoting && pattern[i+1] == 'E' || !quoting && pattern[i+1] == 'Q'):
			quoting = !quoting
			i++
		case quoting:
			expanded = append(expanded, []rune(fmt.Sprintf(`\x{%X}`, pattern[i]))...)
		case escape:
			expanded = append(expanded, pattern[i:i+2]...)
			i++
		default:
			expanded = append(expanded, pattern[i])
		}
	}
	return expanded
}

func (t *translator) translate() (string, error) {
	translated := t.alternatives()
	if t.peek() != endOfPattern {
		t.fail("a ) closes no group")
	}
	return translated, t.err
}

// fail keeps the first problem, and ends the pattern so that every loop stops.
func (t *translator) fail(problem string) {
	if t.err == nil {
		t.err = errors.New(problem)
	}
	t.rest = nil
}

func (t *translator) has(flag regexFlags) bool { return t.flags&flag != 0 }

// peek returns the next character that is not part of a comment.
func (t *translator) peek() rune {
	for inComment := false; len(t.rest) > 0; t.rest = t.rest[1:] {
		r := t.rest[0]
		inComment = r == '#' || inComment && r != '\n'
		if !t.has(flagComments) || !inComment && !strings.ContainsRune(" \t\n\v\f\r", r) {
			return r
		}
	}
	return endOfPattern
}

func (t *translator) next() rune {
	if len(t.rest) == 0 {
		return endOfPattern
	}
	r := t.rest[0]
	t.rest = t.rest[1:]
	return r
}

// accept consumes the ASCII text if it comes next.
func (t *translator) accept(text string) bool {
	if len(t.rest) < len(text) || string(t.rest[:len(text)]) != text {
		return false
	}
	t.rest = t.rest[len(text):]
	return true
}

// until consumes the text up to and including closer.
func (t *translator) until(closer rune) string {
	end := slices.Index(t.rest, closer)
	if end < 0 {
		t.fail(fmt.Sprintf("a %c is missing", closer))
		return ""
	}
	text := string(t.rest[:end])
	t.rest = t.rest[end+1:]
	return text
}

func (t *translator) enterNested() {
	t.depth++
	if t.depth > maxRegexNesting {
		t.fail(fmt.Sprintf("it nests deeper than %d levels", maxRegexNesting))
	}
}

func (t *translator) alternatives() string {
	var out strings.Builder
	for r := t.peek(); r != endOfPattern && r != ')'; r = t.peek() {
		if t.accept("|") {
			out.WriteByte('|')
		} else if atom := t.atom(); atom != "" {
			out.WriteString(t.quantified(atom))
		}
	}
	return out.String()
}

func (t *translator) atom() string {
	switch r := t.next(); r {
	case '(':
		return t.group()
	case '[':
		return t.class().String()
	case '\\':
		return t.escape()
	case '.':
		if t.has(flagDotAll) {
			return runeSet(nil).negated().String()
		}
		return t.lineBreaks().negated().String()
	case '^':
		if t.has(flagMultiline) {
			return `(?:\A|(?<=` + t.lineBreaks().String() + `))(?!\z)` + t.notWithinCRLF()
		}
		return `\A`
	case '$':
		if t.has(flagMultiline) {
			return `(?=\z|` + t.lineBreaks().String() + `)` + t.notWithinCRLF()
		}
		return t.endOfLastLine()
	case '*', '+', '?', '{':
		t.fail(fmt.Sprintf(`%c has nothing to repeat; write .* for any text or \%[1]c for the character`, r))
		return ""
	default:
		return t.folded(runeSet{{r, r}}).String()
	}
}

func (t *translator) lineBreaks() runeSet {
	if t.has(flagUnixLines) {
		return spans("\n\n")
	}
	return spans("\n\n\r\r\u0085\u0085\u2028\u2029")
}

func (t *translator) notWithinCRLF() string {
	if t.has(flagUnixLines) {
		return ""
	}
	return `(?!(?<=\r)\n)`
}

func (t *translator) endOfLastLine() string {
	if t.has(flagUnixLines) {
		return `(?=\n?\z)`
	}
	return `(?=(?:\r\n|` + t.lineBreaks().String() + `)?\z)` + t.notWithinCRLF()
}

func (t *translator) quantified(atom string) string {
	switch t.peek() {
	case '*', '+', '?':
		atom = "(?:" + atom + ")" + string(t.next())
	case '{':
		t.next()
		counts := t.until('}')
		least, most, _ := strings.Cut(counts, ",")
		if least == "" || strings.Trim(least+most, "0123456789") != "" {
			t.fail(`a repetition looks like {2} or {2,5}; write \{ for the character`)
		}
		atom = "(?:" + atom + "){" + counts + "}"
	default:
		return atom
	}
	t.peek()
	switch {
	case t.accept("?"):
		return atom + "?"
	case t.accept("+"):
		return "(?>" + atom + ")"
	}
	return atom
}

// group returns "" for one that only sets flags.
func (t *translator) group() string {
	outerFlags := t.flags
	opening := t.groupOpening()
	if opening == "" {
		return ""
	}
	t.enterNested()
	body := t.alternatives()
	if !t.accept(")") {
		t.fail("a ( is never closed")
	}
	t.flags = outerFlags
	t.depth--
	return opening + body + ")"
}

func (t *translator) groupOpening() string {
	for _, kind := range []string{"?=", "?!", "?>", "?<=", "?<!"} {
		if t.accept(kind) {
			return "(" + kind
		}
	}
	switch {
	case t.accept("?<"):
		t.nameGroup(t.until('>'))
	case t.accept("?"):
		return t.inlineFlags()
	}
	t.groups++
	return "("
}

func (t *translator) nameGroup(name string) {
	invalid := func(r rune) bool { return !isASCIILetter(r) && !isDecimalDigit(r) }
	if name == "" || !isASCIILetter(rune(name[0])) || strings.ContainsFunc(name, invalid) {
		t.fail(fmt.Sprintf("the group name %q must be a letter followed by letters and digits", name))
	}
	if _, taken := t.groupByName[name]; taken {
		t.fail(fmt.Sprintf("two groups are named %q", name))
	}
	t.groupByName[name] = t.groups + 1
}

func (t *translator) inlineFlags() (opening string) {
	for clearing := false; ; {
		r := t.next()
		switch bit := strings.IndexRune(flagLetters, r); {
		case r == ')':
			return ""
		case r == ':':
			return "(?:"
		case r == '-' && !clearing:
			clearing = true
		case bit < 0:
			t.fail("(? must be followed by one of : = ! > <= <! <name> or the flags " + flagLetters)
			return ""
		case clearing:
			t.flags &^= 1 << bit
		default:
			t.flags |= 1 << bit
		}
	}
}

func (t *translator) backReference(group int) string {
	if t.has(flagFold) {
		return `(?i:\k<` + strconv.Itoa(group) + `>)`
	}
	return `\k<` + strconv.Itoa(group) + `>`
}
