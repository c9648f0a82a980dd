package column

import (
	"strings"

	"github.com/millrace-cdc/millrace/internal/javafmt"
)

// patterns is a list of regexes, of which one must match a whole name.
type patterns []*javafmt.Regex

// parsePatterns splits at commas, except those that follow a backslash.
func parsePatterns(text string) (patterns, error) {
	const keptComma = "\x00"
	var list patterns
	for pattern := range strings.SplitSeq(strings.ReplaceAll(text, `\,`, keptComma), ",") {
		if pattern = strings.TrimSpace(pattern); pattern == "" {
			continue
		}
		re, err := javafmt.CompileRegexFold(strings.ReplaceAll(pattern, keptComma, ","))
		if err != nil {
			return nil, err
		}
		list = append(list, re)
	}
	return list, nil
}

func (list patterns) match(name string) (bool, error) {
	for _, re := range list {
		if found, err := re.Matches(name); found || err != nil {
			return found, err
		}
	}
	return false, nil
}
