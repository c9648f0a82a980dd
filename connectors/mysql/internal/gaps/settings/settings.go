// Package settings picks from a connector's config what decides its tables' values, in a form that may be stored.
package settings

import (
	"cmp"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
)

// Stored holds no secret and no salt.
type Stored struct {
	// Props are the connector's own settings. A salt in a key is replaced by its fingerprint.
	Props connect.Props `json:"props,omitempty"`
	// Stages are the transforms, in their order, and then the converters.
	Stages []Stage `json:"stages,omitempty"`
}

var (
	// valueKey matches the settings that choose tables, columns and keys, or say how values are written.
	valueKey = regexp.MustCompile(`(?i)^(` +
		`(database|table|column)\.(include\.list|exclude\.list|whitelist|blacklist)|table\.ignore\.builtin|signal\.data\.collection|` +
		`column\.(mask|truncate)\..*|column\.propagate\.source\.type|datatype\.propagate\.source\.type|message\.key\.columns|` +
		`(decimal|binary|bigint\.unsigned)\.handling\.mode|time\.precision\.mode|enable\.time\.adjuster|millrace\.uniform\.values|` +
		`field\.name\.adjustment\.mode|sanitize\.field\.names|skipped\.operations|converters)$`)
	saltedKey = regexp.MustCompile(`(?i)^(column\.mask\.hash\..*?\.with\.salt\.)(.+)$`)
)

// Of returns what is stored of a config.
func Of(cfg *config.Config) Stored {
	s := Stored{Props: connect.Props{}, Stages: stagesOf(cfg)}
	for _, key := range valueKeys(cfg.Props) {
		s.Props[storedKey(cfg, key)] = cfg.Props[key]
	}
	return s
}

func valueKeys(props connect.Props) (keys []string) {
	for key := range props {
		if valueKey.MatchString(strings.TrimSpace(key)) {
			keys = append(keys, key)
		}
	}
	for _, alias := range aliases(props["converters"]) {
		for _, key := range []string{alias + ".type", alias + ".selector", alias + ".length.checker"} {
			if _, isSet := props[key]; isSet {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

func aliases(list string) []string {
	return strings.FieldsFunc(list, func(c rune) bool { return c == ',' || c == ' ' })
}

func storedKey(cfg *config.Config, key string) string {
	if match := saltedKey.FindStringSubmatch(strings.TrimSpace(key)); match != nil {
		return match[1] + fingerprint(cfg, match[2])
	}
	return key
}

// fingerprint is slow on purpose, so that a reader of the history cannot try many guesses of a secret.
func fingerprint(cfg *config.Config, secret string) string {
	const rounds, size = 10_000, 16
	sum, _ := pbkdf2.Key(sha256.New, secret, []byte("millrace settings of "+cfg.Records.Prefix), rounds, size) // It fails only for other sizes.
	return hex.EncodeToString(sum)
}

// Equal reports whether nothing has changed.
func (s Stored) Equal(other Stored) bool {
	return maps.Equal(s.Props, other.Props) && slices.Equal(s.Stages, other.Stages)
}

// Restore returns a config that is the present one, except that it has these settings.
// A salt that the present config lacks is not restored, so its hashes are not the ones that were written.
func (s Stored) Restore(present *config.Config) (*config.Config, error) {
	props, keyWithSalt := maps.Clone(present.Props), map[string]string{}
	for _, key := range valueKeys(present.Props) {
		keyWithSalt[storedKey(present, key)] = key
		delete(props, key)
	}
	for key, value := range s.Props {
		props[cmp.Or(keyWithSalt[key], key)] = value
	}
	restored := &config.Config{Flavor: present.Flavor}
	return restored, connect.Parse(restored, props)
}
