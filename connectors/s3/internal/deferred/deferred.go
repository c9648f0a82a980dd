// Package deferred declares settings whose value is refused only if the rest of the config makes use of it.
// Java's sinks read such a setting when they need it, so configs with a leftover or unknown value run there.
package deferred

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
)

// Setting is one such setting.
type Setting struct {
	*connect.Key
	d             *connect.ConfigDef
	name, problem string
}

// Define is like [connect.Parsed]. A value that does not parse gives the zero value.
func Define[T any](d *connect.ConfigDef, dst *T, name, doc string, parse func(string) (T, error)) *Setting {
	s := &Setting{d: d, name: name}
	s.Key = connect.Parsed(d, dst, name, doc, func(text string) (T, error) {
		var value T
		if parsed, err := parse(text); err == nil {
			value = parsed
		} else {
			s.problem = fmt.Sprintf("invalid value %q: %v", text, err)
		}
		return value, nil
	})
	return s
}

// UseIf lets a rule say whether the value matters.
func (s *Setting) UseIf(used bool) {
	if used && s.problem != "" {
		s.d.Reject(s.name, s.problem)
	}
}
