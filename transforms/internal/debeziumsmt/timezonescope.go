package debeziumsmt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

// timezoneScope is TimezoneConverter's include.list or exclude.list.
type timezoneScope struct {
	includes bool
	// fields has an empty list for a table or topic that is named as a whole.
	fields map[scopeName][]string
}

// scopeName is a name under the prefix topic or source, or under none.
type scopeName struct{ prefix, name string }

func (s *timezoneScope) define(d *connect.ConfigDef) {
	const form = " Entries are source:table, topic:name or a bare name, each optionally followed by :field. A prefix such as source: also applies to the entries after it."
	var include, exclude []string
	d.List(&include, "include.list", "If this is set, only these are converted."+form)
	d.List(&exclude, "exclude.list", "What is not converted."+form)
	d.Rule(func() {
		key, entries := "exclude.list", exclude
		s.includes = len(include) > 0
		if s.includes {
			key, entries = "include.list", include
		}
		if s.includes && len(exclude) > 0 {
			d.Reject(key, "set either this or exclude.list")
		} else if err := s.parse(entries); err != nil {
			d.Reject(key, err.Error())
		}
	})
}

func (s *timezoneScope) parse(entries []string) error {
	s.fields = map[scopeName][]string{}
	var prefix string
	for _, entry := range entries {
		words := smt.SplitTrimmed(entry, ":")
		if first := strings.ToLower(words[0]); len(words) > 1 && (first == "source" || first == "topic") {
			prefix, words = first, words[1:]
		}
		if len(words) > 2 || slices.Contains(words, "") || strings.ContainsAny(entry, "*+?()[]|") {
			return fmt.Errorf("%q must be [source:|topic:]name[:field], with plain names and no regular expression", entry)
		}
		name := scopeName{prefix, words[0]}
		s.fields[name] = append(s.fields[name], words[1:]...)
	}
	return nil
}

// covers reports whether to convert a field of before, after or source.
func (s *timezoneScope) covers(topic, table, parent, field string) bool {
	listed, named := s.lookUp(topic, table)
	isRow := debezium.IsRowField(parent)
	switch {
	case len(listed) == 0:
		return isRow && named == s.includes
	case isRow:
		return s.includes == (slices.Contains(listed, field) || slices.Contains(listed, parent+"."+field))
	case parent == debezium.FieldSource:
		// The source block is converted only if the list names one of its fields. So excluding one field converts the others.
		return slices.ContainsFunc(listed, func(name string) bool { return strings.HasPrefix(name, "source.") }) &&
			s.includes == slices.Contains(listed, "source."+field)
	}
	return false
}

func (s *timezoneScope) lookUp(topic, table string) (fields []string, named bool) {
	for _, name := range []scopeName{{"topic", topic}, {"source", table}, {"", topic}, {"", table}} {
		fields, named = s.fields[name]
		if named {
			break
		}
	}
	return fields, named
}
