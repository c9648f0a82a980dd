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
	reject func()
}

// Define is like [connect.Parsed]. A value that does not parse gives the zero value.
func Define[T any](d *connect.ConfigDef, dst *T, name, doc string, parse func(string) (T, error)) *Setting {
	s := &Setting{reject: func() {}}
	s.Key = connect.Parsed(d, dst, name, doc, func(text string) (none T, _ error) {
		value, err := parse(text)
		if err != nil {
			s.reject = func() { d.Reject(name, fmt.Sprintf("invalid value %q: %v", text, err)) }
			return none, nil
		}
		return value, nil
	})
	return s
}

// UseIf lets a rule say whether the value matters.
func (s *Setting) UseIf(used bool) {
	if used {
		s.reject()
	}
}
