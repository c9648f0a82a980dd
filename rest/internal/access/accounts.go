package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/secrets"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

const (
	extensionsKey = "rest.extension.classes"
	basicAuth     = "org.apache.kafka.connect.rest.basic.auth.extension.BasicAuthSecurityRestExtension"
	// LoginConfigKey is the JVM's system property that names the JAAS file, which Millrace takes as a worker setting.
	LoginConfigKey = "java.security.auth.login.config"
	readersKey     = "millrace.rest.readonly.users"
)

var (
	jaasComment     = regexp.MustCompile(`(?ms)^\s*/\*.*?\*/|^\s*//.*?$`)
	jaasAccountFile = regexp.MustCompile(`\bKafkaConnect\s*\{[^}]*PropertyFileLoginModule[^}]*?\bfile\s*=\s*"([^"]+)"`)
)

// accounts is who may use the API. passwords is nil if there is no login.
type accounts struct {
	passwords connect.Props
	readers   []string
}

func (a *accounts) define(d *connect.ConfigDef) {
	var (
		extensions  []string
		loginConfig string
	)
	d.List(&extensions, extensionsKey, "Connect's BasicAuthSecurityRestExtension turns on basic auth. No other extension exists.")
	d.String(&loginConfig, LoginConfigKey, "The JAAS file whose KafkaConnect section names the file of user=password lines. Also read from KAFKA_OPTS.")
	d.List(&a.readers, readersKey, "The users who may only GET, and see secrets masked.")
	d.Rule(func() {
		unknown := slices.IndexFunc(extensions, func(class string) bool { return !strings.EqualFold(class, basicAuth) })
		switch {
		case unknown >= 0:
			d.Reject(extensionsKey, fmt.Sprintf("Millrace cannot load %s; it has only %s", extensions[unknown], basicAuth))
		case len(extensions) == 0 && len(a.readers) > 0:
			d.Reject(readersKey, "nobody logs in unless "+extensionsKey+"="+basicAuth)
		case len(extensions) == 0:
		case !slices.Contains([]string{"", "sessioned"}, strings.ToLower(d.Props().Get("connect.protocol"))):
			d.Reject("connect.protocol", "with basic auth it must be sessioned, so that workers can sign their requests to each other")
		default:
			a.load(d, loginConfig)
		}
	})
}

func (a *accounts) load(d *connect.ConfigDef, loginConfig string) {
	passwords, err := readPasswords(loginConfig)
	if err != nil {
		d.Reject(LoginConfigKey, err.Error())
		return
	}
	a.passwords = passwords
	// If a reader's name were misspelt, that user would be an admin.
	for _, user := range a.readers {
		if _, known := passwords[user]; !known {
			d.Reject(readersKey, fmt.Sprintf("the file of accounts has no user %q", user))
		}
	}
}

// readPasswords reads the file of user=password lines that a JAAS file names.
func readPasswords(loginConfig string) (connect.Props, error) {
	if loginConfig == "" {
		return nil, errors.New("basic auth needs the path of a JAAS file")
	}
	text, err := os.ReadFile(loginConfig)
	if err != nil {
		return nil, err
	}
	match := jaasAccountFile.FindSubmatch(jaasComment.ReplaceAll(text, nil))
	if match == nil {
		return nil, fmt.Errorf(`%s needs the section KafkaConnect { org.apache.kafka.connect.rest.basic.auth.extension.PropertyFileLoginModule required file="PATH"; };`, loginConfig)
	}
	text, err = os.ReadFile(string(match[1]))
	if err != nil {
		return nil, err
	}
	passwords, err := spec.ParseProperties(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not a properties file: %w", match[1], err)
	}
	if len(passwords) == 0 {
		return nil, fmt.Errorf("%s must hold at least one line user=password", match[1])
	}
	return passwords, nil
}

func (a *accounts) roleOf(r *http.Request) web.Role {
	user, password, _ := r.BasicAuth()
	stored := strings.TrimSpace(a.passwords[user])
	// Digests have one length, so the time of the comparison tells nothing about the password.
	given, wanted := sha256.Sum256([]byte(password)), sha256.Sum256([]byte(stored))
	switch {
	case subtle.ConstantTimeCompare(given[:], wanted[:]) != 1 || stored == "":
		return web.Unauthenticated
	case slices.Contains(a.readers, user):
		return web.Reader
	default:
		return web.Admin
	}
}

// userOf returns the user's name for the audit log. It masks an unknown name that may be a password or a token in the wrong field.
func (a *accounts) userOf(r *web.Request) string {
	user, password, _ := r.BasicAuth()
	_, known := a.passwords[user]
	isPassword := slices.ContainsFunc(slices.Collect(maps.Values(a.passwords)), func(stored string) bool { return strings.Contains(user, strings.TrimSpace(stored)) })
	switch {
	case a.passwords == nil || user == "":
		return "(none)"
	case !known && (password == "" || isPassword):
		return secrets.Mask
	default:
		return fmt.Sprintf("%.64s", user)
	}
}
