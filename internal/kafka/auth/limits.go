package auth

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/sysprop"
)

// Kafka's system properties that list the allowed token endpoints and files.
const (
	allowedURLs  = "org.apache.kafka.sasl.oauthbearer.allowed.urls"
	allowedFiles = "org.apache.kafka.sasl.oauthbearer.allowed.files"
)

// resources are what a login uses beyond the values of its own settings.
type resources struct {
	// url is a token endpoint, and file is one whose content is sent. key is the setting to blame for them.
	url, file, key string
	// workerSecret describes a secret that the login takes from the worker.
	workerSecret string
	// awsToken means that the broker gets a token of the worker's AWS identity, which any MSK cluster of the region accepts.
	awsToken bool
}

// Limits keep a connector's config from sending the worker's files and credentials to an address of its choice.
// The zero Limits allow only what KAFKA_OPTS lists.
type Limits struct {
	jaasFile string
	// anyBroker means that the override policy lets a connector send the worker's logins to other brokers anyway.
	anyBroker bool
	// brokers and used come from the worker's own clients.
	brokers []string
	used    []resources
}

// NewLimits takes the worker's properties, and whether its policy lets a connector override bootstrap.servers.
func NewLimits(worker connect.Props, anyBroker bool) Limits {
	return Limits{jaasFile: worker.Get(keyJAASFile), anyBroker: anyBroker}
}

// Allow lets connectors use what a client of the worker's own uses.
func (l *Limits) Allow(brokers []string, s *Security) {
	l.brokers = append(l.brokers, brokers...)
	if s.login != nil {
		l.used = append(l.used, s.login.uses)
	}
}

// WithJAASFile returns a client's properties with the worker's JAAS file, in place of any that they name.
func (l *Limits) WithJAASFile(client connect.Props) connect.Props {
	return client.With(connect.Props{keyJAASFile: l.jaasFile})
}

// Check refuses the settings of a connector's client that go beyond the limits.
func (l *Limits) Check(d *connect.ConfigDef, brokers []string, s *Security) {
	if s.login == nil {
		return
	}
	uses := s.login.uses
	const remedy = "a connector may use only what the worker's own properties name; to allow %s, add it to -D%s in the worker's KAFKA_OPTS"
	if uses.url != "" && !l.workerUses(func(r resources) bool { return r.url == uses.url }) && !slices.Contains(sysprop.List(allowedURLs), uses.url) {
		d.Reject(uses.key, fmt.Sprintf(remedy, uses.url, allowedURLs))
	}
	// A file that the worker shows only to its issuer must not go to a broker.
	if uses.file != "" && !l.workerUses(func(r resources) bool { return r.file == uses.file && r.url == uses.url }) && !isAllowedFile(uses.file) {
		d.Reject(uses.key, fmt.Sprintf(remedy, uses.file, allowedFiles))
	}

	foreign := slices.IndexFunc(brokers, func(broker string) bool {
		return !slices.ContainsFunc(l.brokers, func(own string) bool { return strings.EqualFold(own, broker) })
	})
	if foreign < 0 {
		return
	}
	if secret := cmp.Or(uses.workerSecret, uses.file); secret != "" && !l.anyBroker {
		d.Reject("bootstrap.servers", fmt.Sprintf("%s is not in the worker's bootstrap.servers, and its connector.client.config.override.policy keeps it "+
			"from sending %s to other brokers; name the same brokers, or give this client a login of its own", brokers[foreign], secret))
	}
	if uses.awsToken && (!l.anyBroker || !l.workerUses(func(r resources) bool { return r.awsToken })) {
		d.Reject("bootstrap.servers", brokers[foreign]+" is not in the worker's bootstrap.servers, and could misuse a token of the worker's AWS identity; "+
			"name the same brokers, or use sasl.mechanism=AWS_MSK_IAM")
	}
}

func (l *Limits) workerUses(matches func(resources) bool) bool {
	return slices.ContainsFunc(l.used, matches)
}

// isAllowedFile also looks among the URLs, where Kafka wants a token's file.
func isAllowedFile(path string) bool {
	return slices.Contains(sysprop.List(allowedFiles), path) || slices.ContainsFunc(sysprop.List(allowedURLs), func(allowed string) bool {
		return fileOf(allowed) == path
	})
}

// fileOf returns the path of a file: URL, or "" for another.
func fileOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "file" {
		return ""
	}
	return cmp.Or(parsed.Path, parsed.Opaque)
}
