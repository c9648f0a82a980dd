package javaregex

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// matchTimeout bounds one match, since a pattern can backtrack for years.
const matchTimeout = time.Second

// Regex is a java.util.regex.Pattern. It is safe for concurrent use.
type Regex struct {
	pattern string
	// whole is anchored at both ends, and part is not.
	whole, part *regexp2.Regexp
	groups      int
	groupByName map[string]int
}

// CompileRegex reads a pattern in Java's syntax.
func CompileRegex(pattern string) (*Regex, error) { return compileRegex(pattern, 0) }

// CompileRegexFold is [CompileRegex] with Pattern.CASE_INSENSITIVE, which folds
// ASCII letters only.
func CompileRegexFold(pattern string) (*Regex, error) { return compileRegex(pattern, flagFold) }

func compileRegex(pattern string, flags regexFlags) (*Regex, error) {
	t := newTranslator(pattern, flags)
	translated, err := t.translate()
	if err != nil {
		return nil, fmt.Errorf("not a valid Java regular expression: %w", err)
	}
	whole, wholeErr := regexp2.Compile(`\A(?:` + translated + `)\z`)
	part, partErr := regexp2.Compile(translated)
	if wholeErr != nil || partErr != nil {
		// The engine's message would quote the translation, which the user never wrote.
		return nil, errors.New("not a valid Java regular expression: check its repetition counts and back references")
	}
	whole.MatchTimeout, part.MatchTimeout = matchTimeout, matchTimeout
	return &Regex{pattern: pattern, whole: whole, part: part, groups: t.groups, groupByName: t.groupByName}, nil
}

// String returns the pattern as it was written.
func (re *Regex) String() string { return re.pattern }

// Matches reports whether the whole of s matches. It fails if that takes too long.
func (re *Regex) Matches(s string) (bool, error) {
	ok, err := re.whole.MatchString(s)
	if err != nil {
		return false, re.timeoutError(s)
	}
	return ok, nil
}

// ReplaceFirst replaces the first match in s, which need not be all of s.
func (re *Regex) ReplaceFirst(s string, with Replacement) (string, error) {
	m, err := re.part.FindStringMatch(s)
	if err != nil {
		return "", re.timeoutError(s)
	}
	if m == nil {
		return s, nil
	}
	runes := []rune(s)
	var out strings.Builder
	out.WriteString(string(runes[:m.RuneIndex]))
	for _, part := range with.parts {
		if part.literal != "" {
			out.WriteString(part.literal)
		} else if group := m.GroupByNumber(part.group); group != nil {
			out.WriteString(group.String())
		}
	}
	out.WriteString(string(runes[m.RuneIndex+m.RuneLength:]))
	return out.String(), nil
}

func (re *Regex) timeoutError(s string) error {
	return fmt.Errorf("the regular expression %q backtracks too much on %.200q (the limit is %v); "+
		"remove nested repetition such as (a+)+, or make it possessive", re.pattern, s, matchTimeout)
}
