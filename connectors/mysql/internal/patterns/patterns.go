// Package patterns reads Debezium's lists of regexes, which match a whole name in any letter case.
package patterns

import (
	"strings"

	"github.com/millrace-cdc/millrace/internal/java/javaregex"
)

// Parse splits at commas, except those that follow a backslash.
func Parse(text string) (javaregex.List, error) { return javaregex.CompileList(Split(text, ",", `\,`)) }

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
