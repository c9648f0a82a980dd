package store

import (
	"errors"
	"regexp"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/javaclass"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
)

const (
	writeCheckSetting = "millrace.s3.write.check"
	regionPattern     = `^[A-Za-z0-9-]{1,63}$`
)

// Config holds Confluent's settings for a bucket.
type Config struct {
	options     objectstore.Options
	tagging     tagging
	checkWrites bool
}

// Define implements [connect.Configurable].
func (c *Config) Define(d *connect.ConfigDef) {
	o := &c.options
	o.Settings = objectstore.SettingNames{
		Bucket: "s3.bucket.name", Endpoint: "store.url", Region: "s3.region", Proxy: "s3.proxy.*",
		ACL: "s3.acl.canned", Encryption: "s3.ssea.name", KMSKey: "s3.sse.kms.key.id", Directory: "topics.dir",
		Address: "store.url, s3.region and s3.path.style.access.enabled",
	}
	javaclass.Define(d, new(bool), "storage.class", "Kind of store.",
		map[string]bool{"io.confluent.connect.s3.storage.S3Storage": true}).Required()
	c.defineBucket(d)
	connect.Parsed(d, &o.Endpoint.Region, "s3.region", "Region of the bucket.",
		matching(regionPattern, "expected a region such as us-east-1")).Default("us-west-2")
	var address string
	var pathStyle bool
	var backoffMillis int64
	d.String(&address, "store.url", "URL of a store other than Amazon S3.")
	d.Bool(&pathStyle, "s3.path.style.access.enabled", "Put the bucket in the path, not the host name.").Default("true")
	d.Bool(&o.Accelerate, "s3.wan.mode", "Use Amazon's accelerated endpoint.").Default("false")
	d.Int(&o.Attempts, "s3.part.retries", "How often a request is tried before the task restarts.").Default("3").Min(0)
	d.Long(&backoffMillis, "s3.retry.backoff.ms", "Wait before the second attempt; it doubles.").Default("200").Min(0)
	d.Bool(&o.SendDigest, "s3.send.digest", "Send Content-MD5 with each body.").Default("false")
	d.Bool(&o.ExpectContinue, "s3.http.send.expect.continue", "Send Expect: 100-continue before a body over 2 MiB.").Default("true")
	defineCredentials(d, &o.Credentials)
	defineProtection(d, &o.Protection)
	c.tagging.define(d)
	c.defineProxy(d)
	d.Rule(func() {
		o.Backoff = time.Duration(min(backoffMillis, objectstore.MaxBackoff.Milliseconds())) * time.Millisecond
		var err error
		o.Endpoint.URL, err = objectstore.ParseEndpointURL(address)
		if err != nil {
			d.Reject("store.url", err.Error())
		}
		if pathStyle {
			o.Endpoint.Addressing = objectstore.BucketInPath
		}
		if o.Accelerate && (pathStyle || o.Endpoint.URL != "") {
			d.Reject("s3.wan.mode", "needs s3.path.style.access.enabled=false, and no store.url")
		}
	})
}

// Bucket implements [Settings].
func (c *Config) Bucket() string { return c.options.Bucket }

// Options returns how the bucket is reached, for a client of another of AWS's services.
func (c *Config) Options() objectstore.Options { return c.options }

func (c *Config) defineBucket(d *connect.ConfigDef) {
	connect.Parsed(d, &c.options.Bucket, c.options.Settings.Bucket, "Bucket to write to.",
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
		c.options.Proxy, err = objectstore.ParseProxy(address, user, password)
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
