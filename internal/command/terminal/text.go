package terminal

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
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

// List joins names for a sentence, and only counts those after the first few.
func List(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", List(names[:shown]), len(names)-shown)
	}
	return Line(strings.Join(names, ", "))
}

// Count returns such a text as "1 table" or "2 tables".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Completions offers a shell the names that start with what has been typed, unless they have been given already.
func Completions(names, given []string, typed string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(names, func(name string) bool {
		return !strings.HasPrefix(name, typed) || slices.Contains(given, name) || Line(name) != name
	}), cobra.ShellCompDirectiveNoFileComp
}

// HasCursor reports whether output goes to a terminal that knows the codes for colours and the cursor.
func HasCursor(out io.Writer) bool { return Is(out) && os.Getenv("TERM") != "dumb" }
