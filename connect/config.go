package connect

import "strings"

// ConfigProblem is what is wrong with one setting.
type ConfigProblem struct {
	Key, Reason string
}

// ConfigError lists every bad setting of a config.
type ConfigError struct {
	Problems []ConfigProblem
}

func (e *ConfigError) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		lines[i] = p.Key + ": " + p.Reason
	}
	return strings.Join(lines, "\n")
}

// Parse fills in c from props. The error is a [*ConfigError].
func Parse(c Configurable, props Props) error {
	if problems := Validate(c, props); len(problems) > 0 {
		return &ConfigError{Problems: problems}
	}
	return nil
}

// Validate fills in c as far as it can, and returns every bad setting.
func Validate(c Configurable, props Props) []ConfigProblem {
	d := &ConfigDef{props: props}
	c.Define(d)
	for _, key := range d.keys {
		if reason := key.fill(props); reason != "" {
			d.Reject(key.info.Name, reason)
		}
	}
	for _, rule := range d.rules {
		rule()
	}
	return d.problems
}

// Describe lists the settings of c in the order of their declaration.
func Describe(c Configurable) []KeyInfo {
	d := &ConfigDef{}
	c.Define(d)
	var infos []KeyInfo
	for _, key := range d.keys {
		if !key.unlisted {
			infos = append(infos, key.info)
		}
	}
	return infos
}

// Names lists every key that c reads: its settings, their older names, and those that it declares as unsupported.
func Names(c Configurable) []string {
	d := &ConfigDef{}
	c.Define(d)
	var names []string
	for _, key := range d.keys {
		names = append(append(names, key.info.Name), key.info.Aliases...)
	}
	return names
}
