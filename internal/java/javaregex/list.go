package javaregex

import "fmt"

// List is regexes that match a whole name in any letter case, in the order in which they were given.
type List []*Regex

// CompileList makes a list of single expressions.
func CompileList(expressions []string) (list List, err error) {
	list = make(List, len(expressions))
	for i, expression := range expressions {
		list[i], err = CompileRegexFold(expression)
		if err != nil {
			return nil, err
		}
	}
	return list, nil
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
