package connect

import (
	"maps"
	"slices"
	"strings"
)

// Props is a config as it is stored: keys and values as text. Its methods ignore
// letter case and spaces around a key, but prefer the key that matches exactly.
type Props map[string]string

// Lookup returns the value of a key as it was written.
func (p Props) Lookup(key string) (value string, ok bool) {
	value, ok = p[key]
	if ok {
		return value, true
	}
	found := ""
	for written, v := range p {
		// Of several spellings take the same one each time.
		if strings.EqualFold(strings.TrimSpace(written), key) && (!ok || written < found) {
			found, value, ok = written, v, true
		}
	}
	return value, ok
}

// Get returns the value of a key without the spaces around it, or "".
func (p Props) Get(key string) string {
	value, _ := p.Lookup(key)
	return strings.TrimSpace(value)
}

// Under returns the settings whose keys start with prefix, with the prefix removed.
func (p Props) Under(prefix string) Props {
	under := Props{}
	for _, written := range slices.Sorted(maps.Keys(p)) {
		key := strings.TrimSpace(written)
		if len(key) <= len(prefix) || !strings.EqualFold(key[:len(prefix)], prefix) {
			continue
		}
		rest := key[len(prefix):]
		if _, taken := under[rest]; !taken || written == prefix+rest {
			under[rest] = p[written]
		}
	}
	return under
}

// With returns a copy of p in which overrides replace the same keys.
func (p Props) With(overrides Props) Props {
	merged := make(Props, len(p)+len(overrides))
	for key, value := range p {
		if _, replaced := overrides.Lookup(strings.TrimSpace(key)); !replaced {
			merged[key] = value
		}
	}
	maps.Copy(merged, overrides)
	return merged
}
