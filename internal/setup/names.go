package setup

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// name is the name of a database or a table.
type name struct {
	// text is the name in MySQL, and topic the name as a topic has it, which needs no quoting in a regex.
	text, topic string
	// number is the end that may number a shard, such as _07. It is the same in both forms.
	number string
}

var (
	// numbered takes the longest run of separated numbers at the end, or else the last digits.
	numbered = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)^(?:.+?((?:[_-][0-9]+)+)|.*[^0-9]([0-9]+))$`) })
	version  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)[_-]v[0-9]+$`) })
	digits   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[0-9]+`) })
)

func newName(text, topic string) name {
	n := name{text: text, topic: topic}
	match := numbered().FindStringSubmatch(text)
	// A very long name is cut short in its topic.
	if match != nil && strings.HasSuffix(topic, match[1]+match[2]) && !version().MatchString(text) {
		n.number = match[1] + match[2]
	}
	return n
}

// stem returns the name without its number.
func (n name) stem() name {
	return name{text: strings.TrimSuffix(n.text, n.number), topic: strings.TrimSuffix(n.topic, n.number)}
}

// numberRegex matches the numbers of the same form, also those of future shards. A long number has a form of its own,
// because it is often the date of a copy.
func (n name) numberRegex() string {
	return digits().ReplaceAllStringFunc(n.number, func(run string) string {
		if len(run) > 5 {
			return "[0-9]{6,}"
		}
		return "[0-9]{1,5}"
	})
}

// literal returns a regex for a list of the source's, which is split at commas and trimmed. Go's regexes read it too.
func literal(text string) string {
	return strings.NewReplacer(`\\`, `\x5c`, ",", `\x2c`, " ", `\x20`).Replace(regexp.QuoteMeta(text))
}

// wildcards turns names in which * stands for any text into such regexes.
func wildcards(names []string) (regexes []string) {
	for _, text := range names {
		regexes = append(regexes, strings.ReplaceAll(literal(text), `\*`, ".*"))
	}
	return regexes
}

// matcher matches whole names in any letter case, as the source's lists do.
func matcher(regex string) *regexp.Regexp {
	return regexp.MustCompile(`(?is)^(?:` + strings.ToValidUTF8(regex, "\ufffd") + `)$`)
}

// anyOf returns a regex for any of several, which are sorted and not repeated.
func anyOf(regexes []string) string {
	regexes = distinct(regexes)
	if len(regexes) == 1 {
		return regexes[0]
	}
	return "(?:" + strings.Join(regexes, "|") + ")"
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
