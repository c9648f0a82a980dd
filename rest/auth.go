package rest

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
)

const (
	extensionsKey = "rest.extension.classes"
	basicAuth     = "org.apache.kafka.connect.rest.basic.auth.extension.BasicAuthSecurityRestExtension"
	// LoginConfigKey is the JVM's property, which Millrace takes as a worker setting.
	LoginConfigKey = "java.security.auth.login.config"
	readersKey     = "millrace.rest.readonly.users"
)

var (
	jaasComment     = regexp.MustCompile(`(?ms)^\s*/\*.*?\*/|^\s*//.*?$`)
	jaasAccountFile = regexp.MustCompile(`\bKafkaConnect\s*\{[^}]*PropertyFileLoginModule[^}]*?\bfile\s*=\s*"([^"]+)"`)
)

// role is what a caller may do.
type role int

const (
	// An outsider calls from elsewhere a worker that serves only its own machine.
	outsider role = iota
	// A stranger has not logged in to a worker that wants a login.
	stranger
	reader
	// Where there is no login, an anonymous caller may do all but see secrets.
	anonymous
	admin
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
		var err error
		switch unknown := slices.IndexFunc(extensions, func(class string) bool { return !strings.EqualFold(class, basicAuth) }); {
		case unknown >= 0:
			d.Reject(extensionsKey, fmt.Sprintf("Millrace cannot load %s; it has only %s", extensions[unknown], basicAuth))
		case len(extensions) == 0 && len(a.readers) > 0:
			d.Reject(readersKey, "nobody logs in unless "+extensionsKey+"="+basicAuth)
		case len(extensions) == 0:
		case !slices.Contains([]string{"", "sessioned"}, strings.ToLower(d.Props().Get("connect.protocol"))):
			d.Reject("connect.protocol", "with basic auth it must be sessioned, so that workers can sign their requests to each other")
		default:
			a.passwords, err = readAccounts(loginConfig)
			if err != nil {
				d.Reject(LoginConfigKey, err.Error())
			}
			// A misspelt reader would be an admin.
			for _, user := range a.readers {
				if _, known := a.passwords[user]; !known && err == nil {
					d.Reject(readersKey, fmt.Sprintf("the file of accounts has no user %q", user))
				}
			}
		}
	})
}

func readAccounts(loginConfig string) (connect.Props, error) {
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
	if text, err = os.ReadFile(string(match[1])); err != nil {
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

func (a *accounts) roleOf(r *http.Request) role {
	user, password, _ := r.BasicAuth()
	stored := strings.TrimSpace(a.passwords[user])
	given, wanted := sha256.Sum256([]byte(password)), sha256.Sum256([]byte(stored))
	switch {
	case subtle.ConstantTimeCompare(given[:], wanted[:]) != 1 || stored == "":
		return stranger
	case slices.Contains(a.readers, user):
		return reader
	default:
		return admin
	}
}

// userOf returns a name for the log. That of a refused login may be a password or a token in the wrong field.
func (a *accounts) userOf(r *request) string {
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

// require returns nil if the caller has the role.
func (have role) require(need role) error {
	switch {
	case have >= need:
		return nil
	case have == outsider:
		return errOutsider
	case have == stranger:
		return failure(http.StatusUnauthorized, "User cannot access the resource. Log in with basic auth.")
	default:
		return failure(http.StatusForbidden, "This user may only read; see %s.", readersKey)
	}
}
