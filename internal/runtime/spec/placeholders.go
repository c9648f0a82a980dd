package spec

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

var placeholder = regexp.MustCompile(`\$\{([^}:]*):(?:([^}:]*):)?([^}]*)\}`)

// resolved is a config with its placeholders replaced by what the providers hold.
type resolved struct {
	raw, props connect.Props
	// secrets holds each placeholder's value.
	secrets  map[string]string
	problems []connect.ConfigProblem
}

// resolve replaces the placeholders in a config. As in Connect, one with an unknown provider or key stays as it is.
func (providers Providers) resolve(raw connect.Props) resolved {
	r := resolved{raw: raw, props: maps.Clone(raw), secrets: map[string]string{}}
	if len(providers) == 0 {
		return r
	}
	for _, key := range slices.Sorted(maps.Keys(raw)) {
		r.props[key] = placeholder.ReplaceAllStringFunc(raw[key], func(text string) string {
			parts := placeholder.FindStringSubmatch(text)
			source, known := providers[parts[1]]
			if !known {
				return text
			}
			value, found, err := source.lookup(parts[2], parts[3])
			if err != nil {
				r.problems = append(r.problems, connect.ConfigProblem{Key: key, Reason: "cannot resolve " + text + ": " + err.Error()})
			}
			if !found {
				return text
			}
			r.secrets[text] = value
			return value
		})
	}
	return r
}

// Placeholders returns each text of the form ${provider:key} in a value.
func Placeholders(value string) []string { return placeholder.FindAllString(value, -1) }

// Unresolved returns the keys with a placeholder that no provider can resolve.
func (providers Providers) Unresolved(raw connect.Props) map[string]bool {
	keys := map[string]bool{}
	r := providers.resolve(raw)
	for key, value := range raw {
		for _, text := range Placeholders(value) {
			if _, found := r.secrets[text]; !found {
				keys[key] = true
			}
		}
	}
	return keys
}

// ParseResolved is [connect.Parse] for a config that may have placeholders.
func (providers Providers) ParseResolved(c connect.Configurable, raw connect.Props) error {
	r := providers.resolve(raw)
	if len(r.problems) == 0 {
		r.problems = connect.Validate(c, r.props)
	}
	if len(r.problems) > 0 {
		return &connect.ConfigError{Problems: r.hideSecrets(r.problems)}
	}
	return nil
}

// secret is what a placeholder resolved to. trimmed is what a connector sees of it, since settings are trimmed.
type secret struct{ placeholder, value, trimmed string }

// longestSecretsFirst returns the secrets that are not blank. The longest must be replaced first, since it may contain another.
func (r resolved) longestSecretsFirst() []secret {
	var secrets []secret
	for text, value := range r.secrets {
		if trimmed := strings.TrimSpace(value); trimmed != "" {
			secrets = append(secrets, secret{text, value, trimmed})
		}
	}
	slices.SortFunc(secrets, func(a, b secret) int {
		return cmp.Or(len(b.trimmed)-len(a.trimmed), len(b.value)-len(a.value), cmp.Compare(a.placeholder, b.placeholder))
	})
	return secrets
}

// hideSecrets puts the placeholders back where a problem's text quotes what they resolved to.
func (r resolved) hideSecrets(problems []connect.ConfigProblem) []connect.ConfigProblem {
	secrets := r.longestSecretsFirst()
	for i, problem := range problems {
		raw, _ := r.raw.Lookup(problem.Key)
		var swaps []string
		for _, s := range secrets {
			if strings.Contains(raw, s.placeholder) {
				quoted := strconv.Quote(s.trimmed)
				swaps = append(swaps, quoted[1:len(quoted)-1], s.placeholder, s.trimmed, s.placeholder)
			}
		}
		problems[i].Reason = strings.NewReplacer(swaps...).Replace(problem.Reason)
	}
	return problems
}

// restorePlaceholders undoes resolve in task configs. It also finds a secret
// that the connector has copied to another key, which Java's worker would store in plain text.
func (r resolved) restorePlaceholders(tasks ...connect.Props) (err error) {
	hider := newSecretHider(r.longestSecretsFirst())
	for _, task := range tasks {
		for key, value := range task {
			if original, ok := r.props[key]; ok && value == original {
				task[key] = r.raw[key]
			} else if key != "task.class" {
				task[key], err = hider.hide(value)
				if err != nil {
					return fmt.Errorf("the connector copies a secret into %s of a task config: %w", key, err)
				}
			}
		}
	}
	return nil
}

type secretHider struct {
	longestFirst []secret
	replacer     *strings.Replacer
}

func newSecretHider(longestFirst []secret) secretHider {
	var swaps []string
	for _, s := range longestFirst {
		swaps = append(swaps, s.value, s.placeholder)
	}
	return secretHider{longestFirst, strings.NewReplacer(swaps...)}
}

// hide replaces the secrets in a value with their placeholders. It fails if a longer value contains
// a secret without its surrounding white space, since the placeholder would bring that white space back.
func (h secretHider) hide(value string) (string, error) {
	for _, s := range h.longestFirst {
		if value == s.trimmed {
			return s.placeholder, nil
		}
		rest := value
		for _, other := range h.longestFirst {
			if len(other.trimmed) >= len(s.trimmed) {
				rest = strings.ReplaceAll(rest, other.value, "\x00")
			}
		}
		if strings.Contains(rest, s.trimmed) {
			return "", fmt.Errorf("%s cannot stand for it there; remove the white space around the secret", s.placeholder)
		}
	}
	return h.replacer.Replace(value), nil
}
