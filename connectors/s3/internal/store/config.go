package store

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/classes"
)

const (
	writeCheckSetting = "millrace.s3.write.check"
	regionPattern     = `^[A-Za-z0-9-]{1,63}$`
)

// Config says how to reach a bucket.
type Config struct {
	names          settingNames
	bucket, region string
	endpoint       string
	addressing     addressing
	accelerate     bool
	proxy          *url.URL
	identity       identity
	protection     protection
	tagging        tagging
	attempts       int
	backoffMillis  int64
	sendDigest     bool
	expectContinue bool
	checkWrites    bool
}

// settingNames are what a remedy tells the user to correct.
type settingNames struct{ bucket, endpoint, region, keys, address, proxy, acl string }

// Define implements [connect.Configurable] for Confluent's settings.
func (c *Config) Define(d *connect.ConfigDef) {
	c.names = settingNames{
		bucket: "s3.bucket.name", endpoint: "store.url", region: "s3.region", proxy: "s3.proxy.*", acl: "s3.acl.canned",
		keys: "aws.access.key.id and aws.secret.access.key", address: "store.url, s3.region and s3.path.style.access.enabled",
	}
	classes.Define(d, new(bool), "storage.class", "Kind of store.",
		map[string]bool{"io.confluent.connect.s3.storage.S3Storage": true}).Required()
	c.defineBucket(d)
	connect.Parsed(d, &c.region, "s3.region", "Region of the bucket.",
		matching(regionPattern, "expected a region such as us-east-1")).Default("us-west-2")
	d.String(&c.endpoint, "store.url", "URL of a store other than Amazon S3.")
	var pathStyle bool
	d.Bool(&pathStyle, "s3.path.style.access.enabled", "Put the bucket in the path, not the host name.").Default("true")
	d.Bool(&c.accelerate, "s3.wan.mode", "Use Amazon's accelerated endpoint.").Default("false")
	d.Int(&c.attempts, "s3.part.retries", "Attempts at a request before the task starts over.").Default("3").Min(0)
	d.Long(&c.backoffMillis, "s3.retry.backoff.ms", "Wait before the second attempt; it doubles.").Default("200").Min(0)
	d.Bool(&c.sendDigest, "s3.send.digest", "Send Content-MD5 with each body.").Default("false")
	d.Bool(&c.expectContinue, "s3.http.send.expect.continue", "Ask before sending a body over 2 MiB.").Default("true")
	c.identity.define(d)
	c.protection.define(d)
	c.tagging.define(d)
	c.defineProxy(d)
	d.Rule(func() {
		var err error
		c.endpoint, err = normalEndpoint(c.endpoint, "https")
		if err != nil {
			d.Reject("store.url", err.Error())
		}
		if pathStyle {
			c.addressing = bucketInPath
		}
		if c.accelerate && (pathStyle || c.endpoint != "") {
			d.Reject("s3.wan.mode", "needs s3.path.style.access.enabled=false, and no store.url")
		}
	})
}

// Bucket implements [Settings].
func (c *Config) Bucket() string { return c.bucket }

func (c *Config) defineBucket(d *connect.ConfigDef) {
	connect.Parsed(d, &c.bucket, c.names.bucket, "Bucket to write to.",
		matching(`^[\w][\w.-]{0,254}$`, "expected a bucket's bare name; put a directory in topics.dir")).Required()
	d.Bool(&c.checkWrites, writeCheckSetting, "Fail at start if writing below topics.dir is denied.").Default("true")
}

func (c *Config) defineProxy(d *connect.ConfigDef) {
	var address, user, password string
	d.String(&address, "s3.proxy.url", "HTTP proxy, such as http://proxy:3128. Without one, HTTPS_PROXY applies.")
	d.String(&user, "s3.proxy.user", "User at the proxy.")
	d.Password(&password, "s3.proxy.password", "Password at the proxy.")
	d.Rule(func() {
		var err error
		c.proxy, err = parseProxy(address, user, password)
		if err != nil {
			d.Reject("s3.proxy.url", err.Error())
		}
	})
}

func matching(pattern, expected string) func(string) (string, error) {
	return func(text string) (string, error) {
		if !regexp.MustCompile(pattern).MatchString(text) {
			return "", errors.New(expected)
		}
		return text, nil
	}
}

func parseHTTP(text, defaultScheme string) (_ *url.URL, ok bool) {
	if !strings.Contains(text, "://") {
		text = defaultScheme + "://" + text
	}
	u, err := url.Parse(text)
	return u, err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && u.RawQuery == "" && u.Fragment == ""
}

// normalEndpoint's error does not repeat the text, which might hold a password.
func normalEndpoint(text, defaultScheme string) (string, error) {
	if text == "" {
		return "", nil
	}
	u, ok := parseHTTP(text, defaultScheme)
	if !ok || u.User != nil {
		return "", errors.New("expected a URL such as https://host:9000, without user, password or query")
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// parseProxy returns nil if there is no address. A user replaces any in the address.
func parseProxy(address, user, password string) (*url.URL, error) {
	if address == "" {
		return nil, nil
	}
	u, ok := parseHTTP(address, "http")
	if !ok {
		return nil, errors.New("expected an address such as http://proxy:3128")
	}
	if user != "" {
		u.User = url.UserPassword(user, password)
	}
	return u, nil
}
