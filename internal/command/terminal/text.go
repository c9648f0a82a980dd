package terminal

import (
	"strconv"
	"strings"
	"unicode"
)

// Line makes text from a server or a file safe to print on one line.
// It spells out the characters that could move the cursor, set a colour or reverse the text.
func Line(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Lines is [Line] for text that keeps its line breaks. Each line after the first starts with indent.
func Lines(text, indent string) string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, Line(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "  ")))
	}
	return strings.Join(lines, "\n"+indent)
}

// Word returns text as one argument of a shell's command line.
func Word(text string) string {
	isSpecial := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.,:/@+", r)
	}
	if text != "" && !strings.ContainsFunc(text, isSpecial) {
		return text
	}
	return "'" + strings.ReplaceAll(Line(text), "'", `'\''`) + "'"
}
