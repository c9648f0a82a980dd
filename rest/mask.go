package rest

import (
	"regexp"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

const hidden = "[hidden]"

var (
	// secretName finds the secrets that no plugin declares, such as those of client overrides.
	secretName = regexp.MustCompile(`(?i)passw|secret|token|jaas|credential|user\.info|private|(keystore|access|api|customer)[._]?key|with\.salt`)
	// urlPassword takes a login to end at its last @, as URL parsers do.
	urlPassword = regexp.MustCompile(`(://[^/:\s]*:)[^@\s]*@(?:[^/\s]*@)?|(?i)(password=)[^&;\s]*`)
	// maskingSalt is the secret that Debezium's hashed columns carry in a setting's name.
	maskingSalt = regexp.MustCompile(`(?i)(\.with\.salt\.).*`)
)

// maskFor returns what turns a connector's config, or one of its tasks', into what the caller may see.
func (a *api) maskFor(r *request, connector connect.Props) func(connect.Props) connect.Props {
	if r.role == admin {
		return func(config connect.Props) connect.Props { return config }
	}
	report, _ := a.spec.Validate(connector) // with an unknown class, names alone tell the secrets
	declared := make([]connect.KeyInfo, len(report.Settings))
	for i, setting := range report.Settings {
		declared[i] = setting.KeyInfo
	}
	masked := maskSecrets(connector, declared)
	return func(config connect.Props) connect.Props {
		return maskCopies(maskSecrets(config, declared), connector, masked)
	}
}

// maskSecrets returns config as a reader may see it. declared is its plugins' settings.
func maskSecrets(config connect.Props, declared []connect.KeyInfo) connect.Props {
	passwords := map[string]bool{}
	for _, key := range declared {
		for _, name := range append([]string{key.Name}, key.Aliases...) {
			passwords[strings.ToLower(name)] = key.Type == connect.ConfigPassword
		}
	}
	masked := make(connect.Props, len(config))
	for key, value := range config {
		if passwords[strings.ToLower(strings.TrimSpace(key))] || secretName.MatchString(key) {
			value = hidden
		}
		masked[maskingSalt.ReplaceAllString(key, "${1}"+hidden)] = urlPassword.ReplaceAllStringFunc(value, hidePassword)
	}
	return masked
}

// maskCopies hides what a connector has made from its secrets for a task. masked is the connector's config as a reader sees it.
func maskCopies(task, connector, masked connect.Props) connect.Props {
	copies := connect.Props{}
	for secretKey, secret := range connector {
		if secret = strings.TrimSpace(secret); secret == "" || masked[secretKey] == connector[secretKey] {
			continue
		}
		for key, value := range task {
			if _, inherited := connector[key]; (!inherited || value != masked[key]) && strings.Contains(value, secret) {
				copies[key] = hidden
			}
		}
	}
	return task.With(copies)
}

func hidePassword(match string) string {
	if strings.HasPrefix(match, "://") {
		return urlPassword.ReplaceAllString(match, "${1}"+hidden+"@")
	}
	return urlPassword.ReplaceAllString(match, "${2}"+hidden)
}
