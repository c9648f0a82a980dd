// Package patterns reads Debezium's lists of regexes, which match a whole name in any letter case.
package patterns

import (
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/internal/java/javaregex"
)

// List is regexes in the order in which they were given.
type List []*javaregex.Regex

// Parse splits at commas, except those that follow a backslash.
func Parse(text string) (List, error) { return Compile(Split(text, ",", `\,`)) }

// Compile makes a list of single expressions.
func Compile(expressions []string) (list List, err error) {
	list = make(List, len(expressions))
	for i, expression := range expressions {
		list[i], err = javaregex.CompileRegexFold(expression)
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

// Split splits text at each separator, trims the parts, and drops the empty ones. escaped is how a part writes the separator itself.
func Split(text, separator, escaped string) []string {
	const placeholder = "\x00"
	var parts []string
	for part := range strings.SplitSeq(strings.ReplaceAll(text, escaped, placeholder), separator) {
		part = strings.TrimSpace(part)
		if part != "" {
			parts = append(parts, strings.ReplaceAll(part, placeholder, separator))
		}
	}
	return parts
}

// Index returns the position of the first regex that matches name, or -1. It fails if one takes too long.
func (l List) Index(name string) (int, error) {
	for i, re := range l {
		switch matches, err := re.Matches(name); {
		case err != nil:
			return -1, fmt.Errorf("cannot match %q against %s: %w; simplify that regex", name, re, err)
		case matches:
			return i, nil
		}
	}
	return -1, nil
}

// Match reports whether any regex matches name.
func (l List) Match(name string) (bool, error) {
	i, err := l.Index(name)
	return i >= 0, err
}
