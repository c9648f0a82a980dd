// Package schemaregistry is a client of Confluent's Schema Registry, set up under Java's property names.
package schemaregistry

import (
	"net/url"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/keystore"
)

const (
	urlKey      = "schema.registry.url"
	userInfoKey = "basic.auth.user.info"
	tokenKey    = "bearer.auth.token"
	// sslPrefix goes before Java's ssl.* settings.
	sslPrefix = "schema.registry."
)

// Config is how to reach a registry.
type Config struct {
	// urls hold the basic credentials too.
	urls                        []*url.URL
	token                       string
	headers                     connect.Props
	ssl                         keystore.SSL
	normalize                   bool
	retries                     int
	firstWait, longestWait      time.Duration
	connectTimeout, readTimeout time.Duration
}

// Define implements [connect.Configurable].
func (c *Config) Define(d *connect.ConfigDef) {
	var urls []string
	d.List(&urls, urlKey, "The registry's addresses, which are tried in turn.").Required()
	d.Rule(func() {
		for _, text := range urls {
			address, err := url.Parse(strings.TrimRight(text, "/"))
			if err != nil || address.Host == "" || address.RawQuery != "" || address.Scheme != "http" && address.Scheme != "https" {
				d.Reject(urlKey, "each entry must be like https://host:8081") // the entry may hold a password
				return
			}
			c.urls = append(c.urls, address)
		}
		if len(c.urls) == 0 {
			d.Reject(urlKey, "at least one address is required")
		}
	})
	c.defineAuth(d)
	c.defineSSL(d)
	d.Bool(&c.normalize, "normalize.schemas", "Have the registry normalise a schema before it stores or looks for it.").Default("false")
	d.Int(&c.retries, "max.retries", "How often a request is repeated after a network error, or a status of 408, 429 or 5xx.").Default("3").Min(0)
	d.Millis(&c.firstWait, "retries.wait.ms", "The wait before the first repeat. It doubles from there.").Default("1000").Min(0)
	d.Millis(&c.longestWait, "retries.max.wait.ms", "The longest wait before a repeat.").Default("20000").Min(0)
	d.Millis(&c.connectTimeout, "http.connect.timeout.ms", "How long connecting may take.").Default("60000").Min(1)
	d.Millis(&c.readTimeout, "http.read.timeout.ms", "How long a reply may take.").Default("60000").Min(1)
	d.Unsupported("proxy.host", "remove it, and set HTTPS_PROXY or HTTP_PROXY in the worker's environment")
}

func (c *Config) defineAuth(d *connect.ConfigDef) {
	var basicSource, bearerSource, userInfo, cluster, pool string
	connect.Enum(d, &basicSource, "basic.auth.credentials.source", "Where the user and password are: in the URL, or in "+userInfoKey+".",
		"URL", "USER_INFO").Default("URL")
	d.Password(&userInfo, userInfoKey, "The login, as user:password.").Alias("schema.registry." + userInfoKey)
	connect.Enum(d, &bearerSource, "bearer.auth.credentials.source", "Where a bearer token comes from.", "STATIC_TOKEN")
	d.Password(&c.token, tokenKey, "A bearer token, in place of a user and password.")
	d.String(&cluster, "bearer.auth.logical.cluster", "Confluent Cloud's id of the registry, sent with the token.")
	d.String(&pool, "bearer.auth.identity.pool.id", "Confluent Cloud's identity pool, sent with the token.")
	d.Rule(func() {
		c.headers = d.Props().Under("request.header.")
		for name, value := range map[string]string{"target-sr-cluster": cluster, "Confluent-Identity-Pool-Id": pool} {
			if value != "" {
				c.headers = c.headers.With(connect.Props{name: value})
			}
		}
		user, password, isPair := strings.Cut(userInfo, ":")
		switch {
		case bearerSource != "" && c.token == "":
			d.Reject(tokenKey, "a value is required with STATIC_TOKEN")
		case basicSource != "USER_INFO":
		case !isPair:
			d.Reject(userInfoKey, "must be user:password when basic.auth.credentials.source is USER_INFO")
		case c.token != "":
			d.Reject(tokenKey, "give either this or "+userInfoKey)
		default:
			for _, address := range c.urls {
				address.User = url.UserPassword(user, password)
			}
		}
	})
}

// defineSSL declares a client's ssl.* settings under sslPrefix. Package keystore parses and checks them.
func (c *Config) defineSSL(d *connect.ConfigDef) {
	for _, info := range connect.Describe(&keystore.SSL{}) {
		declare := d.String
		if info.Type == connect.ConfigPassword {
			declare = d.Password
		}
		if info.Name == "ssl.client.auth" {
			continue
		}
		if key := declare(new(string), sslPrefix+info.Name, info.Doc); info.Default != nil {
			key.Default(*info.Default)
		}
	}
	d.Rule(func() {
		for _, problem := range connect.Validate(&c.ssl, d.Props().Under(sslPrefix)) {
			d.Reject(sslPrefix+problem.Key, problem.Reason)
		}
	})
}
