package secrets

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// A short secret also occurs by chance, and a mask in a well-known sentence would give it away. So one of
// under shortestSecret bytes is not looked for, and one of under shortestInWord only as a whole word.
const shortestSecret, shortestInWord = 4, 8

var (
	// onlyPlaceholder matches a value such as ${env:TOKEN}. It names a secret but is not one, and an error must be able to quote it.
	onlyPlaceholder = regexp.MustCompile(`^\$\{[^}:]+:[^}]*\}$`)
	urlInText       = regexp.MustCompile(`://[^\s"]*@`)
	saltInText      = regexp.MustCompile(`(?i)(\.with\.salt\.)[^\s:"]+`)
)

// Text returns a message or a trace without the secrets of configs, and without any password in a URL.
func (m *Masker) Text(text string, configs ...connect.Props) string {
	var shown strings.Builder       // what the caller can see anyway
	shown.WriteString("millrace\n") // Most remedies name the program, or one of its settings or routes.
	for _, config := range configs {
		for key, value := range m.Config(config) {
			shown.WriteString(key + "\n" + value + "\n")
		}
	}
	var spellings []string
	for _, secret := range m.secretsOf(configs) {
		// A mask on text that the caller can see anyway, such as the user's name or a list of guesses, would reveal that this text is the secret.
		if len(secret) >= shortestSecret && !strings.Contains(shown.String(), secret) && !onlyPlaceholder.MatchString(secret) {
			quoted := strconv.Quote(secret)
			unescaped, _ := url.PathUnescape(secret) // It is empty unless the secret is a URL's.
			spellings = append(spellings, secret, quoted[1:len(quoted)-1], url.QueryEscape(secret), cmp.Or(unescaped, secret))
		}
	}
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	for _, secret := range slices.Compact(spellings) {
		text = maskOccurrences(text, secret)
	}
	text = urlInText.ReplaceAllStringFunc(text, func(address string) string {
		masked, _ := maskParts(address, false)
		return masked
	})
	return saltInText.ReplaceAllStringFunc(text, func(key string) string {
		isExample := strings.HasSuffix(strings.TrimRight(key, ".,;"), ".SALT") // The manual and the error messages write it so.
		if isExample || strings.Contains(key, maskStart) {
			return key
		}
		return Key(key)
	})
}

func maskOccurrences(text, secret string) string {
	parts := strings.Split(text, secret)
	var masked strings.Builder
	for i, part := range parts[:len(parts)-1] {
		masked.WriteString(part)
		next := parts[i+1]
		inWord := part != "" && isWordByte(part[len(part)-1]) || next != "" && isWordByte(next[0])
		if inWord && len(secret) < shortestInWord {
			masked.WriteString(secret)
		} else {
			masked.WriteString(Mask)
		}
	}
	return masked.String() + parts[len(parts)-1]
}

func isWordByte(b byte) bool {
	return '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}
