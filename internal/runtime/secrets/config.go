package secrets

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// saltMask matches a masked salt: [Mask], or a numbered mask where keys differ only in their salts.
var saltMask = regexp.MustCompile(`^` + regexp.QuoteMeta(maskStart) + `(-\d+)?` + regexp.QuoteMeta(maskEnd) + `\s*$`)

// Config returns config with a mask in place of each secret.
func (m *Masker) Config(config connect.Props) connect.Props {
	masked := make(connect.Props, len(config))
	keys := maskSaltedKeys(config)
	for key, value := range config {
		if shown, salted := keys[key]; salted {
			masked[shown] = value
		} else {
			masked[key], _ = m.maskValue(key, value)
		}
	}
	return masked
}

// Task is [Masker.Config] for a task's config, in which the connector may have copied secrets to other keys.
// connectors are the configs that it may have been made from.
func (m *Masker) Task(task connect.Props, connectors ...connect.Props) connect.Props {
	masked := m.Config(task)
	secrets := m.secretsOf(connectors)
	for key, value := range masked {
		inherited := slices.ContainsFunc(connectors, func(config connect.Props) bool { return config[key] == task[key] })
		if !inherited && key != "task.class" && slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(value, secret) }) {
			masked[key] = Mask
		}
	}
	return masked
}

// Key returns a key with a mask in place of its salt.
func Key(key string) string {
	if stem, salt := splitSalt(key); salt != "" && !saltMask.MatchString(salt) {
		return stem + Mask
	}
	return key
}

// splitSalt splits a key that ends in a salt. For any other key, the salt is empty.
func splitSalt(key string) (stem, salt string) {
	if !strings.Contains(fold(key), "salt") {
		return key, ""
	}
	if match := saltedKey.FindStringSubmatch(key); match != nil {
		return match[1], match[2]
	}
	return key, ""
}

// maskSaltedKeys maps each key that has a salt to its masked form.
func maskSaltedKeys(config connect.Props) map[string]string {
	shown, digests := map[string]string{}, map[string]string{}
	for key := range config {
		if _, salt := splitSalt(key); saltMask.MatchString(salt) {
			shown[key] = key
		} else if salt != "" {
			digest := sha256.Sum256([]byte(key))
			digests[string(digest[:])] = key
		}
	}
	// Masks are numbered in the order of the keys' digests. That order reveals nothing of the salts, and does not change with the values.
	counts := map[string]int{}
	for _, digest := range slices.Sorted(maps.Keys(digests)) {
		key := digests[digest]
		stem, _ := splitSalt(key)
		counts[stem]++
		if counts[stem] == 1 {
			shown[key] = stem + Mask
		} else {
			shown[key] = fmt.Sprintf("%s%s-%d%s", stem, maskStart, counts[stem], maskEnd)
		}
	}
	return shown
}

// MaskedKeys lists the settings that hold a mask. Where no secret can be, as in a transform's replacement, [Mask] is plain text.
func (m *Masker) MaskedKeys(config connect.Props) []string {
	var keys []string
	for key, value := range config {
		if _, salt := splitSalt(key); saltMask.MatchString(salt) || m.holdsMask(key, value) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (m *Masker) holdsMask(key, value string) bool {
	if !strings.Contains(value, Mask) {
		return false
	}
	_, covered := m.maskValue(key, value)
	return slices.ContainsFunc(covered, func(secret string) bool { return strings.Contains(secret, Mask) })
}

// secretsIn returns the secrets of one setting, trimmed as connectors trim them. None is blank.
func (m *Masker) secretsIn(key, value string) (secrets []string) {
	_, covered := m.maskValue(key, value)
	_, salt := splitSalt(key)
	for _, secret := range append(covered, salt) {
		secret = strings.TrimSpace(secret)
		if secret != "" && !saltMask.MatchString(secret) {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}

func (m *Masker) secretsOf(configs []connect.Props) (secrets []string) {
	for _, config := range configs {
		for key, value := range config {
			secrets = append(secrets, m.secretsIn(key, value)...)
		}
	}
	return secrets
}
