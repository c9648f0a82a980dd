package connect

import (
	"fmt"
	"strings"
)

// ConfigType is a setting's type as Connect's REST API names it.
type ConfigType string

// The types of setting.
const (
	ConfigString   ConfigType = "STRING"
	ConfigClass    ConfigType = "CLASS"
	ConfigPassword ConfigType = "PASSWORD"
	ConfigBoolean  ConfigType = "BOOLEAN"
	ConfigInt      ConfigType = "INT"
	ConfigLong     ConfigType = "LONG"
	ConfigList     ConfigType = "LIST"
)

// KeyInfo describes one setting.
type KeyInfo struct {
	Name string
	// Aliases are older names; Name wins over them.
	Aliases  []string
	Type     ConfigType
	Doc      string
	Required bool
	// Default is nil if the setting has none.
	Default *string
	Choices []string
}

// Key is one declared setting. Its methods refine it and can be chained.
type Key struct {
	info         KeyInfo
	set          func(text string) error
	least, most  int64
	blankIsValue bool
	untrimmed    bool
	unlisted     bool
	// givenAs is the name or alias under which the config has the setting, or "" if it lacks it.
	givenAs string
}

func (k *Key) given() bool { return k.givenAs != "" }

// Required refuses a config in which the setting is missing or blank.
func (k *Key) Required() *Key { k.info.Required = true; return k }

// Default gives the value, as config text, of a setting that is unset.
func (k *Key) Default(text string) *Key { k.info.Default = &text; return k }

// Alias accepts older names for the setting.
func (k *Key) Alias(names ...string) *Key {
	k.info.Aliases = append(k.info.Aliases, names...)
	return k
}

// Min gives an integer setting's least value.
func (k *Key) Min(n int64) *Key { k.least = n; return k }

// Max gives an integer setting's greatest value.
func (k *Key) Max(n int64) *Key { k.most = n; return k }

// Untrimmed keeps the spaces around the value, as a separator needs.
func (k *Key) Untrimmed() *Key { k.untrimmed = true; return k }

func (k *Key) typed(t ConfigType) *Key { k.info.Type = t; return k }

// fill sets the key's field from props, and returns what is wrong, or "".
func (k *Key) fill(props Props) (reason string) {
	text := k.find(props)
	switch {
	case k.info.Required && text == "":
		return "a value is required. " + k.info.Doc
	case !k.given() && k.info.Default == nil:
		return ""
	case !k.given():
		text = *k.info.Default
	}
	err := k.set(text)
	switch {
	case err == nil:
		return ""
	case k.unlisted: // its value might be a secret
		return err.Error()
	default:
		return fmt.Sprintf("invalid value %q: %v", text, err)
	}
}

func (k *Key) find(props Props) string {
	for _, name := range append([]string{k.info.Name}, k.info.Aliases...) {
		text, ok := props.Lookup(name)
		if !k.untrimmed {
			text = strings.TrimSpace(text)
		}
		if ok && (text != "" || k.blankIsValue) {
			k.givenAs = name
			return text
		}
	}
	return ""
}
