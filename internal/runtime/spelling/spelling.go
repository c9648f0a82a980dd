// Package spelling finds the typing errors among a connector's keys. A key that nothing
// reads is ignored, so one wrong letter in column.exclude.list would let a column through.
package spelling

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

const (
	maxEdits = 2
	// A name of up to shortName letters is allowed only one edit. Two would reach unrelated words, such as "note" from "name".
	shortName = 6
)

var (
	separators = strings.NewReplacer(".", "", "_", "", "-", "", " ", "")
	// reserved finds Millrace's own settings, also those of a converter, transform or predicate.
	reserved = regexp.MustCompile(`^((key|value|header)\.converter\.|(transforms|predicates)\.[^.]+\.)?millrace\.`)
	aliased  = regexp.MustCompile(`^(transforms|predicates|topic\.creation)\.[^.]+\.`)
)

// Vocabulary is the keys that one config may have. The zero value has none.
type Vocabulary struct {
	// allowed has every valid key, in lower case.
	allowed map[string]bool
	// known has the keys that may be suggested for a misspelt one. Of two that are equally near, the earlier wins.
	known    []knownKey
	families []openEnded
}

type knownKey struct{ key, letters string }

func lettersOf(key string) string { return separators.Replace(strings.ToLower(key)) }

// Add adds the settings that a config holds under prefix.
func (v *Vocabulary) Add(prefix string, names ...string) {
	v.allow(prefix, names)
	for _, name := range names {
		v.known = append(v.known, knownKey{prefix + name, lettersOf(prefix + name)})
	}
}

func (v *Vocabulary) allow(prefix string, names []string) {
	if v.allowed == nil {
		v.allowed = map[string]bool{}
	}
	for _, name := range names {
		v.allowed[strings.ToLower(prefix+name)] = true
	}
}

// Typos returns the near misses of known keys, and the unknown keys that start with "millrace.".
func (v *Vocabulary) Typos(config connect.Props) (typos []connect.ConfigProblem) {
	given := map[string]bool{}
	for key := range config {
		given[strings.ToLower(strings.TrimSpace(key))] = true
	}
	for _, written := range slices.Sorted(maps.Keys(config)) {
		key := strings.ToLower(strings.TrimSpace(written))
		if v.allows(key) || v.isSwitchedOff(key, given) {
			continue
		}
		if meant := v.nearest(lettersOf(key), given); meant != "" {
			typos = append(typos, connect.ConfigProblem{Key: written, Reason: "there is no such setting; did you mean " + meant + "?"})
		} else if reserved.MatchString(key) {
			typos = append(typos, connect.ConfigProblem{Key: written, Reason: "Millrace has no such setting for this connector; remove it, or look it up in docs/reference"})
		}
	}
	return typos
}

// AllowsAll reports whether every key of a config is valid.
func (v *Vocabulary) AllowsAll(config connect.Props) bool {
	for key := range config {
		if !v.allows(strings.ToLower(strings.TrimSpace(key))) {
			return false
		}
	}
	return true
}

func (v *Vocabulary) allows(key string) bool {
	return v.allowed[key] || slices.ContainsFunc(v.families, func(f openEnded) bool { return strings.HasPrefix(key, f.prefix) })
}

// isSwitchedOff reports whether key belongs to a transform, predicate or topic group that is defined but not listed.
// Its alias may well be one letter from a listed one.
func (v *Vocabulary) isSwitchedOff(key string, given map[string]bool) bool {
	prefix := aliased.FindString(key)
	defining := prefix + "type"
	if strings.HasPrefix(prefix, "topic.") {
		defining = prefix + "include"
	}
	return prefix != "" && given[defining] && !v.allowed[defining]
}

// nearest returns the known key that is the fewest edits from letters, or "".
func (v *Vocabulary) nearest(letters string, given map[string]bool) string {
	for edits := range maxEdits + 1 {
		for _, known := range v.known {
			if len(known.letters) <= shortName && (edits > 1 || given[strings.ToLower(known.key)]) {
				continue
			}
			if within(letters, known.letters, edits, wholeText) {
				return known.key
			}
		}
	}
	for _, family := range v.families {
		if within(letters, lettersOf(family.prefix), maxEdits, asPrefix) {
			return family.prefix + family.rest
		}
	}
	return ""
}

// extent is how much of a text must match.
type extent int

const (
	wholeText extent = iota
	asPrefix
)

// within reports whether at most that many edits turn text into want. With asPrefix, they need only turn the start of text into want.
// An edit adds, drops or replaces a letter, or swaps two neighbours.
func within(text, want string, edits int, match extent) bool {
	if len(want) > len(text)+edits || match == wholeText && len(text) > len(want)+edits {
		return false
	}
	for text != "" && want != "" && text[0] == want[0] {
		text, want = text[1:], want[1:]
	}
	if text == "" || want == "" {
		return true
	}
	edits--
	if edits < 0 {
		return false
	}
	swapped := len(text) > 1 && len(want) > 1 && text[0] == want[1] && text[1] == want[0]
	return within(text[1:], want[1:], edits, match) || within(text[1:], want, edits, match) || within(text, want[1:], edits, match) ||
		swapped && within(text[2:], want[2:], edits, match)
}
