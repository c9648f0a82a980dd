package connect

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Configurable declares its settings, binding each to one of its own fields.
type Configurable interface {
	Define(d *ConfigDef)
}

// ConfigDef collects the settings of one [Configurable]. Values are trimmed. A
// blank value counts as unset, except for a plain string or a list.
type ConfigDef struct {
	props    Props
	keys     []*Key
	rules    []func()
	problems []ConfigProblem
}

// String declares a text setting.
func (d *ConfigDef) String(dst *string, name, doc string) *Key {
	key := Parsed(d, dst, name, doc, func(text string) (string, error) { return text, nil })
	key.blankIsValue = true
	return key
}

// Class declares a setting that names a Java class or a plugin.
func (d *ConfigDef) Class(dst *string, name, doc string) *Key {
	key := d.String(dst, name, doc).typed(ConfigClass)
	key.blankIsValue = false
	return key
}

// Password declares a secret, which no reply or message repeats.
func (d *ConfigDef) Password(dst *string, name, doc string) *Key {
	return d.String(dst, name, doc).typed(ConfigPassword)
}

// Bool declares a setting that is true or false.
func (d *ConfigDef) Bool(dst *bool, name, doc string) *Key {
	return Parsed(d, dst, name, doc, func(text string) (bool, error) {
		if !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
			return false, errors.New("expected true or false")
		}
		return strings.EqualFold(text, "true"), nil
	}).typed(ConfigBoolean)
}

// Int declares a 32-bit integer setting.
func (d *ConfigDef) Int(dst *int, name, doc string) *Key {
	return defineInteger(d, dst, 1, name, doc).typed(ConfigInt).Min(math.MinInt32).Max(math.MaxInt32)
}

// Long declares a 64-bit integer setting.
func (d *ConfigDef) Long(dst *int64, name, doc string) *Key {
	return defineInteger(d, dst, 1, name, doc).typed(ConfigLong).Min(math.MinInt64).Max(math.MaxInt64)
}

// Millis declares a duration that is given in milliseconds, as are its Min and
// Max. One of more than a century counts as a century.
func (d *ConfigDef) Millis(dst *time.Duration, name, doc string) *Key {
	return defineInteger(d, dst, time.Millisecond, name, doc).typed(ConfigLong).Min(-1).Max(math.MaxInt64)
}

const centuryMillis = 100 * 365 * 24 * 3600 * 1000

func defineInteger[T ~int | ~int64](d *ConfigDef, dst *T, unit T, name, doc string) *Key {
	var key *Key
	key = Parsed(d, dst, name, doc, func(text string) (T, error) {
		n, err := strconv.ParseInt(text, 10, 64)
		switch {
		case err != nil:
			return 0, errors.New("expected a whole number")
		case n < key.least:
			return 0, fmt.Errorf("must be at least %d", key.least)
		case n > key.most:
			return 0, fmt.Errorf("must be at most %d", key.most)
		case unit > 1:
			n = max(-centuryMillis, min(n, centuryMillis))
		}
		return T(n) * unit, nil
	})
	return key
}

// List declares a comma-separated setting. Blank entries are dropped.
func (d *ConfigDef) List(dst *[]string, name, doc string) *Key {
	key := Parsed(d, dst, name, doc, func(text string) ([]string, error) {
		var entries []string
		for entry := range strings.SplitSeq(text, ",") {
			entry = strings.TrimSpace(entry)
			if entry != "" {
				entries = append(entries, entry)
			}
		}
		return entries, nil
	}).typed(ConfigList)
	key.blankIsValue = true
	return key
}

// Enum declares a setting that is one of choices, in any letter case.
func Enum[T ~string](d *ConfigDef, dst *T, name, doc string, choices ...T) *Key {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	key := Parsed(d, dst, name, doc, func(text string) (T, error) {
		if i := indexFold(names, text); i >= 0 {
			return choices[i], nil
		}
		return "", fmt.Errorf("expected one of %s", strings.Join(names, ", "))
	})
	key.info.Choices = names
	return key
}

// Parsed declares a setting of any type, such as a regex or a time zone. An
// error from parse should say what was expected.
func Parsed[T any](d *ConfigDef, dst *T, name, doc string, parse func(text string) (T, error)) *Key {
	key := &Key{info: KeyInfo{Name: name, Type: ConfigString, Doc: doc}}
	key.set = func(text string) error {
		value, err := parse(text)
		if err == nil {
			*dst = value
		}
		return err
	}
	d.keys = append(d.keys, key)
	return key
}

// Unsupported declares a setting that the Java plugin has and this one lacks. A config that
// gives it any value but the harmless ones is refused, with a message that ends in remedy.
func (d *ConfigDef) Unsupported(name, remedy string, harmless ...string) *Key {
	key := &Key{info: KeyInfo{Name: name}, unlisted: true}
	key.set = func(text string) error {
		if indexFold(harmless, text) >= 0 {
			return nil
		}
		return errors.New("not supported by Millrace; " + remedy)
	}
	d.keys = append(d.keys, key)
	return key
}

// Props returns the whole config, for settings whose names are not known in advance.
func (d *ConfigDef) Props() Props { return d.props }

// Rule adds a step that runs once every field is filled in, to check settings
// against each other or derive state from them. It runs even if some setting
// was refused, whose field then keeps its zero value.
func (d *ConfigDef) Rule(rule func()) { d.rules = append(d.rules, rule) }

// IsSet tells a rule whether the config gives the named setting, under any alias.
func (d *ConfigDef) IsSet(name string) bool {
	key := d.key(name)
	return key != nil && key.given()
}

// Reject lets a rule refuse a setting. Only a setting's first problem is kept.
func (d *ConfigDef) Reject(name, reason string) {
	if key := d.key(name); key != nil && key.given() {
		name = key.givenAs
	}
	if !slices.ContainsFunc(d.problems, func(p ConfigProblem) bool { return p.Key == name }) {
		d.problems = append(d.problems, ConfigProblem{Key: name, Reason: reason})
	}
}

func (d *ConfigDef) key(name string) *Key {
	if i := slices.IndexFunc(d.keys, func(k *Key) bool { return k.info.Name == name }); i >= 0 {
		return d.keys[i]
	}
	return nil
}

func indexFold(names []string, text string) int {
	return slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, text) })
}
