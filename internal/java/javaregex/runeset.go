package javaregex

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// runeSet is a set of characters, held as sorted ranges that neither overlap nor touch.
type runeSet []runeSpan

type runeSpan struct{ first, last rune }

// spans reads a set from the first and last character of each span in turn.
func spans(bounds string) (set runeSet) {
	for pair := range slices.Chunk([]rune(bounds), 2) {
		set = append(set, runeSpan{pair[0], pair[1]})
	}
	return set
}

// union accepts operands that are not sorted or that overlap, and returns a proper set.
func (s runeSet) union(other runeSet) (merged runeSet) {
	all := slices.Concat(s, other)
	slices.SortFunc(all, func(a, b runeSpan) int { return cmp.Compare(a.first, b.first) })
	for _, span := range all {
		if end := len(merged) - 1; end >= 0 && span.first <= merged[end].last+1 {
			merged[end].last = max(merged[end].last, span.last)
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

func (s runeSet) negated() (rest runeSet) {
	next := rune(0)
	for _, span := range s {
		if span.first > next {
			rest = append(rest, runeSpan{next, span.first - 1})
		}
		next = span.last + 1
	}
	if next <= unicode.MaxRune {
		rest = append(rest, runeSpan{next, unicode.MaxRune})
	}
	return rest
}

// String returns a regexp2 pattern that matches one member.
func (s runeSet) String() string {
	if len(s) == 0 {
		return "(?!)"
	}
	var out strings.Builder
	for _, span := range s {
		fmt.Fprintf(&out, `\x{%X}-\x{%X}`, span.first, span.last)
	}
	return "[" + out.String() + "]"
}

// shorthandSet returns the set for an escape such as \d, or nil.
func shorthandSet(letter rune) runeSet {
	return spans(map[rune]string{
		'd': "09",
		'h': "\t\t  \u00a0\u00a0\u1680\u1680\u180e\u180e\u2000\u200a\u202f\u202f\u205f\u205f\u3000\u3000",
		's': "\t\r  ",
		'v': "\n\r\u0085\u0085\u2028\u2029",
		'w': "09AZ__az",
	}[letter])
}

// propertySet returns a POSIX class, a Unicode category or a script, or nil.
func propertySet(name string) runeSet {
	if bounds, ok := map[string]string{
		"Lower": "az", "Upper": "AZ", "ASCII": "\x00\x7f", "Alpha": "AZaz", "Digit": "09", "Alnum": "09AZaz",
		"Punct": "!/:@[`{~", "Graph": "!~", "Print": " ~", "Blank": "\t\t  ", "Cntrl": "\x00\x1f\x7f\x7f",
		"XDigit": "09AFaf", "Space": "\t\r  ",
	}[name]; ok {
		return spans(bounds)
	}
	for _, prefix := range []string{"", "Is", "gc=", "general_category="} {
		if category, ok := strings.CutPrefix(name, prefix); ok && unicode.Categories[category] != nil {
			return tableSet(unicode.Categories[category])
		}
	}
	for script, table := range unicode.Scripts {
		for _, prefix := range []string{"Is", "sc=", "script="} {
			if strings.EqualFold(name, prefix+script) {
				return tableSet(table)
			}
		}
	}
	return nil
}

func tableSet(table *unicode.RangeTable) runeSet {
	var set runeSet
	add := func(first, last, stride rune) {
		if stride == 1 {
			set = append(set, runeSpan{first, last})
			return
		}
		for r := first; r <= last; r += stride {
			set = append(set, runeSpan{r, r})
		}
	}
	for _, r := range table.R16 {
		add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
	}
	for _, r := range table.R32 {
		add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
	}
	return set.union(nil)
}
