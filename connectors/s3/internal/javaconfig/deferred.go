package javaconfig

import (
	"fmt"

	"github.com/millrace-cdc/millrace/connect"
)

// Deferred is a setting whose value is refused only if the rest of the config makes use of it. Java's
// sinks read such a setting when they need it, so a config with a leftover or unknown value runs there.
type Deferred struct {
	*connect.Key
	d             *connect.ConfigDef
	name, problem string
}

// DefineDeferred is like [connect.Parsed]. A value that does not parse gives the zero value.
func DefineDeferred[T any](d *connect.ConfigDef, dst *T, name, doc string, parse func(string) (T, error)) *Deferred {
	s := &Deferred{d: d, name: name}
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

// UseIf rejects a value that did not parse, if used is true. Call it from a rule.
func (s *Deferred) UseIf(used bool) {
	if used && s.problem != "" {
		s.d.Reject(s.name, s.problem)
	}
}
