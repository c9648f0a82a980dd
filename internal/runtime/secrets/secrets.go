// Package secrets finds the secrets in a connector's config, puts masks in their place,
// and turns the masks in a config that is written back into the stored secrets again.
package secrets

import (
	"regexp"
	"slices"
	"strings"
)

const (
	// Mask stands for a secret. No other package spells it out.
	Mask = maskStart + maskEnd
	// A mask may have a number between these two, to tell several salts apart.
	maskStart, maskEnd = "[hidden", "]"
)

var (
	// secretName finds the secrets that no plugin declares, such as those of Java's clients and drivers.
	secretName = regexp.MustCompile(`passw|passphrase|pwd|(^|[._-])pass$|secret|token|jaas|credential|user\.info|private|authorization|` +
		`(request|catalog)\.header\.|(keystore|access|account|api|customer|encryption)[._-]?key`)
	// secretHints has a substring of each name that secretName matches. Checking them first is faster than the regex.
	secretHints = []string{"pass", "pwd", "secret", "token", "jaas", "credential", "info", "private", "authorization", "header", "key"}
	// aboutSecret matches the names that mention a secret but do not hold one, such as credentials.provider.class.
	aboutSecret = regexp.MustCompile(`[.-](class|provider|source|region|arn|session\.name|location|url|type|ms|enabled?)$`)
	// chosenName matches the start of a key up to a name that the user has chosen: an alias or a table.
	// Such a name says nothing about the value, even if it is "token".
	chosenName  = regexp.MustCompile(`^(transforms|predicates|topic\.creation)\.[^.]*\.|^snapshot\.select\.statement\.overrides\..*`)
	addressName = regexp.MustCompile(`ur[li]s?$|endpoint|proxy`)
	// saltedKey matches the keys of Debezium's hashed columns, which end in a secret salt.
	saltedKey = regexp.MustCompile(`(?is)^(.*?with[._-]*salt[._-])(.*\S.*)$`)
	// assignment matches a secret in a query string, a JDBC URL or a JAAS line.
	assignment = regexp.MustCompile(`(?i)((?:password\d?|passwd|pwd|secret(?:_?key)?|token|api_?key|signature)\s*=\s*)` +
		`("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^&;\s]+)`)
)

// Masker recognizes secrets by their keys and by their place in a value. It does not ask which plugins
// a config uses, since an edit that drops a plugin would then uncover that plugin's secrets.
type Masker struct{ declared map[string]bool }

// NewMasker takes the names of the settings that plugins declare as passwords. They count under any prefix.
func NewMasker(declared ...string) *Masker {
	m := &Masker{declared: map[string]bool{}}
	for _, name := range declared {
		m.declared[fold(name)] = true
	}
	return m
}

// fold gives one spelling to all the keys that a config takes for the same. Some letters, such as ſ, only fold upwards.
func fold(key string) string { return strings.ToLower(strings.ToUpper(strings.TrimSpace(key))) }

// settingName returns the part of a key that describes its value: no alias, table name or salt.
func settingName(key string) string {
	stem, _ := splitSalt(fold(key))
	return stem[len(chosenName.FindString(stem)):]
}

func (m *Masker) isSecret(key string) bool {
	name := settingName(key)
	// Try the name without each of its dotted prefixes.
	for rest, more := name, true; more; _, rest, more = strings.Cut(rest, ".") {
		if m.declared[rest] {
			return true
		}
	}
	hinted := slices.ContainsFunc(secretHints, func(hint string) bool { return strings.Contains(name, hint) })
	return hinted && secretName.MatchString(name) && !aboutSecret.MatchString(name)
}

// maskValue returns a value with masks in it, and the secrets that they replace.
func (m *Masker) maskValue(key, value string) (masked string, covered []string) {
	isAddress := strings.Contains(value, "@") && addressName.MatchString(fold(key))
	masked, covered = maskParts(value, isAddress)
	if !m.isSecret(key) {
		return masked, covered
	}
	if _, password, isPair := strings.Cut(value, ":"); isPair && strings.HasSuffix(fold(key), "user.info") {
		covered = append(covered, password)
	}
	return Mask, append(covered, value)
}

// maskParts masks the logins of URLs, and assignments such as password=….
// If isAddress is true, the value may be a URL without a scheme.
func maskParts(value string, isAddress bool) (masked string, covered []string) {
	parts := strings.Split(value, "://")
	for i, part := range parts {
		// A login ends at the last @, since people leave that sign unescaped in passwords.
		at := strings.LastIndexByte(part, '@')
		if at < 0 || i == 0 && !isAddress {
			continue
		}
		start := strings.IndexByte(part[:at], ':') + 1 // Without a colon, the whole login is a token.
		if start == 0 && strings.Contains(part[:at], "/") {
			continue
		}
		parts[i] = part[:start] + Mask + part[at:]
		covered = append(covered, part[start:at])
	}
	masked = strings.Join(parts, "://")
	if !strings.Contains(masked, "=") {
		return masked, covered
	}
	masked = assignment.ReplaceAllStringFunc(masked, func(text string) string {
		match := assignment.FindStringSubmatch(text)
		covered = append(covered, strings.Trim(match[2], `"'`))
		return match[1] + Mask
	})
	return masked, covered
}
