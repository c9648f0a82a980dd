package secrets

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

var (
	// destinationName matches the settings that decide who is given a secret, and how it travels.
	destinationName = regexp.MustCompile(`host|(^|[._-]|proxy)port|url|uri|endpoint|servers|address|region|proxy|socket|` +
		`user|key[._-]?id|role|class|converter$|driver|plugin|provider|factory|transform$|interceptors|` +
		`ssl|tls|secur|protocol|sasl|auth|certificate|publickey|(key|trust)store`)
	// passwordName matches the secrets that do not affect a destination. One of them may change while other secrets stay masked.
	passwordName = regexp.MustCompile(`(password|jaas\.config|secret|token)$`)
)

// Restore returns sent with the stored secrets in place of its masks. stored is nil for a new connector.
//
// A mask is refused if it stands for nothing, and if the edit could send the secret somewhere else.
func (m *Masker) Restore(sent, stored connect.Props) (connect.Props, []connect.ConfigProblem) {
	restored, kept, problems := m.restore(sent, stored)
	return restored, append(problems, refuseRedirection(kept, stored, restored)...)
}

// Patch returns stored with changes, which may hold masks. A nil value removes its key.
// Unless the caller may read secrets, it is refused like [Masker.Restore] if it could send an unchanged secret somewhere else.
func (m *Masker) Patch(stored connect.Props, changes map[string]*string, mayRead bool) (connect.Props, []connect.ConfigProblem) {
	patched := maps.Clone(stored)
	sent := connect.Props{}
	realKeys := map[string]string{}
	for key, shown := range maskSaltedKeys(stored) {
		realKeys[shown] = key
	}
	for key, value := range changes {
		if value != nil {
			sent[key] = *value
		} else {
			// Remove only this exact spelling, or a repeated request would remove a second key that differs in letter case.
			delete(patched, cmp.Or(realKeys[key], key))
		}
	}
	restored, kept, problems := m.restore(sent, stored)
	for key := range restored {
		// A key replaces the stored one that is spelled exactly so, or else any that a connector would read as it.
		_, exact := stored[key]
		maps.DeleteFunc(patched, func(other, _ string) bool { return other == key || !exact && fold(other) == fold(key) })
	}
	for key, value := range patched {
		if !mayRead && len(m.secretsIn(key, value)) > 0 {
			kept = append(kept, key)
		}
	}
	maps.Copy(patched, restored)
	return patched, append(problems, refuseRedirection(kept, stored, patched)...)
}

// restore replaces the masks in sent. kept lists the keys that it has given a stored secret.
func (m *Masker) restore(sent, stored connect.Props) (restored connect.Props, kept []string, problems []connect.ConfigProblem) {
	restored = sent.With(nil)
	shown := maskSaltedKeys(stored)
	for _, key := range m.MaskedKeys(sent) {
		value, realKey := sent[key], key
		var reason string
		if _, salt := splitSalt(key); salt != "" {
			realKey = findSalted(key, value, stored, shown)
			if _, taken := restored[realKey]; realKey == "" || taken && realKey != key {
				reason = "no stored salt belongs to this mask; send the salt in its place"
			}
		} else {
			value, reason = m.storedValue(key, value, stored)
		}
		if reason != "" {
			problems = append(problems, connect.ConfigProblem{Key: key, Reason: reason})
			continue
		}
		delete(restored, key)
		restored[realKey] = value
		kept = append(kept, realKey)
	}
	return restored, kept, problems
}

func (m *Masker) storedValue(key, masked string, stored connect.Props) (value, refusal string) {
	value, found := stored.Lookup(key)
	if !found {
		return "", Mask + " stands for a stored secret, and this connector has none here; send the secret in its place"
	}
	if shown, _ := m.maskValue(key, value); strings.TrimSpace(shown) != strings.TrimSpace(masked) {
		return "", Mask + " stands for the stored secret only while the rest of the value is unchanged; send the secret in its place"
	}
	return value, ""
}

// findSalted returns the stored key that a masked one stands for, or "". It prefers a stored key with the same
// columns to one with the same mask, since a mask's number shifts when another salt is added or removed.
func findSalted(key, columns string, stored connect.Props, shown map[string]string) (found string) {
	stem, _ := splitSalt(key)
	var sameColumns []string
	for candidate, masked := range shown {
		if fold(masked) == fold(key) && (found == "" || masked == key) {
			found = candidate
		}
		if other, _ := splitSalt(candidate); other == stem && stored[candidate] == columns {
			sameColumns = append(sameColumns, candidate)
		}
	}
	if len(sameColumns) == 1 {
		return sameColumns[0]
	}
	return found
}

// refuseRedirection returns a problem for each kept secret, if the edit changes where secrets go.
func refuseRedirection(kept []string, stored, edited connect.Props) (problems []connect.ConfigProblem) {
	changed := changedKeys(stored, edited)
	destination := slices.IndexFunc(changed, func(key string) bool {
		name := settingName(key)
		return destinationName.MatchString(name) && !passwordName.MatchString(name)
	})
	shown := maskSaltedKeys(edited)
	for _, key := range slices.Sorted(slices.Values(kept)) {
		cause := destination
		// The class of a transform or predicate concerns only its own settings.
		if owner := chosenName.FindString(fold(key)); cause < 0 && owner != "" {
			cause = slices.IndexFunc(changed, func(other string) bool { return fold(other) == owner+"type" })
		}
		if cause >= 0 {
			problems = append(problems, connect.ConfigProblem{
				Key:    cmp.Or(shown[key], key),
				Reason: fmt.Sprintf("the stored secret is not used with a changed %s; send the secret again with this change", Key(changed[cause])),
			})
		}
	}
	return problems
}

// changedKeys lists the keys that only one config has, or whose values differ.
func changedKeys(before, after connect.Props) (changed []string) {
	for key, value := range before {
		if other, stays := after[key]; !stays || strings.TrimSpace(other) != strings.TrimSpace(value) {
			changed = append(changed, key)
		}
	}
	for key := range after {
		if _, known := before[key]; !known {
			changed = append(changed, key)
		}
	}
	slices.Sort(changed)
	return changed
}
